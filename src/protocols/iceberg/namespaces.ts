import { z } from 'zod';
import { visibleProperties } from '../../access/storage-secrets.js';
import type { Entity } from '../../model/entity.js';
import { LakewardenError } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import { type Properties, without } from '../../model/properties.js';
import { optional, propertiesSchema } from '../../support/validate.js';
import type { Call, Endpoint } from './endpoint.js';
import { listPage } from './paging.js';
import { LEVEL_SEPARATOR, queryValue } from './paths.js';

export const levelsShape = z.array(z.string()).min(1, 'a namespace has at least one level');

const createShape = z.object({ namespace: levelsShape, properties: optional(propertiesSchema) });
const changeShape = z.object({ removals: optional(z.array(z.string())), updates: optional(propertiesSchema) });

/** Iceberg keeps a namespace's comment among its properties. */
function propertiesOf({ properties, comment }: Entity): Properties {
  return comment === undefined ? properties : { ...properties, comment };
}

/** PyIceberg encodes the levels of `parent` twice, and Java once. */
async function parentOf(call: Call): Promise<Name> {
  const text = queryValue(call.request, 'parent');
  if (!text) return call.namespace([]);
  const once = call.namespace(text.split(LEVEL_SEPARATOR));
  if (!text.includes('%') || (await call.api.catalog.entities.find(call.caller, once, 'see').catch(() => undefined)))
    return once;
  try {
    return call.namespace(decodeURIComponent(text).split(LEVEL_SEPARATOR));
  } catch {
    return once;
  }
}

async function list(call: Call): Promise<unknown> {
  const parent = await parentOf(call);
  const { names, next } = await listPage(call, parent, 'schema');
  return { namespaces: names.map((name) => [...parent.path.slice(2), name]), 'next-page-token': next };
}

async function create(call: Call): Promise<unknown> {
  const { namespace, properties = {} } = call.body(createShape);
  const request = {
    name: call.namespace(namespace),
    comment: properties.comment,
    properties: without(properties, 'comment'),
  };
  await call.onceQuietly(() => call.api.catalog.containers.create(call.caller, request));
  return { namespace, properties };
}

async function load(call: Call): Promise<unknown> {
  const schema = await call.api.catalog.entities.resolve(call.caller, call.namespace(), 'see');
  const location = call.api.iceberg.namespaceLocations.of(schema);
  const properties = { ...visibleProperties(call.caller, schema), ...(location && { location }) };
  return { namespace: schema.name.path.slice(2), properties: propertiesOf({ ...schema, properties }) };
}

async function changeProperties(call: Call): Promise<unknown> {
  const { removals = [], updates = {} } = call.body(changeShape);
  const both = removals.find((key) => Object.hasOwn(updates, key));
  if (both !== undefined) {
    const subject = { kind: 'removal', name: both };
    throw new LakewardenError('invalid', `Cannot remove and update the same key: ${both}`, { subject });
  }
  const missing = await call.once<string[]>({
    async run() {
      let absent: string[] = [];
      await call.api.catalog.containers.alter(call.caller, call.namespace(), (current) => {
        const before = propertiesOf(current);
        absent = removals.filter((key) => !Object.hasOwn(before, key));
        const after = { ...without(before, ...removals), ...updates };
        return { comment: after.comment ?? null, properties: without(after, 'comment') };
      });
      return absent;
    },
    save: (absent) => JSON.stringify(absent),
    replay: (saved) => JSON.parse(saved ?? '[]'),
  });
  return { updated: Object.keys(updates), removed: removals.filter((key) => !missing.includes(key)), missing };
}

const ONE = '/namespaces/{namespace}';

export const namespaceEndpoints: readonly Endpoint[] = [
  { method: 'GET', path: '/namespaces', handle: list },
  { method: 'POST', path: '/namespaces', handle: create },
  { method: 'GET', path: ONE, handle: load },
  { method: 'HEAD', path: ONE, handle: (call) => load(call).then(() => undefined) },
  {
    method: 'DELETE',
    path: ONE,
    handle: (call) => call.onceQuietly(() => call.api.catalog.drops.drop(call.caller, call.namespace())),
  },
  { method: 'POST', path: `${ONE}/properties`, handle: changeProperties },
];
