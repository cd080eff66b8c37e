import { createHash } from 'node:crypto';
import type { z } from 'zod';
import { invalid } from '../model/errors.js';

const CHECKSUM_LENGTH = 8;

function checksum(body: string): string {
  return createHash('sha256').update(body).digest('base64url').slice(0, CHECKSUM_LENGTH);
}

/** Says where a page ended. The checksum catches a token that was cut or mistyped; anyone can compute it. */
export function encodePageToken(position: unknown): string {
  const body = Buffer.from(JSON.stringify(position)).toString('base64url');
  return body + checksum(body);
}

export function decodePageToken<T>(token: string, schema: z.ZodType<T>): T {
  const [body, sum] = [token.trim().slice(0, -CHECKSUM_LENGTH), token.trim().slice(-CHECKSUM_LENGTH)];
  try {
    const position = schema.parse(JSON.parse(Buffer.from(body, 'base64url').toString()));
    // PostgreSQL refuses text that holds NUL.
    if (sum === checksum(body) && !String(position).includes('\0')) return position;
  } catch {
    // Reported below, like any other damage.
  }
  throw invalid('The page token is damaged. Pass it on unchanged, or start again without one');
}

/** Makes a page of a list that was read with `limit + 1`. It has a token only if that one more item was found. */
export function cutPage<T>(
  found: readonly T[],
  limit: number | undefined,
  tokenOf: (last: T) => string,
): { items: T[]; nextPageToken: string | undefined } {
  const items = found.slice(0, limit);
  const last = found.length > items.length ? items.at(-1) : undefined;
  return { items, nextPageToken: last === undefined ? undefined : tokenOf(last) };
}
