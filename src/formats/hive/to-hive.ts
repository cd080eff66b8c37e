import { isDeepStrictEqual } from 'node:util';
import type { Field, TableLayout } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { leafOf } from '../../model/names.js';
import { isTrue, type Properties } from '../../model/properties.js';
import type { HiveTable } from '../../thrift/structs.js';
import { ICEBERG, pointerOf } from '../iceberg/kinds.js';
import { toHiveColumn } from './column-types.js';
import { DDL_TIME, isExternal, isProperty, isView, layoutOfHive } from './from-hive.js';
import { definitionOf, HIVE, type HiveDefinition, sharedLocationOf } from './hive-format.js';
import { readerOf } from './readers.js';
import { FILE_FORMATS, isFileFormat, isManaged, MANAGED_PROPERTY, schemeOf } from './scheme.js';
import { isSparkSchema, providerOf, providerParameters, schemaParameters } from './spark-parameters.js';
import { CLASSES, EMPTY_STORAGE, storageOf, toHiveLocation } from './storage.js';

/** The formats that Hive clients see. */
export const HIVE_FORMATS: readonly string[] = [...FILE_FORMATS, HIVE, ICEBERG, 'delta', 'hudi'];

/** Hive keeps the partition keys apart from the other columns. */
function splitColumns(layout: TableLayout): { columns: Field[]; keys: Field[] } {
  const names = schemeOf(layout, {}).keys.map(({ name }) => name);
  return {
    columns: layout.columns.filter(({ name }) => !names.includes(name)),
    keys: names.flatMap((key) => layout.columns.find(({ name }) => name === key) ?? []),
  };
}

function describeFiles(table: Table): HiveDefinition {
  const { format, layout, properties } = table;
  const { columns, keys } = splitColumns(layout);
  const reader = isFileFormat(format) ? readerOf(table, format) : { classes: CLASSES.hudi, options: {} };
  // Hive's CSV serde gives text only.
  const typed = reader.classes === CLASSES.csv ? columns.map((column) => ({ ...column, type: 'string' })) : columns;
  // Spark takes a path for a pattern, so for the folder `a[1]` it would read the rows of `a1`.
  const literal = /[{}[\]*?\\]/.test(table.location) && { __globPaths__: 'false' };
  return {
    sd: { ...storageOf(reader.classes, { ...reader.options, ...literal, path: '' }), cols: typed.map(toHiveColumn) },
    partitionKeys: keys.map(toHiveColumn),
    parameters: {
      ...reader.parameters,
      ...providerParameters(format, isFileFormat(format) && keys.length > 0 && isManaged(properties)),
      ...schemaParameters(columns, keys),
    },
  };
}

/** Engines take all else from the table's own metadata, so the columns here are only for show. */
function describeByMetadata(table: Table): HiveDefinition {
  const cols = table.layout.columns.map(toHiveColumn);
  if (table.format === 'delta') {
    const parameters = { ...providerParameters('delta', true), ...schemaParameters([], []) };
    return { sd: { ...storageOf(CLASSES.sparkOnly, { path: '' }), cols }, parameters };
  }
  const view = table.name.kind === 'view';
  const table_type = view ? 'ICEBERG-VIEW' : 'ICEBERG';
  return {
    sd: { ...storageOf(CLASSES.iceberg), cols },
    parameters: { table_type, metadata_location: pointerOf(table).metadataLocation },
    ...(view && { tableType: 'VIRTUAL_VIEW' }),
  };
}

/** As the client sent it, but for columns that have since been changed through another protocol. */
function describeAsSent(table: Table, sent: HiveDefinition): HiveDefinition {
  const { columns, partitioning } = table.layout;
  if (table.format === 'delta' || isDeepStrictEqual(layoutOfHive(sent), { columns, partitioning })) return sent;
  const split = splitColumns(table.layout);
  const kept = Object.entries(sent.parameters ?? {}).filter(([key]) => !isSparkSchema(key));
  return {
    ...sent,
    sd: { ...sent.sd, cols: split.columns.map(toHiveColumn) },
    partitionKeys: split.keys.map(toHiveColumn),
    parameters: {
      ...Object.fromEntries(kept),
      ...(providerOf(sent.parameters) && schemaParameters(split.columns, split.keys)),
    },
  };
}

/** `MANAGED_TABLE`, `EXTERNAL_TABLE` or `VIRTUAL_VIEW`. */
export function tableTypeOf(table: Table): string {
  if (table.name.kind === 'view') return 'VIRTUAL_VIEW';
  const sent = definitionOf(table);
  const external = sent ? isExternal(sent) : table.format === ICEBERG || isTrue(table.properties.external);
  return external ? 'EXTERNAL_TABLE' : 'MANAGED_TABLE';
}

function shownProperties(properties: Properties): Properties {
  const shown = ([key, value]: [string, string]): boolean =>
    isProperty(key) && !(key === MANAGED_PROPERTY && isTrue(value));
  return Object.fromEntries(Object.entries(properties).filter(shown));
}

const seconds = (time: number): number => Math.floor(time / 1000);

/** Throws `unsupported` for a table that engines would misread. `dbName` is its database, as Hive clients name it. */
export function toHiveTable(table: Table, dbName: string): HiveTable {
  const { audit, comment, format } = table;
  const sent = definitionOf(table);
  const byMetadata = format === ICEBERG || format === 'delta';
  const definition = sent ? describeAsSent(table, sent) : byMetadata ? describeByMetadata(table) : describeFiles(table);
  const tableType = tableTypeOf(table);
  const location =
    sent && isView(sent) ? undefined : toHiveLocation(sharedLocationOf(table)?.location ?? table.location);
  const { cols = [], serdeInfo, ...sd } = definition.sd ?? {};
  const options = Object.entries(serdeInfo?.parameters ?? {}).map(([key, value]) => [
    key,
    key.toLowerCase() === 'path' ? (location ?? value) : value,
  ]);
  return {
    owner: audit.createdBy,
    lastAccessTime: 0,
    retention: 0,
    rewriteEnabled: false,
    ...definition,
    tableName: leafOf(table.name).toLowerCase(),
    dbName,
    tableType,
    createTime: seconds(audit.createdAt),
    sd: {
      ...EMPTY_STORAGE,
      ...sd,
      location,
      cols: cols.map((column) => ({ ...column, name: column.name.toLowerCase() })),
      serdeInfo: { ...serdeInfo, parameters: Object.fromEntries(options) },
    },
    partitionKeys: definition.partitionKeys?.map((key) => ({ ...key, name: key.name.toLowerCase() })) ?? [],
    parameters: {
      [DDL_TIME]: String(seconds(audit.modifiedAt ?? audit.createdAt)),
      ...shownProperties(table.properties),
      ...definition.parameters,
      ...(comment !== undefined && { comment }),
      ...(tableType === 'EXTERNAL_TABLE' && { EXTERNAL: 'TRUE' }),
    },
  };
}
