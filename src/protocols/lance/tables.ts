import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { asTable, type Table } from '../../model/entity.js';
import { invalid, notFound } from '../../model/errors.js';
import { leafOf } from '../../model/names.js';
import { optional } from '../../support/validate.js';
import { queryFlag } from '../request.js';
import { idOf, idSchema, LANCE_ONLY, type LanceContext, readBody, tableName } from './request.js';
import { storageOptionsOf } from './storage-options.js';
import { detailsOf, summaryOf, uriOf } from './table-wire.js';

const flag = optional(z.boolean());
const existsSchema = z.object({ version: optional(z.int().min(0)) });
const describeSchema = existsSchema.extend({
  tag: optional(z.string()),
  branch: optional(z.string()),
  vend_credentials: flag,
  with_table_uri: flag,
  load_detailed_metadata: flag,
  check_declared: flag,
});
const renameSchema = z.object({ new_table_name: z.string(), new_namespace_id: optional(idSchema) });

export function tableRoutes(app: FastifyInstance, context: LanceContext): void {
  const { catalog, format } = context;
  const resolve = (request: FastifyRequest): Promise<Table> =>
    catalog.entities.resolveTable(request.caller, tableName(context, idOf(request)), 'read', LANCE_ONLY);

  // A plain describe, which every open of a table sends, does not touch storage.
  app.post('/table/:id/describe', async (request) => {
    const { version, tag, branch, ...body } = readBody(request, describeSchema);
    const asked = (name: keyof typeof body): boolean => queryFlag(request, name, body[name] ?? false);
    if (tag !== undefined && (version !== undefined || branch !== undefined)) {
      throw invalid('A tag cannot be given together with a version or a branch');
    }
    const table = await resolve(request);
    const basics = {
      ...summaryOf(request.caller, table),
      storage_options: await storageOptionsOf(context, request.caller, table, body.vend_credentials),
      table_uri: asked('with_table_uri') ? uriOf(table) : undefined,
    };
    if (asked('load_detailed_metadata')) {
      const manifest = await format.read(table, { version, tag, branch, signal: request.caller.signal });
      const names = { table: leafOf(table.name), namespace: idOf(request).slice(0, -1) };
      return { ...basics, ...names, ...(manifest && detailsOf(manifest)), is_only_declared: !manifest };
    }
    if (!asked('check_declared')) return basics;
    return { ...basics, is_only_declared: !(await format.isWritten(table, request.caller.signal)) };
  });

  app.post('/table/:id/exists', async (request, reply) => {
    const { version } = readBody(request, existsSchema);
    const table = await resolve(request);
    if (version !== undefined && !(await format.read(table, { version, signal: request.caller.signal }))) {
      throw notFound('version', String(version));
    }
    return reply.send();
  });

  for (const [verb, files] of [
    ['drop', 'auto'],
    ['deregister', 'keep'],
  ] as const) {
    app.post(`/table/:id/${verb}`, async (request) => {
      const id = idOf(request);
      const { entity } = await catalog.drops.drop(request.caller, tableName(context, id), { ...LANCE_ONLY, files });
      return { id, ...summaryOf(request.caller, asTable(entity)) };
    });
  }

  app.post('/table/:id/rename', async (request) => {
    const id = idOf(request);
    const { new_table_name, new_namespace_id = id.slice(0, -1) } = readBody(request, renameSchema);
    const name = tableName(context, [...new_namespace_id, new_table_name]);
    await catalog.tables.alter(request.caller, tableName(context, id), () => ({ name }), LANCE_ONLY);
    return {};
  });
}
