import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { CallOptions } from '../../src/client/index.js';
import type { Page } from '../../src/client/pages.js';
import { hasType } from '../../src/model/errors.js';
import { type Action, type Loaded, useAction, useLoad } from './load.js';
import { go, hrefKeepingPlace, replace, route } from './router.js';
import { useStore } from './store.js';

export interface Pages<Item> extends Loaded<Page<Item>> {
  /** From 1. */
  readonly number: number;
  /** Why this is the first page, and not the one that was asked for. */
  readonly lost?: string;
  /** Of the search for the page before. */
  readonly walk: Action;
  next(): void;
  previous(): void;
}

type LoadPage<Item> = (pageToken: string | undefined, options: CallOptions) => Promise<Page<Item>>;

/** A page of a list, or else its first, with the reason. */
async function pageOrFirst<Item>(
  load: LoadPage<Item>,
  token: string | undefined,
  options: CallOptions,
): Promise<Page<Item> & { token?: string; lost?: string }> {
  let lost = 'Its rows are gone';
  try {
    const page = await load(token, options);
    if (token === undefined || page.items.length > 0) return { ...page, token };
  } catch (error) {
    if (token === undefined || !hasType(error, 'conflict', 'invalid', 'not-found')) throw error;
    lost = error.message;
  }
  // If the token was not the cause, this fails in the same way.
  return { ...(await load(undefined, options)), token, lost };
}

/**
 * Loads the page of a list that the address names, with `page` and the token `after`. A second list on one page of
 * the console gives a `name` for its own keys. `inputs` are its filters.
 */
export function usePages<Item>(load: LoadPage<Item>, inputs: readonly unknown[], name?: string): Pages<Item> {
  const prefix = name ? `${name}.` : '';
  const { query } = useStore(route);
  const token = query[`${prefix}after`] || undefined;
  const number = token ? Math.max(2, Number.parseInt(query[`${prefix}page`] ?? '', 10) || 2) : 1;
  const filters = JSON.stringify(inputs);
  const loaded = useLoad((options) => pageOrFirst(load, token, options), [token, filters]);
  const [lost, setLost] = useState<{ filters: string; why: string }>();
  /** Tokens lead only forward, so this remembers which came before each. */
  const earlier = useRef(new Map<string | undefined, string | undefined>()).current;
  const walk = useAction();
  const hrefOf = (page: number, after: string | undefined): string =>
    hrefKeepingPlace({ [`${prefix}page`]: after && String(page), [`${prefix}after`]: after });

  const { data } = loaded;
  useLayoutEffect(() => {
    if (!data?.lost || data.token !== token) return;
    setLost({ filters, why: `This is the first page, since page ${number} can no longer be shown. ${data.lost}` });
    replace(hrefOf(1, undefined));
  }, [data]);

  const next = (): void => {
    if (!data?.nextPageToken || data.token !== token) return;
    earlier.set(data.nextPageToken, token);
    setLost(undefined);
    go(hrefOf(number + 1, data.nextPageToken));
  };
  // After a reload or from a link, the way back is found by going through the list from its start.
  const findPrevious = async (): Promise<void> => {
    const from = route.value;
    let [page, after]: [number, string | undefined] = [1, undefined];
    for (; page < number - 1 && route.value === from; page++) {
      const following: string | undefined = (await load(after, {})).nextPageToken;
      if (!following) break;
      earlier.set(following, after);
      after = following;
    }
    if (route.value === from) go(hrefOf(page, after));
  };
  return {
    ...loaded,
    number,
    lost: number === 1 && lost?.filters === filters ? lost.why : undefined,
    walk,
    next,
    previous: () => (earlier.has(token) ? go(hrefOf(number - 1, earlier.get(token))) : walk.run(findPrevious)),
  };
}
