import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Catalog } from '../../catalog/catalog.js';
import type { Column } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { hasType, invalid } from '../../model/errors.js';
import { queryFlag, readBody } from '../request.js';
import { answerDrop, entityToWire, listIdentifiers } from './entities.js';
import { layoutToWire } from './layout.js';
import { SCHEMA, schemaOf, TABLE, tableOf } from './names.js';
import { createTableSchema, newTable, tableChanges, tableUpdatesSchema } from './table-requests.js';
import { isPythonClient, ok } from './wire.js';

/** The Python client cannot load a table with no columns, such as a Lance table that was declared and not written. */
const STAND_IN: Column = { name: '_unknown', type: 'null', nullable: true, comment: 'The table has no columns yet' };

function answer(request: FastifyRequest, table: Table): object {
  const { format, location, layout } = table;
  const columns = layout.columns.length === 0 && isPythonClient(request) ? [STAND_IN] : layout.columns;
  return ok({
    table: { ...entityToWire(request.caller, table, { format, location }), ...layoutToWire({ ...layout, columns }) },
  });
}

export function addTableRoutes(app: FastifyInstance, catalog: Catalog): void {
  const { tables, drops } = catalog;
  app.get(`${SCHEMA}/tables`, (request) => listIdentifiers(catalog, request, schemaOf(request), 'table'));

  app.post(`${SCHEMA}/tables`, async (request) => {
    const body = readBody(request, createTableSchema);
    return answer(request, await tables.create(request.caller, newTable(tableOf(request, body.name), body)));
  });

  app.get(TABLE, async (request) => answer(request, await tables.load(request.caller, tableOf(request))));

  app.put(TABLE, async (request) => {
    const updates = readBody(request, tableUpdatesSchema);
    try {
      const table = await tables.alter(request.caller, tableOf(request), (current) => tableChanges(current, updates));
      return answer(request, table);
    } catch (error) {
      // Gravitino's clients expect a rename onto a taken name to be an illegal argument.
      throw hasType(error, 'already-exists') ? invalid(error.message) : error;
    }
  });

  app.delete(TABLE, async (request) => {
    const files = queryFlag(request, 'purge') ? 'purge' : 'auto';
    return answerDrop(drops.drop(request.caller, tableOf(request), { files }));
  });
}
