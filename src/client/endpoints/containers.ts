// The routes of metalakes, catalogs and schemas.

import { z } from 'zod';
import type { Endpoint } from '../endpoint.js';
import { existedField, nameField, offerField, withActionsField } from '../fields.js';
import { listOf } from '../pages.js';
import { changes, dropping, dropReply, entityFields, named, newEntity } from './entities.js';

const container = z.object({ ...entityFields, inUse: z.boolean() });
const createdContainer = container.extend({ existed: existedField });

const listing = z.object({ parent: nameField.optional(), actions: withActionsField });
const altering = changes.extend({ inUse: z.boolean().optional() });
const cascading = dropping.extend({ cascade: z.boolean().optional() });
const containers = listOf(
  container.extend({
    actions: z
      .object({
        createInside: offerField.describe('A catalog, schema or table directly in it'),
        import: offerField.optional().describe('Only for a catalog: importing into it, and listing its mirrors'),
      })
      .optional(),
  }),
);

/** Metalakes, catalogs and schemas have the same five routes. */
interface ContainerEndpoints {
  readonly list: Endpoint<typeof listing, typeof containers>;
  readonly create: Endpoint<typeof newEntity, typeof createdContainer>;
  readonly get: Endpoint<typeof named, typeof container>;
  readonly alter: Endpoint<typeof altering, typeof container>;
  readonly drop: Endpoint<typeof cascading, typeof dropReply>;
}

function endpointsOf(kind: string): ContainerEndpoints {
  const all = `/${kind}s`;
  const one = `${all}/:name`;
  return {
    list: { method: 'GET', path: all, summary: `List ${kind}s`, input: listing, output: containers },
    create: { method: 'POST', path: all, summary: `Create a ${kind}`, input: newEntity, output: createdContainer },
    get: { method: 'GET', path: one, summary: `Show a ${kind}`, input: named, output: container },
    alter: { method: 'PATCH', path: one, summary: `Change a ${kind}`, input: altering, output: container },
    drop: { method: 'DELETE', path: one, summary: `Drop a ${kind}`, input: cascading, output: dropReply },
  };
}

export const containerEndpoints = {
  metalake: endpointsOf('metalake'),
  catalog: endpointsOf('catalog'),
  schema: endpointsOf('schema'),
};
export type ContainerKind = keyof typeof containerEndpoints;

export type ContainerReply = z.output<typeof container>;

const { metalake, catalog, schema } = containerEndpoints;

/** The same routes, by their `operationId`. */
export const containerRoutes = {
  listMetalakes: metalake.list,
  createMetalake: metalake.create,
  getMetalake: metalake.get,
  alterMetalake: metalake.alter,
  dropMetalake: metalake.drop,
  listCatalogs: catalog.list,
  createCatalog: catalog.create,
  getCatalog: catalog.get,
  alterCatalog: catalog.alter,
  dropCatalog: catalog.drop,
  listSchemas: schema.list,
  createSchema: schema.create,
  getSchema: schema.get,
  alterSchema: schema.alter,
  dropSchema: schema.drop,
};
