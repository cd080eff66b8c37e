import type { FastifyRequest } from 'fastify';
import { hasType, invalid, LakewardenError } from '../../model/errors.js';
import { leafOf, type Name, quote } from '../../model/names.js';
import { joinLevels, splitLevels } from '../levels.js';
import { param } from '../request.js';
import { METALAKE } from './names.js';

/** A catalog, schema or table, named by its type and its dotted name within the metalake. */
export const METADATA_OBJECT = `${METALAKE}/objects/:objectType/:fullName`;

const kinds = ['catalog', 'schema', 'table'] as const;
/** A dot is part of a name only inside backticks. */
const PART = /(?:`(?:[^`]|``)*`|[^.])+/g;

const unquote = (part: string): string => /^`(.*)`$/s.exec(part)?.[1]?.replaceAll('``', '`') ?? part;

export function metadataObjectOf(request: FastifyRequest): Name {
  const type = param(request, 'objectType');
  const kind = kinds.find((known) => known === type.toLowerCase());
  if (!kind) throw invalid(`The metadata object type must be catalog, schema or table, not '${type}'`);
  const fullName = param(request, 'fullName');
  const parts = fullName.match(PART) ?? [];
  const expected = kinds.slice(0, kinds.indexOf(kind) + 1);
  if (parts.length !== expected.length || parts.join('.') !== fullName) {
    throw invalid(`The full name of a ${kind} is ${expected.join('.')}, not '${fullName}'`);
  }
  const path = parts.flatMap((part, i) => (i === 1 ? splitLevels(part) : unquote(part)));
  return { kind, path: [param(request, 'metalake'), ...path] };
}

export function metadataObjectToWire(name: Name): { fullName: string; type: string } {
  const part = (text: string): string => (/[.`]/.test(text) ? quote(text) : text);
  const levels = name.path.slice(2, name.kind === 'table' ? -1 : undefined);
  const schema = levels.map((level) => (level.includes('.') ? quote(level) : joinLevels([level]))).join(':');
  const parts = [part(name.path[1] ?? ''), schema, name.kind === 'table' ? part(leafOf(name)) : ''];
  return { fullName: parts.filter(Boolean).join('.'), type: name.kind };
}

/** On these routes, clients expect one exception for a missing catalog, schema or table. */
export function asMissingObject(error: unknown): never {
  if (!hasType(error, 'not-found') || !kinds.some((kind) => kind === error.subject?.kind)) throw error;
  const subject = { kind: 'metadata object', name: error.subject?.name ?? '' };
  throw new LakewardenError('not-found', error.message, { subject });
}
