import { createHash } from 'node:crypto';
import { z } from 'zod';
import { invalid } from '../model/errors.js';
import { decodePageToken, encodePageToken } from '../support/page-token.js';
import type { Predicate } from './predicate/predicate.js';
import type { PartitionIdentity } from './spec.js';

/** The page that a token follows. */
interface PreviousPage {
  readonly first: string;
  readonly last: string;
  readonly count: number;
  readonly fingerprint: string;
}

const bodySchema = z.tuple([z.string(), z.string(), z.string(), z.string(), z.int().min(1).max(10_000), z.string()]);

function digest(text: string, length = 16): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, length);
}

/** Statistics are left out: a write into a partition moves nothing between pages. */
export function fingerprintOf(page: readonly PartitionIdentity[]): string {
  return digest(page.map(({ name, directory }) => `${name}\0${directory}`).join('\0'));
}

export function tokenAfter(tableId: string, predicate: Predicate, page: readonly PartitionIdentity[]): string {
  return encodePageToken([
    digest(tableId, 12),
    digest(JSON.stringify(predicate), 12),
    page[0]?.key,
    page.at(-1)?.key,
    page.length,
    fingerprintOf(page),
  ]);
}

export function pageBefore(tableId: string, predicate: Predicate, token: string): PreviousPage {
  const [table, filter, first, last, count, fingerprint] = decodePageToken(token, bodySchema);
  if (table !== digest(tableId, 12)) throw invalid('The page token belongs to another table. Start again without one');
  if (filter !== digest(JSON.stringify(predicate), 12)) {
    throw invalid('The page token belongs to another where filter. Pass the same filter for every page');
  }
  return { first, last, count, fingerprint };
}
