import { readDeltaTable } from '../formats/delta/log.js';
import { identityLayout } from '../formats/external.js';
import { readHudiTable } from '../formats/hudi/table-config.js';
import { readHudiColumns } from '../formats/hudi/timeline.js';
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
import { GIVE_COLUMNS, named } from './file-columns.js';
import { type Folder, icebergMetadataFiles, type Source } from './folder.js';
import { type Finding, layoutOf } from './plain-files.js';
import { sampleTree } from './sample.js';
import type { Shape, Target } from './shape.js';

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

async function baseFileColumns(source: Source, target: Target, top: Folder, keys: Shape['keys']) {
  const files = (await sampleTree(source, target.root, top)).files.filter(({ kind }) => kind === 'parquet');
  if (files.length === 0) {
    throw invalid(
      `The Hudi table ${target.root} has no schema in its commits or in hoodie.properties, and no Parquet base file. ${GIVE_COLUMNS}`,
    );
  }
  return findColumns(source, target, { format: 'parquet', keys, valueOnly: false, files, strays: [] });
}

/** Base files keep the columns that they were written with, so they are asked only if the table's metadata has none. */
export async function inspectHudi(source: Source, target: Target, top: Folder): Promise<Finding> {
  const { storage, signal } = source;
  const { root } = target;
  const table = await readHudiTable(storage, root, { signal });
  if (!table) throw invalid(`${root} has a .hoodie folder, but no hoodie.properties in it`);
  const keys = table.partitionFields.map((name) => ({ name }));
  const known = target.columns ?? (await readHudiColumns(storage, root, table, { signal }));
  const { fields, warnings } = known
    ? { fields: known, warnings: [] }
    : await baseFileColumns(source, target, top, keys);
  const typed = keys.map(({ name }) => named(fields, name) ?? { name, type: 'string' });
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
  const files = await icebergMetadataFiles({ storage, signal }, folder);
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
