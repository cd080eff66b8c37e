// The endpoints and request parts that tables and views share.
import { z } from 'zod';
import type { Metadata } from '../../formats/iceberg/kinds.js';
import { schemaShape } from '../../formats/iceberg/shapes.js';
import type { Relations } from '../../iceberg/relations.js';
import { invalid } from '../../model/errors.js';
import { isFalse, isTrue, nonBlank } from '../../model/properties.js';
import { optional, propertiesSchema } from '../../support/validate.js';
import type { Call, Endpoint } from './endpoint.js';
import { levelsShape } from './namespaces.js';
import { listPage } from './paging.js';
import { queryValue } from './paths.js';
import { listReply } from './replies.js';

export const identifierShape = z.object({ namespace: levelsShape, name: z.string() });
export const registerShape = z.object({ name: z.string(), 'metadata-location': z.string().min(1) });
export const createShape = z.object({
  name: z.string(),
  location: optional(z.string().transform(nonBlank)),
  schema: schemaShape,
  properties: optional(propertiesSchema),
});

const renameShape = z.object({ source: identifierShape, destination: identifierShape });

function purgeRequested(call: Call): boolean {
  const value = queryValue(call.request, 'purgeRequested');
  if (nonBlank(value) && !isTrue(value) && !isFalse(value))
    throw invalid(`purgeRequested must be true or false, not '${value}'`);
  return isTrue(value);
}

export function relationEndpoints(kind: 'table' | 'view'): Endpoint[] {
  const all = `/namespaces/{namespace}/${kind}s`;
  const relations = ({ api }: Call): Pick<Relations<Metadata>, 'resolve' | 'drop' | 'rename'> =>
    api.iceberg[`${kind}s`];

  async function list(call: Call): Promise<unknown> {
    const parent = call.namespace();
    const { names, next } = await listPage(call, parent, kind);
    return listReply(parent.path.slice(2), names, next);
  }

  async function exists(call: Call): Promise<void> {
    await relations(call).resolve(call.caller, call.relation(kind), 'see');
  }

  async function drop(call: Call): Promise<void> {
    const purge = purgeRequested(call);
    await call.onceQuietly(() => relations(call).drop(call.caller, call.relation(kind), purge));
  }

  async function rename(call: Call): Promise<void> {
    const { source, destination } = call.body(renameShape);
    const from = call.relation(kind, source.name, source.namespace);
    const to = call.relation(kind, destination.name, destination.namespace);
    await call.onceQuietly(() => relations(call).rename(call.caller, from, to));
  }

  return [
    { method: 'GET', path: all, handle: list },
    { method: 'HEAD', path: `${all}/{${kind}}`, handle: exists },
    { method: 'DELETE', path: `${all}/{${kind}}`, handle: drop },
    { method: 'POST', path: `/${kind}s/rename`, handle: rename },
  ];
}
