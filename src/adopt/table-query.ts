import { isFileFormat, schemeOf } from '../formats/hive/scheme.js';
import type { Table } from '../model/entity.js';
import { hasType, invalid } from '../model/errors.js';
import { normalizeLocation } from '../model/location.js';
import { findColumns } from './columns.js';
import { tableQuery } from './duckdb.js';
import { type FileColumns, named } from './file-columns.js';
import { readFolder, type Source } from './folder.js';
import { inspectPlainFiles } from './plain-files.js';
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

/** The query that adopting gives, for a table that is in the catalog and its files as they are now. */
export async function duckdbQueryOf(source: Source, table: Table): Promise<string | undefined> {
  const { name, format, layout, properties } = table;
  const root = normalizeLocation(table.location);
  // The folder of an Iceberg table does not say which metadata is current.
  if (format === 'iceberg' || format === 'orc') return undefined;
  if (!isFileFormat(format)) return tableQuery(format, root);
  const keys = schemeOf(layout, properties).keys.map(({ name, type }) => ({ name, type }));
  const target = { name, root, format, keys, columns: layout.columns, properties };
  try {
    return (await inspectPlainFiles(source, target, await readFolder(source, root), columnsOfTable)).duckdb;
  } catch (error) {
    // As `not-found`, a missing folder would pass for a missing table.
    if (!hasType(error, 'not-found', 'invalid')) throw error;
    throw invalid(`The files do not match the table, so there is no query: ${error.message}`);
  }
}
