import type { FastifyInstance, FastifyRequest } from 'fastify';
import { asTable, type Table } from '../../model/entity.js';
import { leafOf } from '../../model/names.js';
import { chunks } from '../../support/chunks.js';
import { queryFlag } from '../request.js';
import {
  delimiterOf,
  homeOfTables,
  idOf,
  LANCE_ONLY,
  type LanceContext,
  listPage,
  namespaceName,
  type PageRequest,
  pageOf,
} from './request.js';

const PARALLEL_CHECKS = 32;

/** Orders by UTF-8 bytes, as the catalog's own listings do. */
function compareNames(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** Pages through tables that are already in memory. Only storage can tell which of them have been written. */
async function select(
  { format }: LanceContext,
  request: FastifyRequest,
  named: readonly (readonly [string, Table])[],
  { after = '', limit = Infinity }: PageRequest,
): Promise<string[]> {
  const remaining = named.filter(([name]) => compareNames(name, after) > 0).sort(([a], [b]) => compareNames(a, b));
  if (queryFlag(request, 'include_declared', true)) return remaining.map(([name]) => name);
  const names: string[] = [];
  for (const some of chunks(remaining, PARALLEL_CHECKS)) {
    const written = await Promise.all(some.map(([, table]) => format.isWritten(table, request.caller.signal)));
    names.push(...some.filter((_, i) => written[i]).map(([name]) => name));
    if (names.length >= limit) break;
  }
  return names;
}

export function tableListRoutes(app: FastifyInstance, context: LanceContext): void {
  const { entities } = context.catalog;

  app.get('/namespace/:id/table/list', async (request) => {
    const { caller } = request;
    const id = idOf(request);
    const home = namespaceName(context, homeOfTables(id));
    // The root is there even when main.default is not.
    if (id.length === 0 && !(await entities.find(caller, home, 'see'))) return { tables: [] };
    const { names, page_token } = await listPage(pageOf(request), async (page) => {
      if (queryFlag(request, 'include_declared', true)) {
        return entities.listNames(caller, home, 'table', { ...LANCE_ONLY, ...page });
      }
      const tables = (await entities.list(caller, home, 'table', { ...LANCE_ONLY, after: page.after })).map(asTable);
      return select(
        context,
        request,
        tables.map((table) => [leafOf(table.name), table]),
        page,
      );
    });
    return { tables: names, page_token };
  });

  app.get('/table', async (request) => {
    const delimiter = delimiterOf(request);
    const root = await entities.resolveInUse(request.caller, namespaceName(context, []), 'see');
    const { names, page_token } = await listPage(pageOf(request), async (page) => {
      const tables = await entities.tablesBelow(request.caller, root, LANCE_ONLY);
      return select(
        context,
        request,
        tables.map((table) => [table.name.path.slice(1).join(delimiter), table]),
        page,
      );
    });
    return { tables: names, page_token };
  });
}
