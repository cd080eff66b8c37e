import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { CredentialVendor } from '../../access/credentials.js';
import type { Catalog } from '../../catalog/catalog.js';
import { FILE_FORMATS, isFileFormat, isManaged, schemeOf } from '../../formats/hive/scheme.js';
import { isTable, lineage, type Table } from '../../model/entity.js';
import { hasType, invalid, messageOf, notFound } from '../../model/errors.js';
import { normalizeLocation } from '../../model/location.js';
import { formatName, type Name } from '../../model/names.js';
import { joinLevels } from '../levels.js';
import { changeList, param, queryText, readBody } from '../request.js';
import { type Alterable, applyChange, changeSchema } from './changes.js';
import { databaseNames } from './database-routes.js';
import { CATALOG, catalogOf, DATABASE, databaseOf, identifierSchema, TABLE, tableOf } from './names.js';
import { matchingNames, pageOf, parsePattern, toPage } from './paging.js';
import { dataToken } from './storage-options.js';
import { FIXED_OPTIONS, FORMAT_TABLE, newTable, schemaSchema, tableToWire } from './tables.js';

export const VISIBLE = { formats: FILE_FORMATS };
const EMPTY_TOKEN_LIFETIME = 24 * 3_600_000;

const createSchema = z.object({ identifier: identifierSchema, schema: schemaSchema });
const alterSchema = z.object({ changes: changeList(changeSchema) });
const renameSchema = z.object({ source: identifierSchema, destination: identifierSchema });

function addListRoutes(app: FastifyInstance, catalog: Catalog): void {
  const names = async (request: FastifyRequest, database: Name, limit: number, after?: string): Promise<string[]> => {
    const pattern = parsePattern(queryText(request, 'tableNamePattern'));
    const found = await matchingNames(
      (page) => catalog.entities.listNames(request.caller, database, 'table', { ...page, ...VISIBLE }),
      pattern,
      { limit, after },
    );
    return (queryText(request, 'tableType') || FORMAT_TABLE).toLowerCase() === FORMAT_TABLE ? found : [];
  };
  const pageOfNames = async (request: FastifyRequest): Promise<{ items: string[]; nextPageToken: string | null }> => {
    const page = pageOf(request);
    return toPage(await names(request, databaseOf(request), page.limit, page.after[0]), page, (name) => [name]);
  };

  app.get(`${DATABASE}/tables`, async (request) => {
    const { items, nextPageToken } = await pageOfNames(request);
    return { tables: items, nextPageToken };
  });

  app.get(`${DATABASE}/table-details`, async (request) => {
    const { items, nextPageToken } = await pageOfNames(request);
    const tableDetails: object[] = [];
    for (const object of items) {
      const name: Name = { kind: 'table', path: [...databaseOf(request).path, object] };
      try {
        tableDetails.push(
          await describe(catalog, await catalog.entities.resolveTable(request.caller, name, 'read', VISIBLE)),
        );
      } catch (error) {
        // It was dropped meanwhile, is not the caller's to read, or has a column that Paimon has no type for.
        if (!hasType(error, 'not-found', 'forbidden', 'unsupported')) throw error;
      }
    }
    return { tableDetails, nextPageToken };
  });

  app.get(`${CATALOG}/tables`, async (request) => {
    const page = pageOf(request);
    const [lastDatabase, lastTable] = page.after;
    const later = await databaseNames(catalog, request, { limit: Number.POSITIVE_INFINITY, after: page.after });
    const found: [string, string][] = [];
    for (const database of lastDatabase === undefined ? later : [lastDatabase, ...later]) {
      if (found.length > page.limit) break;
      const name = databaseOf(request, joinLevels([database]));
      if (!(await catalog.entities.find(request.caller, name, 'see'))) continue;
      const tables = await names(request, name, page.limit, database === lastDatabase ? lastTable : undefined);
      found.push(...tables.map((table): [string, string] => [database, table]));
    }
    const { items, nextPageToken } = toPage(found, page, (key) => key);
    return { tables: items.map(([database, object]) => ({ database: joinLevels([database]), object })), nextPageToken };
  });
}

