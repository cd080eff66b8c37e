import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { invalid } from '../../model/errors.js';
import { cutPage, decodePageToken, encodePageToken } from '../../support/page-token.js';
import { queryText } from '../request.js';

const DEFAULT_PAGE_SIZE = 1000;
const MAX_PAGE_SIZE = 10_000;

/** A name pattern is a prefix when it ends in `%`, and else a whole name. */
interface NamePattern {
  readonly text: string;
  readonly whole: boolean;
}

export function parsePattern(pattern: string | null | undefined): NamePattern {
  const [, text = '', wildcard] = /^((?:\\.|[^\\])*?\\?)(%*)$/s.exec(pattern ?? '') ?? [];
  return { text: text.replace(/\\([\\%_])/g, '$1'), whole: Boolean(pattern) && !wildcard };
}

export function matches({ text, whole }: NamePattern, name: string): boolean {
  return whole ? name === text : name.startsWith(text);
}

/** Zero asks for the server's choice. */
export function pageSize(maxResults: string | number | null | undefined): number {
  if (!/^\d*$/.test(String(maxResults ?? ''))) throw invalid(`maxResults must be a whole number, not '${maxResults}'`);
  return Math.min(Number(maxResults ?? 0) || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
}

export interface PageRequest {
  readonly limit: number;
  /** The key of the last item of the page before. */
  readonly after: readonly string[];
}

export function pageOf(request: FastifyRequest): PageRequest {
  const token = queryText(request, 'pageToken') ?? '';
  const after = token === '' ? [] : decodePageToken(token, z.array(z.string()));
  return { limit: pageSize(queryText(request, 'maxResults')), after };
}

/** Cuts what follows the page before to one page. pypaimon needs the token's key even when there is no token. */
export function toPage<T>(
  items: readonly T[],
  { limit }: PageRequest,
  keyOf: (item: T) => readonly string[],
): { items: T[]; nextPageToken: string | null } {
  const page = cutPage(items, limit, (last) => encodePageToken(keyOf(last)));
  return { ...page, nextPageToken: page.nextPageToken ?? null };
}

/** Reads names in batches until it has one more than a page holds, since Java stops at a page that is empty. */
export async function matchingNames(
  list: (page: { after?: string; limit: number }) => Promise<string[]>,
  pattern: NamePattern,
  { limit, after }: { readonly limit: number; readonly after?: string },
): Promise<string[]> {
  const names: string[] = [];
  const batch = pattern.text === '' ? Math.min(limit + 1, MAX_PAGE_SIZE) : MAX_PAGE_SIZE;
  for (let last = after; names.length <= limit; ) {
    const some = await list({ after: last, limit: batch });
    names.push(...some.filter((name) => matches(pattern, name)));
    if (some.length < batch) break;
    last = some.at(-1);
  }
  return names;
}
