import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { NewTable } from '../../catalog/table-creation.js';
import { toArrowFiles } from '../../formats/lance/arrow-stream.js';
import { DECLARED, LANCE, REGISTERED, VERSION } from '../../formats/lance/format.js';
import { requireLancePackage } from '../../formats/lance/writer.js';
import { isTable } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { containerName } from '../../model/names.js';
import { nonBlank, type Properties, without } from '../../model/properties.js';
import { parseJson } from '../../support/json.js';
import { optional, propertiesSchema, validate } from '../../support/validate.js';
import { queryText } from '../request.js';
import { createModeSchema, idOf, type LanceContext, modeSchema, readBody, tableName } from './request.js';
import { storageOptionsOfNewTable } from './storage-options.js';
import { summaryOf } from './table-wire.js';

const LOCATION_HEADER = 'x-lance-table-location';
const PROPERTIES_HEADER = 'x-lance-table-properties';
const MAX_STREAM_BYTES = 256 * 1024 * 1024;

const declareSchema = z.object({
  location: optional(z.string()),
  properties: optional(propertiesSchema),
  vend_credentials: optional(z.boolean()),
});
const registerSchema = z.object({
  location: z.string(),
  properties: optional(propertiesSchema),
  mode: modeSchema('Create', 'Overwrite'),
});
const whenTaken = { Create: 'fail', ExistOk: 'keep', Overwrite: 'replace' } as const;

/** Node reads a header as Latin-1. Most clients send UTF-8, but Python's sends Latin-1. */
function headerOf(request: FastifyRequest, name: string): string | undefined {
  const value = request.headers[name];
  if (typeof value !== 'string') return undefined;
  const decoded = Buffer.from(value, 'latin1').toString();
  return decoded.includes('\uFFFD') ? value : decoded;
}

function parseProperties(text: string | undefined, what: string): Properties {
  if (text === undefined || text.trim() === '') return {};
  return validate(propertiesSchema.nullable(), parseJson(text, `The ${what}`), what) ?? {};
}

/** What the request says wins over what its headers say. */
function newTableOf(
  context: LanceContext,
  request: FastifyRequest,
  given: { readonly location?: string; readonly properties?: Properties },
): NewTable & { readonly properties: Properties } {
  const name = tableName(context, idOf(request));
  const inHeader = parseProperties(headerOf(request, PROPERTIES_HEADER), `header ${PROPERTIES_HEADER}`);
  const properties = { ...inHeader, ...given.properties };
  const format = nonBlank(properties.format) ?? LANCE;
  if (format.trim().toLowerCase() !== LANCE) throw invalid(`This API makes Lance tables, not ${format} tables`);
  return {
    name,
    format: LANCE,
    location: nonBlank(given.location) ?? nonBlank(headerOf(request, LOCATION_HEADER)) ?? nonBlank(properties.location),
    properties: without(properties, 'format', 'location', DECLARED, REGISTERED, VERSION),
  };
}

export function declareRoutes(app: FastifyInstance, context: LanceContext): void {
  const { tables } = context.catalog;

  for (const verb of ['declare', 'create-empty']) {
    app.post(`/table/:id/${verb}`, async (request) => {
      const body = readBody(request, declareSchema);
      const draft = newTableOf(context, request, body);
      const table = await tables.create(request.caller, {
        ...draft,
        properties: { ...draft.properties, [DECLARED]: 'true' },
      });
      const storage_options = await storageOptionsOfNewTable(context, request, table, body.vend_credentials);
      return { ...summaryOf(request.caller, table), storage_options };
    });
  }

  app.post('/table/:id/register', async (request) => {
    const body = readBody(request, registerSchema);
    const draft = newTableOf(context, request, body);
    const table = await tables.create(request.caller, {
      ...draft,
      properties: { ...draft.properties, [REGISTERED]: 'true' },
      existingData: true,
      ifExists: whenTaken[body.mode],
      replacedFiles: 'keep',
    });
    return summaryOf(request.caller, table);
  });
}

/** Needs a scope in which the body is left as bytes. */
export function createRoute(app: FastifyInstance, context: LanceContext): void {
  const { catalog, format } = context;

  app.post('/table/:id/create', { bodyLimit: MAX_STREAM_BYTES, config: { upload: true } }, async (request) => {
    const { caller } = request;
    const mode = validate(createModeSchema, queryText(request, 'mode'), 'mode');
    const properties = parseProperties(queryText(request, 'properties'), 'query parameter properties');
    const draft = { ...newTableOf(context, request, { properties }), ifExists: whenTaken[mode] };

    // If a dataset is to be written, what would stop that is found before a location is asked for.
    await catalog.entities.resolve(caller, containerName(draft.name.path.slice(0, -1)), 'write');
    const present = await catalog.entities.find(caller, draft.name, 'write');
    const willWrite = !present || (mode === 'Overwrite' && isTable(present) && present.format === LANCE);
    const readRows = (): Buffer[] => {
      requireLancePackage();
      return toArrowFiles(Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0));
    };
    const files = willWrite ? readRows() : undefined;

    const blank = { properties: draft.properties, layout: { columns: [], partitioning: [] }, data: {} };
    const table = await catalog.tables.create(caller, draft, {
      write: (place) => format.write({ ...blank, ...place }, { files: files ?? readRows() }, caller.signal),
    });
    const version = (await format.read(table, { signal: caller.signal }).catch(() => undefined))?.version;
    const storage_options = await storageOptionsOfNewTable(context, request, table);
    return { ...summaryOf(caller, table), version, storage_options };
  });
}