async function describe({ tables }: Catalog, table: Table): Promise<object> {
  const locations = await tables.locations(table);
  return tableToWire(
    table,
    locations.every(({ owned }) => owned),
  );
}

export function addTableRoutes(app: FastifyInstance, catalog: Catalog, vendor: CredentialVendor): void {
  const { entities, tables, drops } = catalog;
  addListRoutes(app, catalog);

  /** On an object store a table with no files has no directory, and Paimon fails to read it where it should find it empty. */
  const markRoot = async ({ log }: FastifyRequest, table: Table): Promise<void> => {
    const store = vendor.stores.at(table.location);
    if (!store.markDirectory) return;
    const root = (await tables.locations(table)).find(({ resolved }) => resolved === normalizeLocation(table.location));
    if (!root?.owned) return;
    await store.markDirectory(root.resolved).catch((error) => {
      log.warn({ table: formatName(table.name), error: messageOf(error) }, "Cannot make an empty table's directory");
    });
  };

  app.post(`${DATABASE}/tables`, async (request) => {
    const { identifier, schema } = readBody(request, createSchema);
    const name = tableOf(request, identifier);
    if (formatName(databaseOf(request, identifier.database)) !== formatName(databaseOf(request))) {
      throw invalid(`The identifier names the database ${identifier.database}, and the URL another`);
    }
    await markRoot(request, await tables.create(request.caller, newTable(name, schema)));
    return {};
  });

  app.get(TABLE, async (request) => {
    const table = await tables.load(request.caller, tableOf(request), VISIBLE);
    // A table whose partitions the catalog keeps gets no marker. If its files are out of reach, a repair must find its
    // directory missing and stop, where an empty one would have it unregister every partition.
    if (!isManaged(table.properties) || schemeOf(table.layout, table.properties).keys.length === 0) {
      await markRoot(request, table);
    }
    return describe(catalog, table);
  });

  app.get(`${CATALOG}/tables/id/:id`, async (request) => {
    const id = param(request, 'id');
    const { id: catalogId } = await entities.resolveInUse(request.caller, catalogOf(request), 'see');
    const table = /^\d{1,15}$/.test(id) ? await entities.byId(request.caller, Number(id), 'read') : undefined;
    const inCatalog = lineage(table).some((entity) => entity.id === catalogId);
    if (!table || !inCatalog || !isTable(table) || !isFileFormat(table.format)) throw notFound('table', id);
    return describe(catalog, table);
  });

  app.post(TABLE, async (request) => {
    const { changes } = readBody(request, alterSchema);
    for (const change of changes) {
      if ('key' in change && FIXED_OPTIONS.includes(change.key))
        throw invalid(`The option ${change.key} cannot change`);
    }
    await tables.alter(
      request.caller,
      tableOf(request),
      (table) => {
        const { comment = null, properties, layout } = changes.reduce<Alterable>(applyChange, table);
        return { comment, properties, layout };
      },
      VISIBLE,
    );
    return {};
  });

  app.delete(TABLE, async (request) => {
    await drops.drop(request.caller, tableOf(request), VISIBLE);
    return {};
  });

  app.post(`${CATALOG}/tables/rename`, async (request) => {
    const { source, destination } = readBody(request, renameSchema);
    // Clients would read a 404 as "the source does not exist".
    if (!(await entities.find(request.caller, databaseOf(request, destination.database), 'see'))) {
      throw invalid(`The database ${destination.database} does not exist`);
    }
    await tables.alter(
      request.caller,
      tableOf(request, source),
      () => ({ name: tableOf(request, destination) }),
      VISIBLE,
    );
    return {};
  });

  // An empty token leaves a client with its own storage credentials.
  app.get(`${TABLE}/token`, async (request) => {
    const table = await entities.resolveTable(request.caller, tableOf(request), 'read', VISIBLE);
    const [credentials] = await vendor.forTable(request.caller, table);
    if (!credentials) return { token: {}, expiresAtMillis: Date.now() + EMPTY_TOKEN_LIFETIME };
    return dataToken(credentials);
  });
}
