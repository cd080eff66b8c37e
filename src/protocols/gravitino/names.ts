import type { FastifyRequest } from 'fastify';
import type { Name } from '../../model/names.js';
import { joinLevels, splitLevels, wireName } from '../levels.js';
import { param } from '../request.js';

/** Routes below the prefix `/api`. */
export const METALAKE = '/metalakes/:metalake';
export const CATALOG = `${METALAKE}/catalogs/:catalog`;
export const SCHEMA = `${CATALOG}/schemas/:schema`;
export const TABLE = `${SCHEMA}/tables/:table`;

export function metalakeOf(request: FastifyRequest): Name {
  return { kind: 'metalake', path: [param(request, 'metalake')] };
}

export function catalogOf(request: FastifyRequest): Name {
  return { kind: 'catalog', path: [param(request, 'metalake'), param(request, 'catalog')] };
}

/** The route's schema, or another one in the route's catalog. */
export function schemaOf(request: FastifyRequest, schema = param(request, 'schema')): Name {
  return { kind: 'schema', path: [...catalogOf(request).path, ...splitLevels(schema)] };
}

export function tableOf(request: FastifyRequest, table = param(request, 'table')): Name {
  return { kind: 'table', path: [...schemaOf(request).path, table] };
}

export function identifierToWire(name: Name): { namespace: string[]; name: string } {
  const namespace = name.path.slice(0, name.kind === 'catalog' ? 1 : 2);
  if (name.kind === 'table') namespace.push(joinLevels(name.path.slice(2, -1)));
  return { namespace, name: wireName(name) };
}
