// The Iceberg table that a Parquet table becomes, as yet without a snapshot.
import { randomUUID } from 'node:crypto';
import { definitionOf as hiveDefinitionOf } from '../../formats/hive/hive-format.js';
import {
  EPOCH_DAYS_PROPERTY,
  MANAGED_PROPERTY,
  NULL_NAME_PROPERTY,
  schemeOf,
  VALUE_ONLY_PROPERTY,
} from '../../formats/hive/scheme.js';
import { newTable } from '../../formats/iceberg/commit.js';
import { definitionOf } from '../../formats/iceberg/definition.js';
import { withoutTrailingSlash } from '../../formats/iceberg/edit.js';
import { NAME_MAPPING } from '../../formats/iceberg/files/name-mapping.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import { PATH_PROPERTIES } from '../../formats/iceberg/properties.js';
import { allFields } from '../../formats/iceberg/schema.js';
import type { ColumnType, Field } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { unsupported } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { type Properties, without } from '../../model/properties.js';
import { whyUnmanaged } from '../../partitions/managed.js';

/** They describe partition directories, or are Hive's counts, which nothing would keep up to date. */
const OUTDATED_PROPERTIES = [
  ...[MANAGED_PROPERTY, VALUE_ONLY_PROPERTY, NULL_NAME_PROPERTY, EPOCH_DAYS_PROPERTY],
  ...['numFiles', 'numRows', 'totalSize', 'rawDataSize', 'numFilesErasureCoded', 'COLUMN_STATS_ACCURATE'],
  ...['format-version', NAME_MAPPING],
];

/** Nothing has kept nulls out of plain files, and Iceberg's readers rely on a required column having none. */
function optional(field: Field): Field {
  return { ...field, type: withNulls(field.type), nullable: true };
}

function withNulls(type: ColumnType): ColumnType {
  if (typeof type === 'string') return type;
  if (type.type === 'struct') return { ...type, fields: type.fields.map(optional) };
  if (type.type === 'list') return { ...type, elementType: withNulls(type.elementType), containsNull: true };
  return type.type === 'map' ? { ...type, valueType: withNulls(type.valueType), valueContainsNull: true } : type;
}

function propertiesOf(table: Table): Properties {
  const { properties, comment } = table;
  const sparkCounts = Object.keys(properties).filter((key) => key.startsWith('spark.sql.statistics.'));
  const owner = hiveDefinitionOf(table)?.owner;
  return {
    ...(owner && { owner }),
    ...without(properties, ...OUTDATED_PROPERTIES, ...sparkCounts),
    ...(comment !== undefined && { comment }),
  };
}

/** Refuses whatever the table's record alone rules out. It asks no storage. */
export function emptyIcebergTable(table: Table): TableMetadata {
  const name = formatName(table.name);
  const { format, layout, properties } = table;
  if (format === 'iceberg') throw unsupported(`${name} is an Iceberg table already`);
  if (format !== 'parquet') throw unsupported(`Only a Parquet table can be converted, and ${name} is ${format}`);
  if (layout.partitioning.length > 0 && whyUnmanaged(table)) {
    throw unsupported(
      `Only registered partitions are converted, and ${name} has ${MANAGED_PROPERTY}=false. Set that to true, and repair its partitions`,
    );
  }
  const path = PATH_PROPERTIES.find((key) => key in properties);
  if (path) throw unsupported(`${name} has the property ${path}. Unset it, and set it again after converting`);

  const { schema } = definitionOf(layout.columns.map(optional), '', {});
  const tooFine = allFields(schema).find(({ type }) => typeof type === 'string' && type.endsWith('_ns'));
  if (tooFine) {
    throw unsupported(
      `The column ${tooFine.path.join('.')} has nanoseconds, and Iceberg's timestamps have microseconds`,
    );
  }
  const fields = schemeOf(layout, properties).keys.map((key) => ({
    name: key.name,
    transform: 'identity',
    'source-id': schema.fields.find((field) => field.name === key.name)?.id ?? 0,
    'field-id': 0,
  }));
  const definition = { schema, 'partition-spec': { 'spec-id': 0, fields }, properties: propertiesOf(table) };
  const metadata = newTable(definition, { now: Date.now(), uuid: randomUUID() });
  return { ...metadata, location: withoutTrailingSlash(table.location) };
}
