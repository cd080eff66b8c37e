import type { Field, TableLayout } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { invalid, unsupported } from '../../model/errors.js';
import { isTrue, nonBlank, type Properties, without } from '../../model/properties.js';
import type { HiveColumn, HiveStorage, HiveTable } from '../../thrift/structs.js';
import { identityLayout } from '../external.js';
import { CSV_DELIMITER, CSV_ENCODING, CSV_ESCAPE, CSV_HEADER, CSV_NULL } from '../text/csv-options.js';
import { fromHiveColumn, hiveType } from './column-types.js';
import { HIVE, type HiveDefinition } from './hive-format.js';
import { isFileFormat, sameKey } from './scheme.js';
import { isSparkBookkeeping, providerOf, readSparkSchema } from './spark-parameters.js';
import { CLASSES, fromHiveLocation } from './storage.js';

/** What the catalog stores for a Hive table or view. */
export interface HiveRecord extends Pick<Table, 'format' | 'comment' | 'properties' | 'layout' | 'data'> {
  readonly kind: 'table' | 'view';
  readonly location: string | undefined;
}

export const DDL_TIME = 'transient_lastDdlTime';
/** Parameters that are no properties, since the record has a field of that name or they are a client's bookkeeping. */
const RESERVED = new Set(['comment', 'EXTERNAL', 'external', 'location', 'format', DDL_TIME]);

export function isProperty(key: string): boolean {
  return !RESERVED.has(key) && !isSparkBookkeeping(key);
}

export function isView({ tableType }: HiveDefinition): boolean {
  return tableType === 'VIRTUAL_VIEW';
}

/** Hive goes by the parameter, whatever the table's type says. */
export function isExternal({ parameters }: HiveDefinition): boolean {
  return isTrue(parameters?.EXTERNAL);
}

/** The metadata file of an Iceberg table or view, which is registered by that file and not by `fromHiveTable`. */
export function icebergPointerOf({ parameters = {} }: HiveDefinition): string | undefined {
  if (!/^iceberg(-view)?$/i.test(parameters.table_type ?? '')) return undefined;
  const pointer = nonBlank(parameters.metadata_location);
  if (!pointer) throw invalid('An Iceberg table needs the parameter metadata_location');
  return pointer;
}

/** Spark's options, which the serde's parameters hold, match in any letter case. */
function option(sd: HiveStorage | undefined, ...names: string[]): string | undefined {
  return Object.entries(sd?.serdeInfo?.parameters ?? {}).find(([key]) => names.includes(key.toLowerCase()))?.[1];
}

/** Spark reads a table with a provider from the option `path`, and may put a placeholder in the descriptor. */
export function locationOf({ sd, parameters }: HiveDefinition): string | undefined {
  const location = (providerOf(parameters) && nonBlank(option(sd, 'path'))) ?? nonBlank(sd?.location);
  return location && fromHiveLocation(location);
}

function formatOf(table: HiveDefinition): string {
  const { sd, parameters } = table;
  const provider = providerOf(parameters);
  if (isView(table)) return HIVE;
  if (provider) return isFileFormat(provider) || provider === 'delta' ? provider : HIVE;
  return formatOfStorage(sd);
}

/** The format of the files that a descriptor's serde reads. */
export function formatOfStorage(sd: HiveStorage | undefined): string {
  // Hive's plain text has no quotes and its own notation for nulls and lists, so it is none of our formats.
  const known = (['parquet', 'orc', 'csv', 'json'] as const).find(
    (name) => CLASSES[name].serde === sd?.serdeInfo?.serializationLib && CLASSES[name].inputFormat === sd.inputFormat,
  );
  return known ?? HIVE;
}

/** The true columns. Where Hive could not hold them, Spark sends one dummy column, and the truth in its parameters. */
export function layoutOfHive({ sd, partitionKeys = [], parameters = {} }: HiveDefinition): TableLayout {
  const stated = sd?.cols ?? [];
  const isDummy =
    stated.length === 0 || (stated.length === 1 && stated[0]?.name === 'col' && stated[0].type === 'array<string>');
  const spark = readSparkSchema(parameters);
  const inSpark = new Map(spark?.columns.map((column) => [column.name.toLowerCase(), column]));
  const allText = sd?.serdeInfo?.serializationLib === CLASSES.csv.serde;
  // Spark's copy has the letter case and the finer types, but another engine that changes a column leaves it behind.
  const refined = (column: HiveColumn): Field => {
    const own = inSpark.get(column.name.toLowerCase());
    const agrees = own && (sameKey(hiveType(own.type), column.type) || (allText && column.type === 'string'));
    return agrees ? { ...own, ...(column.comment && { comment: column.comment }) } : fromHiveColumn(column);
  };
  const columns = spark && isDummy ? spark.columns : [...stated, ...partitionKeys].map(refined);
  const keys = spark && isDummy && partitionKeys.length === 0 ? spark.keys : partitionKeys.map(({ name }) => name);
  return identityLayout(
    columns,
    keys.map((key) => columns.find(({ name }) => sameKey(name, key))?.name ?? key),
  );
}

/** Tells the other protocols how to read the files. */
function csvProperties({ sd, parameters = {} }: HiveDefinition): Properties {
  const either = (name: string): string | undefined => parameters[name] ?? sd?.serdeInfo?.parameters?.[name];
  const found = providerOf(parameters)
    ? {
        [CSV_HEADER]: String(isTrue(option(sd, 'header'))),
        [CSV_DELIMITER]: option(sd, 'sep', 'delimiter')?.replace(/^\\t$/, '\t'),
        [CSV_ESCAPE]: option(sd, 'escape') ?? '\\',
        [CSV_ENCODING]: option(sd, 'encoding', 'charset')?.toLowerCase(),
        [CSV_NULL]: option(sd, 'nullvalue'),
      }
    : {
        [CSV_HEADER]: String(either('skip.header.line.count') === '1'),
        [CSV_DELIMITER]: either('separatorChar'),
        [CSV_ESCAPE]: either('escapeChar'),
      };
  return Object.fromEntries(Object.entries(found).flatMap(([key, value]) => (value ? [[key, value]] : [])));
}

function refuseUnsupported({ tableName, tableType, parameters = {} }: HiveTable): void {
  if (Object.entries(parameters).some(([key, value]) => sameKey(key, 'transactional') && isTrue(value))) {
    throw unsupported(
      `${tableName} is a transactional Hive table, which is not supported. Use an Iceberg table, or set transactional=false`,
    );
  }
  if (tableType === 'MATERIALIZED_VIEW' || tableType === 'INDEX_TABLE') {
    throw unsupported(`${tableName} has Hive's table type ${tableType}, which is not supported`);
  }
}

/** For any table or view but Iceberg's. `toHiveTable` gives back what was sent. */
export function fromHiveTable(table: HiveTable): HiveRecord {
  refuseUnsupported(table);
  const { tableName, dbName, catName, ...definition } = table;
  const { sd, parameters = {} } = table;
  const format = formatOf(table);
  const properties = Object.fromEntries(Object.entries(parameters).filter(([key]) => isProperty(key)));
  const hive: HiveDefinition = {
    ...definition,
    sd: sd && { ...sd, location: undefined },
    parameters: without(parameters, 'comment', ...Object.keys(properties)),
  };
  return {
    kind: isView(table) ? 'view' : 'table',
    format,
    comment: parameters.comment,
    properties: {
      ...properties,
      ...(format === 'csv' && csvProperties(table)),
      ...(isExternal(table) && { external: 'true' }),
    },
    layout: layoutOfHive(table),
    data: { hive },
    location: isView(table) ? undefined : locationOf(table),
  };
}
