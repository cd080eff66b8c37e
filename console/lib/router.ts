import { useLayoutEffect, useState } from 'preact/hooks';
import { Store } from './store.js';

export type Query = Readonly<Record<string, string | undefined>>;

/** What follows the `#`. */
export interface Route {
  readonly path: readonly string[];
  readonly query: Query;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function readRoute(): Route {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  return {
    path: path.split('/').filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query.join('?'))),
  };
}

export const route = new Store(readRoute());
addEventListener('hashchange', () => route.set(readRoute()));

export function href(path: readonly string[], query: Query = {}): string {
  const search = String(
    new URLSearchParams(Object.entries(query).flatMap(([key, text]) => (text ? [[key, text]] : []))),
  );
  return `#/${path.map(encodeURIComponent).join('/')}${search && `?${search}`}`;
}

export function tableHref(name: string, tab?: string): string {
  return href(tab ? ['tables', name, tab] : ['tables', name]);
}

export function go(target: string): void {
  history.pushState(null, '', target);
  route.set(readRoute());
}

/** This page with a part of its query changed, and every list where it is. */
export function hrefKeepingPlace(changes: Query): string {
  return href(route.value.path, { ...route.value.query, ...changes });
}

/** The keys that say where in a list the user is, such as `page` and `dropped.after`. */
const PLACE_KEY = /(^|\.)(page|after|rows)$/;

/** This page with another filter, under which its lists start from the top. */
export function hrefWith(changes: Query): string {
  const filters = Object.entries(route.value.query).filter(([key]) => !PLACE_KEY.test(key));
  return href(route.value.path, { ...Object.fromEntries(filters), ...changes });
}

/** Like `go`, without a step in the history, as for every key that is typed. */
export function replace(target: string): void {
  history.replaceState(null, '', target);
  route.set(readRoute());
}

/** A text box whose value reaches the address when it is submitted. It follows the address, as on Back. */
export function useDraft(value: string | undefined): [string, (text: string) => void] {
  const [draft, setDraft] = useState(value ?? '');
  useLayoutEffect(() => setDraft(value ?? ''), [value]);
  return [draft, setDraft];
}
