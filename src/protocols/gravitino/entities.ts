import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { visibleProperties } from '../../access/storage-secrets.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { hasType } from '../../model/errors.js';
import type { EntityKind, Name } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { orElse, propertiesSchema } from '../../support/validate.js';
import { wireName } from '../levels.js';
import { identifierToWire } from './names.js';
import { auditOf, commentSchema, ok, type WireAudit } from './wire.js';

/** What every create request has. */
export const createShape = {
  name: z.string(),
  comment: commentSchema,
  properties: orElse(propertiesSchema, {}),
};

interface WireEntity {
  readonly name: string;
  readonly comment?: string;
  readonly properties: Properties;
  readonly audit: WireAudit;
}

export function entityToWire(caller: Caller, entity: Entity, shown: Properties = {}): WireEntity {
  const { name, comment, audit } = entity;
  const properties = visibleProperties(caller, entity);
  return { name: wireName(name), comment, properties: { ...properties, ...shown }, audit: auditOf(audit) };
}

export async function listIdentifiers(
  { entities }: Catalog,
  request: FastifyRequest,
  parent: Name,
  kind: EntityKind,
): Promise<object> {
  const names = await entities.listNames(request.caller, parent, kind);
  return ok({ identifiers: names.map((name) => identifierToWire({ kind, path: [...parent.path, name] })) });
}

/** A drop of what is missing, or lies in something missing, is no error. */
export async function answerDrop(drop: Promise<unknown>): Promise<object> {
  try {
    await drop;
    return ok({ dropped: true });
  } catch (error) {
    const missing = hasType(error, 'not-found') ? error.subject?.kind : undefined;
    if (['metalake', 'catalog', 'schema', 'table'].includes(missing ?? '')) return ok({ dropped: false });
    throw error;
  }
}
