import { isDeepStrictEqual } from 'node:util';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { CredentialVendor } from '../../access/credentials.js';
import type { Catalog } from '../../catalog/catalog.js';
import { LANCE, type LanceFormat } from '../../formats/lance/format.js';
import { invalid } from '../../model/errors.js';
import { containerName, DEFAULT_CATALOG, DEFAULT_SCHEMA, type Name } from '../../model/names.js';
import { cutPage } from '../../support/page-token.js';
import { optional, validate } from '../../support/validate.js';
import { queryText } from '../request.js';

export interface LanceContext {
  readonly catalog: Catalog;
  readonly format: LanceFormat;
  readonly credentials: CredentialVendor;
  /** The root namespace. */
  readonly metalake: string;
}

/** This protocol sees no table of another format. */
export const LANCE_ONLY = { formats: [LANCE] } as const;

export const idSchema = z.array(z.string());
const identified = z.object({ id: optional(idSchema) });

/** A missing body and `null` count as `{}`. */
export function readBody<T>(request: FastifyRequest, schema: z.ZodType<T>): T {
  return validate(schema, Buffer.isBuffer(request.body) ? {} : (request.body ?? {}), 'request');
}

export function delimiterOf(request: FastifyRequest): string {
  const delimiter = queryText(request, 'delimiter') ?? '$';
  if (delimiter === '') throw invalid('The delimiter must not be empty');
  return delimiter;
}

/** The names from the root. Clients form-encode the id, so it is read from the path as it was sent. */
export function idOf(request: FastifyRequest): string[] {
  const position = request.routeOptions.url?.split('/').indexOf(':id') ?? -1;
  const segment = request.url.split('?')[0]?.split('/')[position] ?? '';
  const text = decodeURIComponent(segment.replaceAll('+', ' '));
  const delimiter = delimiterOf(request);
  const id = text === delimiter || text === '' ? [] : text.split(delimiter);
  if (id.includes('')) throw invalid(`The id '${text}' has an empty name`);
  const repeated = readBody(request, identified).id;
  if (repeated && !isDeepStrictEqual(repeated, id)) {
    throw invalid(
      `The body has the id ${JSON.stringify(repeated)}, but the path has ${JSON.stringify(id)}. ` +
        `If a name holds '${delimiter}', choose another delimiter`,
    );
  }
  return id;
}

export function namespaceName({ metalake }: LanceContext, id: readonly string[]): Name {
  return containerName([metalake, ...id]);
}

/** The namespace whose tables an id means. Tables at the root are those of `main.default`. */
export function homeOfTables(id: readonly string[]): readonly string[] {
  return id.length === 0 ? [DEFAULT_CATALOG, DEFAULT_SCHEMA] : id;
}

export function tableName({ metalake }: LanceContext, id: readonly string[]): Name {
  if (id.length === 0 || id.length === 2) {
    throw invalid(`A table's id is a catalog, a schema and a name, or just a name, not ${JSON.stringify(id)}`);
  }
  return { kind: 'table', path: [metalake, ...homeOfTables(id.slice(0, -1)), ...id.slice(-1)] };
}

/** One of some words, the first being the default. Clients write `ExistOk`, `exist_ok` and `EXIST_OK`. */
export function modeSchema<const T extends readonly [string, ...string[]]>(...modes: T): z.ZodType<T[number]> {
  const plain = (text: string): string => text.toLowerCase().replaceAll('_', '');
  return z
    .string()
    .nullish()
    .transform((text) => (text ? modes.find((mode) => plain(mode) === plain(text)) : modes[0]))
    .pipe(z.enum(modes));
}

export const createModeSchema = modeSchema('Create', 'ExistOk', 'Overwrite');

export interface PageRequest {
  /** The token is the last name of the page before, since lancedb sends a name in its place. */
  readonly after: string | undefined;
  /** Without one, a listing is whole: some clients never ask for a second page. */
  readonly limit: number | undefined;
}

export function pageOf(request: FastifyRequest): PageRequest {
  const limit = queryText(request, 'limit');
  if (limit !== undefined && !/^\d{1,10}$/.test(limit))
    throw invalid(`The limit must be a whole number, not '${limit}'`);
  const after = queryText(request, 'page_token') || undefined;
  if (after?.includes('\0')) throw invalid('The page token holds a NUL character');
  return { after, limit: Number(limit) || undefined };
}

/** Asks for one name more than the limit, so that there is a token only while more remains. */
export async function listPage(
  { after, limit }: PageRequest,
  list: (page: PageRequest) => Promise<readonly string[]>,
): Promise<{ names: string[]; page_token?: string }> {
  const found = await list({ after, limit: limit && limit + 1 });
  const { items, nextPageToken } = cutPage(found, limit, (name) => name);
  return { names: items, page_token: nextPageToken };
}
