import { isFileFormat, schemeOf } from '../formats/hive/scheme.js';
import type { Table } from '../model/entity.js';
import { hasType, invalid } from '../model/errors.js';
import { joinLocation, normalizeLocation } from '../model/location.js';
import { findColumns } from './columns.js';
import { tableQuery, unionOf, withKeyValues } from './duckdb.js';
import { type FileColumns, named } from './file-columns.js';
import { readFolder, type Source } from './folder.js';
import type { Apart } from './partitions-apart.js';
import { type Finding, inspectPlainFiles } from './plain-files.js';
import type { Shape, Target } from './shape.js';

/** CSV files that name their columns may differ in order and number. The types are the catalog's either way. */
async function columnsOfTable(source: Source, target: Target, shape: Shape): Promise<FileColumns> {
  if (shape.format === 'csv') {
    const found = await findColumns(source, { ...target, columns: undefined }, shape).catch((error: unknown) => {
      if (!hasType(error, 'invalid')) throw error;
    });
    const fields = found?.fields.flatMap(({ name }) => named(target.columns, name) ?? []) ?? [];
    if (found && fields.length === found.fields.length) return { ...found, fields };
  }
  return findColumns(source, target, shape);
}

async function inspect(source: Source, target: Target): Promise<Finding> {
  return inspectPlainFiles(source, target, await readFolder(source, target.root), columnsOfTable);
}

/** The query of one folder, or none if it holds no data. DuckDB refuses a pattern that matches nothing. */
async function queriesOf(source: Source, target: Target): Promise<string[]> {
  if (!(await source.storage.directoryExists(target.root, { signal: source.signal }))) return [];
  const { duckdb, isEmpty } = await inspect(source, target);
  return duckdb === undefined || isEmpty ? [] : [duckdb];
}

/** Reads the table's own folder without the directories of `apart`, and then each of those partitions by itself. */
async function unionQuery(source: Source, target: Target, { partitions, excluded }: Apart): Promise<string> {
  const hidden = new Set(excluded.map((directory) => joinLocation(target.root, directory)));
  const queries = await queriesOf({ ...source, hidden }, { ...target, excluded });
  const keys = (target.keys ?? []).map(({ name, type = 'string' }) => ({ name, type }));
  const columns = target.columns?.filter(({ name }) => !named(keys, name));
  for (const { name, location, format, values } of partitions) {
    // How else a text partition differs from its table is known only to Hive's readers.
    if (format !== undefined && format !== 'parquet' && format !== 'json') {
      throw invalid(`the partition ${name} has a format of its own, ${format}, which the query cannot read`);
    }
    const own = { ...target, root: normalizeLocation(location), format: format ?? target.format, keys: [], columns };
    for (const query of await queriesOf(source, own)) queries.push(withKeyValues(query, keys, values));
  }
  if (queries.length === 0) throw invalid('none of its partitions holds a data file');
  return unionOf(queries);
}

/** The query that adopting gives, for a table that is in the catalog and its files as they are now. */
export async function duckdbQueryOf(source: Source, table: Table, apart: Apart): Promise<string | undefined> {
  const { name, format, layout, properties } = table;
  const root = normalizeLocation(table.location);
  // The folder of an Iceberg table does not say which metadata is current.
  if (format === 'iceberg' || format === 'orc') return undefined;
  if (!isFileFormat(format)) return tableQuery(format, root);
  const keys = schemeOf(layout, properties).keys.map(({ name, type }) => ({ name, type }));
  const target = { name, root, format, keys, columns: layout.columns, properties };
  try {
    return apart.partitions.length > 0
      ? await unionQuery(source, target, apart)
      : (await inspect(source, target)).duckdb;
  } catch (error) {
    // As `not-found`, a missing folder would pass for a missing table.
    if (!hasType(error, 'not-found', 'invalid')) throw error;
    throw invalid(`The files do not match the table, so there is no query: ${error.message}`);
  }
}
