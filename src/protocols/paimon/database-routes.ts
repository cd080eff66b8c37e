import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { withoutSecrets } from '../../access/storage-secrets.js';
import type { Catalog } from '../../catalog/catalog.js';
import { FILE_FORMATS } from '../../formats/hive/scheme.js';
import type { Entity } from '../../model/entity.js';
import { hasType, invalid, notFound } from '../../model/errors.js';
import { DEFAULT_CATALOG, formatName, parseName } from '../../model/names.js';
import { nonBlank, type Properties, without } from '../../model/properties.js';
import { orElse, propertiesSchema } from '../../support/validate.js';
import { joinLevels, wireName } from '../levels.js';
import { queryText, readBody } from '../request.js';
import { CATALOG, catalogOf, DATABASE, databaseOf, prefixOf, segment, unescapeOr } from './names.js';
import { matchingNames, type PageRequest, pageOf, parsePattern, toPage } from './paging.js';
import { auditToWire } from './tables.js';

const createSchema = z.object({ name: z.string(), options: orElse(propertiesSchema, {}) });
const alterSchema = z.object({ removals: orElse(z.array(z.string()), []), updates: orElse(propertiesSchema, {}) });

/** Paimon keeps a database's comment among its options. */
function optionsOf({ properties, comment }: Entity): Properties {
  return comment === undefined ? properties : { ...properties, comment };
}

/** The top-level schemas after a page that fit the request's `databaseNamePattern`. */
export function databaseNames(
  { entities }: Catalog,
  request: FastifyRequest,
  { limit, after: [after] }: PageRequest,
): Promise<string[]> {
  const pattern = parsePattern(queryText(request, 'databaseNamePattern'));
  return matchingNames((page) => entities.listNames(request.caller, catalogOf(request), 'schema', page), pattern, {
    limit,
    after,
  });
}

export function addDatabaseRoutes(app: FastifyInstance, catalog: Catalog, vendsCredentials: boolean): void {
  const { entities, containers, drops } = catalog;

  app.get('/v1/config', async (request) => {
    const warehouse = nonBlank(queryText(request, 'warehouse')) ?? DEFAULT_CATALOG;
    const find = (text: string): Promise<Entity> =>
      entities.resolveInUse(request.caller, parseName('catalog', text), 'see');
    // pypaimon escapes the value twice.
    const { name } = await find(unescapeOr(warehouse)).catch((error: unknown) => {
      if (hasType(error, 'not-found') && unescapeOr(warehouse) !== warehouse) return find(warehouse);
      throw error;
    });
    return {
      defaults: vendsCredentials ? { 'data-token.enabled': 'true' } : {},
      overrides: { prefix: prefixOf(name) },
    };
  });

  app.get(`${CATALOG}/databases`, async (request) => {
    const page = pageOf(request);
    const { items, nextPageToken } = toPage(await databaseNames(catalog, request, page), page, (name) => [name]);
    return { databases: items.map((name) => joinLevels([name])), nextPageToken };
  });

  app.post(`${CATALOG}/databases`, async (request) => {
    const { name, options } = readBody(request, createSchema);
    const database = { comment: options.comment, properties: without(options, 'comment') };
    await containers.create(request.caller, { name: databaseOf(request, name), ...database });
    return {};
  });

  app.get(DATABASE, async (request) => {
    const schema = await entities.resolve(request.caller, databaseOf(request), 'see');
    const { location } = schema.properties;
    return {
      id: String(schema.id),
      name: wireName(schema.name),
      location,
      options: withoutSecrets(optionsOf(schema)),
      ...auditToWire(schema),
    };
  });

  app.post(DATABASE, async (request) => {
    const { removals, updates } = readBody(request, alterSchema);
    let missing: string[] = [];
    await containers.alter(request.caller, databaseOf(request), (schema) => {
      missing = removals.filter((key) => !Object.hasOwn(optionsOf(schema), key));
      const { comment = null, ...properties } = { ...without(optionsOf(schema), ...removals), ...updates };
      return { comment, properties };
    });
    return { removed: removals.filter((key) => !missing.includes(key)), updated: Object.keys(updates), missing };
  });

  // There is no cascade flag: clients first look whether the database is empty. They cannot see what is nested in it.
  app.delete(DATABASE, async (request) => {
    const name = databaseOf(request);
    const [nested] = await entities.listNames(request.caller, name, 'schema', { limit: 1 });
    if (nested !== undefined)
      throw invalid(`The database ${formatName(name)} is not empty: it holds the schema ${nested}`);
    await drops.drop(request.caller, name, { cascade: true, formats: FILE_FORMATS });
    return {};
  });

  // Spark asks for a view or a function while it resolves names, and tolerates no answer but "there is none".
  for (const kind of ['view', 'function']) {
    app.get(`${DATABASE}/${kind}s`, async (request) => {
      await entities.resolve(request.caller, databaseOf(request), 'see');
      return { [`${kind}s`]: [], nextPageToken: null };
    });
    app.get(`${DATABASE}/${kind}s/:name`, async (request) => {
      throw notFound(kind, `${segment(request, 'database')}.${segment(request, 'name')}`);
    });
  }
}
