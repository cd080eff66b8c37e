import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { invalid } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import { splitLevels } from '../levels.js';
import { param } from '../request.js';

/** Routes below the prefix `/paimon`. */
export const CATALOG = '/v1/:prefix';
export const DATABASE = `${CATALOG}/databases/:database`;
export const TABLE = `${DATABASE}/tables/:table`;

export const identifierSchema = z.object({ database: z.string(), object: z.string() });

export function unescapeOr(text: string, fallback = text): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return fallback;
  }
}

/** Clients differ in whether they escape the prefix, so it holds nothing that needs it. */
export function prefixOf(catalog: Name): string {
  const hex = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '~$&');
  return catalog.path.map((part) => part.replace(/[^\w-]/gu, hex)).join('.');
}

export function catalogOf(request: FastifyRequest): Name {
  const prefix = param(request, 'prefix');
  const path = prefix.split('.').map((part) => unescapeOr(part.replaceAll('~', '%'), ''));
  if (path.length !== 2 || path.includes('')) throw invalid(`'${prefix}' is not a prefix that /paimon/v1/config gave`);
  return { kind: 'catalog', path };
}

/** Java writes a space as `+`, and every client writes a plus as `%2B`. Only the raw path tells them apart. */
export function segment(request: FastifyRequest, name: string): string {
  const position = request.routeOptions.url?.split('/').indexOf(`:${name}`) ?? -1;
  const raw = request.url.split('?')[0]?.split('/')[position] ?? '';
  return unescapeOr(raw.replaceAll('+', ' '));
}

/** The route's database, or another in its catalog. The levels of a nested schema are joined by colons. */
export function databaseOf(request: FastifyRequest, database = segment(request, 'database')): Name {
  return { kind: 'schema', path: [...catalogOf(request).path, ...splitLevels(database)] };
}

export function tableOf(
  request: FastifyRequest,
  { database, object } = { database: segment(request, 'database'), object: segment(request, 'table') },
): Name {
  return { kind: 'table', path: [...databaseOf(request, database).path, object] };
}
