import { readDeltaTable } from '../formats/delta/log.js';
import { identityLayout } from '../formats/external.js';
import { readHudiTable } from '../formats/hudi/table-config.js';
import { layoutOf as icebergLayout } from '../formats/iceberg/layout.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { columnOf } from '../formats/lance/columns.js';
import { readDataset } from '../formats/lance/dataset.js';
import type { TableLayout } from '../model/columns.js';
import { invalid, type LakewardenError } from '../model/errors.js';
import { joinLocation } from '../model/location.js';
import type { Name } from '../model/names.js';
import { findColumns } from './columns.js';
import { addCommand, listed } from './commands.js';
import { tableQuery } from './duckdb.js';
import { type Folder, isIcebergMetadata, type Source } from './folder.js';
import { type Finding, layoutOf } from './plain-files.js';
import { sampleTree } from './sample.js';
import type { Target } from './shape.js';

const MAX_CANDIDATES = 10;

function finding(format: string, location: string, layout: TableLayout): Finding {
  return { format, layout, properties: {}, skipped: [], warnings: [], duckdb: tableQuery(format, location) };
}

export async function inspectDelta({ storage, signal }: Source, { root }: Target): Promise<Finding> {
  const { columns, partitionColumns, description } = await readDeltaTable(storage, root, { signal });
  return { ...finding('delta', root, identityLayout(columns, partitionColumns)), comment: description };
}

export async function inspectLance({ storage, signal }: Source, { root }: Target): Promise<Finding> {
  const dataset = await readDataset(storage, root, { signal });
  if (!dataset) throw invalid(`${root} holds no version of a Lance dataset`);
  const layout = identityLayout(dataset.fields.map(columnOf), []);
  return { ...finding('lance', root, layout), properties: { 'lance.register': 'true' } };
}

/** The partition keys come from the table's configuration, and the columns from its Parquet base files. */
export async function inspectHudi(source: Source, target: Target, top: Folder): Promise<Finding> {
  const { root } = target;
  const table = await readHudiTable(source.storage, root, { signal: source.signal });
  if (!table) throw invalid(`${root} has a .hoodie folder, but no hoodie.properties in it`);
  const keys = table.partitionFields.map((name) => ({ name }));
  const files = (await sampleTree(source, root, top)).files.filter(({ kind }) => kind === 'parquet');
  const shape = { format: 'parquet' as const, keys, valueOnly: false, files, strays: [] };
  const { fields, warnings } = await findColumns(source, target, shape);
  const typed = keys.map(({ name }) => fields.find((field) => field.name === name) ?? { name, type: 'string' });
  return { ...finding('hudi', root, layoutOf(fields, typed)), warnings };
}

export function describeIceberg(file: string, metadata: TableMetadata): Finding {
  return { ...finding('iceberg', file, icebergLayout(metadata)), properties: metadata.properties };
}

/** Only the table's catalog knows which file is current: the newest may be that of a commit which failed. */
export async function icebergCandidates(
  { storage, signal }: Source,
  name: Name,
  folder: string,
): Promise<LakewardenError> {
  const versionOf = (file: string): number => Number(/^v?(\d+)[.-]/.exec(file)?.[1] ?? -1);
  const files = (await storage.list(folder, { signal }))
    .flatMap((entry) => (entry.kind === 'file' && isIcebergMetadata(entry.name) ? entry.name : []))
    .sort((a, b) => versionOf(b) - versionOf(a) || (a < b ? 1 : -1));
  const lines = await Promise.all(
    files.slice(0, MAX_CANDIDATES).map(async (file) => {
      const location = joinLocation(folder, file);
      const modifiedAt = (await storage.stat(location, { signal }))?.modifiedAt;
      return addCommand(name, location) + (modifiedAt ? `  # written ${new Date(modifiedAt).toISOString()}` : '');
    }),
  );
  const older = files.length > lines.length ? [`# and ${files.length - lines.length} older files`] : [];
  return invalid(
    `${folder} holds an Iceberg table's metadata, and only the catalog that last wrote it knows which file is ` +
      `current. Add that one:${listed([...lines, ...older])}`,
  );
}
