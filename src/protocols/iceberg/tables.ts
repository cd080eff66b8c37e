import { z } from 'zod';
import type { TableDefinition } from '../../formats/iceberg/commit.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import { parseTableMetadata } from '../../formats/iceberg/parse.js';
import { tableRequirementShape } from '../../formats/iceberg/requirements.js';
import { stringifyTableMetadata } from '../../formats/iceberg/serialize.js';
import { sortOrderShape, specShape } from '../../formats/iceberg/shapes.js';
import { tableUpdateShape, updateList } from '../../formats/iceberg/updates.js';
import type { LoadedTable } from '../../iceberg/iceberg.js';
import type { MetadataFile } from '../../iceberg/metadata-store.js';
import { invalid } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import { optional, orElse } from '../../support/validate.js';
import { loadCredentials, stagedAccess, tableAccess } from './access.js';
import type { Call, Endpoint } from './endpoint.js';
import { queryValue } from './paths.js';
import { createShape, identifierShape, registerShape, relationEndpoints } from './relations.js';
import { commitReply, etagOf, loadReply, onlyReferenced } from './replies.js';
import { signRequest } from './signing.js';

const createTableShape = createShape.extend({
  'partition-spec': optional(specShape),
  'write-order': optional(sortOrderShape),
  'stage-create': optional(z.boolean()),
});
const registerTableShape = registerShape.extend({ overwrite: optional(z.boolean()) });
const commitShape = z.object({
  requirements: orElse(z.array(tableRequirementShape), []),
  updates: updateList(tableUpdateShape),
});
const transactionShape = z.object({ 'table-changes': z.array(commitShape.extend({ identifier: identifierShape })) });
const reportShape = z.object({
  'report-type': z
    .string()
    .toLowerCase()
    .pipe(z.enum(['scan-report', 'commit-report'])),
});

/** A change whose resent request is answered with the table as it is by then. */
function change(call: Call, name: Name, run: () => Promise<LoadedTable>): Promise<LoadedTable> {
  return call.once({ run, replay: () => call.api.iceberg.tables.load(call.caller, name) });
}

async function stage(
  call: Call,
  name: Name,
  definition: TableDefinition,
  location: string | undefined,
): Promise<Buffer> {
  const metadata = await call.once({
    run: () => call.api.iceberg.stage(call.caller, name, definition, location),
    save: stringifyTableMetadata,
    replay: (saved) => parseTableMetadata(saved ?? ''),
  });
  const text = Buffer.from(stringifyTableMetadata(metadata));
  return loadReply(call, { metadata, text }, await stagedAccess(call, name, metadata));
}

async function create(call: Call): Promise<Buffer> {
  const body = call.body(createTableShape);
  const name = call.relation('table', body.name);
  const { location, found } = await call.api.iceberg.namespaceLocations.requested(call.caller, name, body.location);
  if (body['stage-create']) return stage(call, name, body, location);
  const table = await change(call, name, () => call.api.iceberg.create(call.caller, name, body, location, found));
  return loadReply(call, table, await tableAccess(call, table));
}

async function register(call: Call): Promise<Buffer> {
  const { name: leaf, 'metadata-location': file, overwrite } = call.body(registerTableShape);
  const name = call.relation('table', leaf);
  const table = await change(call, name, () => call.api.iceberg.register(call.caller, name, file, overwrite));
  return loadReply(call, table, await tableAccess(call, table));
}

function isCurrent(call: Call, etag: string): boolean {
  const known = call.request.headers['if-none-match'];
  return known?.split(',').some((each) => ['*', etag].includes(each.trim().replace(/^W\//, ''))) ?? false;
}

async function load(call: Call): Promise<unknown> {
  const mode = queryValue(call.request, 'snapshots')?.toLowerCase() || 'all';
  if (mode !== 'all' && mode !== 'refs') throw invalid(`snapshots must be all or refs, not '${mode}'`);
  const table = await call.api.iceberg.tables.load(call.caller, call.relation('table'));
  const shown = mode === 'refs' ? { ...table, ...onlyReferenced(table) } : table;
  const access = await tableAccess(call, table);
  // A 304 would leave the client with the credentials that it has, which may have expired, or with no way to sign.
  const isDelegated = access['storage-credentials'] || access['remote-signing-config'];
  if (isDelegated || !isCurrent(call, etagOf(shown))) return loadReply(call, shown, access);
  call.reply.code(304).header('etag', etagOf(shown));
  return undefined;
}

async function commit(call: Call): Promise<Buffer> {
  const body = call.body(commitShape);
  const name = call.relation('table');
  return commitReply(call, await change(call, name, () => call.api.iceberg.commit(call.caller, name, body)));
}

async function commitTransaction(call: Call): Promise<void> {
  const changes = call.body(transactionShape)['table-changes'].map(({ identifier, ...rest }) => ({
    ...rest,
    name: call.relation('table', identifier.name, identifier.namespace),
  }));
  await call.onceQuietly(() => call.api.iceberg.commitAll(call.caller, changes));
}

async function unregister(call: Call): Promise<Buffer> {
  const { iceberg } = call.api;
  const file = await call.once<MetadataFile<TableMetadata>>({
    run: () => iceberg.unregister(call.caller, call.relation('table')),
    save: ({ metadataLocation }) => metadataLocation,
    replay: (saved) => iceberg.tables.store.readForeign(saved ?? ''),
  });
  return commitReply(call, file);
}

async function reportMetrics(call: Call): Promise<void> {
  const report = call.body(reportShape);
  await call.api.iceberg.tables.resolve(call.caller, call.relation('table'), 'read');
  call.api.countReport(report['report-type']);
}

const ALL = '/namespaces/{namespace}/tables';
const ONE = `${ALL}/{table}`;

export const tableEndpoints: readonly Endpoint[] = [
  ...relationEndpoints('table'),
  { method: 'POST', path: ALL, handle: create },
  { method: 'POST', path: '/namespaces/{namespace}/register', handle: register },
  { method: 'GET', path: ONE, handle: load },
  { method: 'POST', path: ONE, handle: commit },
  { method: 'GET', path: `${ONE}/credentials`, handle: loadCredentials },
  { method: 'POST', path: `${ONE}/sign`, handle: signRequest },
  { method: 'POST', path: `${ONE}/unregister`, handle: unregister },
  { method: 'POST', path: `${ONE}/metrics`, handle: reportMetrics },
  { method: 'POST', path: '/transactions/commit', handle: commitTransaction },
];
