import { useEffect, useRef, useState } from 'preact/hooks';
import type { CloudEvent, EventQuery } from '../../../src/client/endpoints/events.js';
import { followPages } from '../../../src/client/follow-events.js';
import type { CallOptions } from '../../../src/client/index.js';
import { type Loaded, useLoad } from '../../lib/load.js';
import { client, signOutIfRefused } from '../../lib/session.js';

export type Filter = Pick<EventQuery, 'types' | 'table' | 'schema' | 'catalog'>;

interface Latest {
  /** Newest first. */
  readonly events: readonly CloudEvent[];
  /** The cursor after them. */
  readonly next: string;
}

export interface Feed extends Loaded<readonly CloudEvent[]> {
  /** The server does not answer, and is asked again until it does. */
  readonly away: boolean;
}

export const MOST_EVENTS = 500;
/** The feed is read oldest first. So a search starts near its end, and further back only if it finds too few. */
const SEARCHES = [MOST_EVENTS, 10_000, 100_000];
const PAGE_SIZE = 1000;
/** On a busy server every request is answered at once, and the page would do nothing but ask and draw. */
const REST_MS = 500;

function withPage(events: readonly CloudEvent[], { items, next }: { items: CloudEvent[]; next: string }): Latest {
  return { events: [...items.toReversed(), ...events].slice(0, MOST_EVENTS), next };
}

async function readLatest(filter: Filter, since: string, options: CallOptions): Promise<Latest> {
  let latest: Latest = { events: [], next: 'now' };
  for (const last of SEARCHES) {
    let page = await client.listEvents({ ...filter, since, last, limit: PAGE_SIZE }, options);
    latest = withPage([], page);
    while (page.more) {
      page = await client.listEvents({ ...filter, after: page.next, limit: PAGE_SIZE }, options);
      latest = withPage(latest.events, page);
    }
    if (latest.events.length === MOST_EVENTS) break;
  }
  return latest;
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return visible;
}

/**
 * The latest events, joined by new ones unless it is `paused`. A hidden tab waits for none: a browser opens only six
 * connections to a server, and six waiting tabs would block every other.
 */
export function useFeed(filter: Filter, since: string, paused: boolean): Feed {
  const following = useVisible() && !paused;
  // After a rest it starts again from the end, since any number of events may have come meanwhile.
  const starts = useRef({ following, count: 0 }).current;
  if (following && !starts.following) starts.count++;
  starts.following = following;
  const start = useLoad((options) => readLatest(filter, since, options), [filter, since, starts.count]);
  const [state, setState] = useState<{ from?: Latest; latest?: Latest; away?: boolean; error?: unknown }>({});
  const from = start.data;

  useEffect(() => {
    if (!from || start.loading || !following) return;
    const controller = new AbortController();
    const { signal } = controller;
    const follow = async (): Promise<void> => {
      let latest = from;
      const onRetry = (): void => setState({ from, latest, away: true });
      // A request that ends empty is what shows that the server is back, so none waits for long.
      const query = { ...filter, after: from.next, limit: PAGE_SIZE, waitMs: 10_000 };
      for await (const page of followPages(client.listEvents, query, { signal, onRetry })) {
        latest = withPage(latest.events, page);
        setState({ from, latest });
        if (page.items.length > 0 && !page.more) await new Promise((resolve) => setTimeout(resolve, REST_MS));
      }
    };
    follow().catch((error) => {
      if (signal.aborted) return;
      signOutIfRefused(error);
      setState({ from, error });
    });
    return () => controller.abort();
  }, [from, start.loading, following]);

  const { latest = from, away = false, error = start.error } = from && state.from === from ? state : {};
  return { data: latest?.events, error, loading: start.loading, away };
}
