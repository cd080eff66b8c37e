import { hasType, unavailable } from '../model/errors.js';
import { untilAborted, withAbort } from '../support/time-limit.js';
import type { CloudEvent, EventPage, EventQuery } from './endpoints/events.js';

export interface FollowOptions {
  /** Ends the iteration with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Told of each failure after which the request is tried again. */
  onRetry?(error: Error): void;
}

type ListEvents = (query: EventQuery, options: { signal: AbortSignal }) => Promise<EventPage>;

const WAIT_MS = 25_000;
/** A connection that is silent for this much longer than the wait is taken for dead. */
const GRACE_MS = 20_000;
const LONGEST_PAUSE_MS = 5000;

async function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  const forever = new Promise<void>(() => {});
  await withAbort({ signals: [signal], afterMs: milliseconds }, (over) => untilAborted(forever, over)).catch(() => {});
  signal?.throwIfAborted();
}

/** Pages without end, empty ones too. Once the server has answered, it is waited for through any outage. */
export async function* followPages(
  list: ListEvents,
  { after, since, last, waitMs = WAIT_MS, ...filter }: EventQuery,
  { signal, onRetry }: FollowOptions,
): AsyncGenerator<EventPage> {
  const timedOut = (): Error => unavailable('The server did not answer in time');
  const ask = (query: EventQuery): Promise<EventPage> =>
    withAbort({ signals: [signal], afterMs: (query.waitMs ?? 0) + GRACE_MS, timedOut }, (limit) =>
      list({ ...filter, ...query }, { signal: limit }),
    );
  // The first request does not wait: if it were cut off, `now` would mean a later moment on the next try.
  let page = await ask({
    after: after ?? (since === undefined && last === undefined ? 'now' : undefined),
    since,
    last,
  });
  yield page;
  for (let failures = 0; ; ) {
    try {
      page = await ask({ after: page.next, waitMs: Math.max(waitMs, 100) });
      failures = 0;
    } catch (error) {
      signal?.throwIfAborted();
      if (!hasType(error, 'unavailable', 'throttled', 'unknown-outcome')) throw error;
      onRetry?.(error);
      await pause(Math.min(LONGEST_PAUSE_MS, 100 * 2 ** failures++) * (1 - Math.random() / 2), signal);
      continue;
    }
    yield page;
  }
}

export async function* followEvents(
  list: ListEvents,
  query: EventQuery = {},
  options: FollowOptions = {},
): AsyncGenerator<CloudEvent> {
  for await (const { items } of followPages(list, query, options)) {
    for (const event of items) {
      options.signal?.throwIfAborted();
      yield event;
    }
  }
}
