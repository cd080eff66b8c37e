import { z } from 'zod';
import { ONLY_ICEBERG } from '../../formats/iceberg/kinds.js';
import { invalid } from '../../model/errors.js';
import { type EntityKind, isRelation, type Name } from '../../model/names.js';
import { cutPage, decodePageToken, encodePageToken } from '../../support/page-token.js';
import type { Call } from './endpoint.js';
import { queryValue } from './paths.js';

const DEFAULT_PAGE_SIZE = 1000;
const MAX_PAGE_SIZE = 10_000;

/** The names in a catalog or namespace: all of them, unless the request has a `pageToken`, even an empty one. */
export async function listPage(
  call: Call,
  parent: Name,
  kind: EntityKind,
): Promise<{ names: string[]; next: string | null }> {
  const token = queryValue(call.request, 'pageToken');
  const size = queryValue(call.request, 'pageSize');
  if (size !== undefined && !/^0*[1-9]\d*$/.test(size))
    throw invalid(`pageSize must be a number above 0, not '${size}'`);
  const limit = token === undefined ? undefined : Math.min(Number(size ?? DEFAULT_PAGE_SIZE), MAX_PAGE_SIZE);
  const page = {
    ...(isRelation(kind) && ONLY_ICEBERG),
    after: token ? decodePageToken(token, z.string()) : undefined,
    limit: limit && limit + 1,
  };
  const found = await call.api.catalog.entities.listNames(call.caller, parent, kind, page);
  // The token holds the last name, so that changes between pages neither skip nor repeat another name.
  const { items, nextPageToken } = cutPage(found, limit, encodePageToken);
  return { names: items, next: nextPageToken ?? null };
}
