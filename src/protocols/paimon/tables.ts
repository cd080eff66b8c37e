import { z } from 'zod';
import { withoutSecrets } from '../../access/storage-secrets.js';
import { checkLayout } from '../../catalog/layout-rules.js';
import type { NewTable } from '../../catalog/table-creation.js';
import { identityLayout } from '../../formats/external.js';
import { PAIMON_NULL_NAME } from '../../formats/hive/names.js';
import {
  EPOCH_DAYS_PROPERTY,
  FILE_FORMATS,
  isFileFormat,
  isManaged,
  MANAGED_PROPERTY,
  NULL_NAME_PROPERTY,
  schemeOf,
} from '../../formats/hive/scheme.js';
import type { Entity, Table } from '../../model/entity.js';
import { invalid, unsupported } from '../../model/errors.js';
import { withOwnScheme, withoutFileScheme } from '../../model/location.js';
import { leafOf, type Name } from '../../model/names.js';
import { isTrue, nonBlank, without } from '../../model/properties.js';
import { optional, orElse, propertiesSchema } from '../../support/validate.js';
import { joinLevels } from '../levels.js';
import { columnFromWire, fieldsToWire, wireFieldSchema } from './data-types.js';

export const FORMAT_TABLE = 'format-table';
/** Shows an external or adopted table as internal, which lets Paimon clients delete its partition directories. */
const OPT_IN_PROPERTY = 'paimon.managed-partitions';
/** Options that stand for fields of the table's record, and so are never stored as properties. */
export const FIXED_OPTIONS = ['type', 'file.format', 'path', 'format', 'location'];

export const schemaSchema = z.object({
  fields: z.array(wireFieldSchema).min(1),
  partitionKeys: orElse(z.array(z.string()), []),
  primaryKeys: orElse(z.array(z.string()), []),
  options: orElse(propertiesSchema, {}),
  comment: optional(z.string()),
});

export function newTable(name: Name, schema: z.output<typeof schemaSchema>): NewTable {
  const { fields, partitionKeys, primaryKeys, options, comment } = schema;
  const type = options.type ?? 'table';
  if (type.toLowerCase() !== FORMAT_TABLE) {
    const what = type === 'table' ? 'A native Paimon table' : `A Paimon table of the type '${type}'`;
    throw unsupported(`${what} is not supported. Create a format table, with the option 'type' = '${FORMAT_TABLE}'`);
  }
  if (primaryKeys.length > 0 || options['primary-key']) throw invalid('A format table cannot have a primary key');
  const format = (options['file.format'] ?? 'parquet').trim().toLowerCase();
  if (!isFileFormat(format))
    throw invalid(`The file.format must be one of ${FILE_FORMATS.join(', ')}, not '${format}'`);
  const location = nonBlank(options.path);
  const layout = identityLayout(fields.map(columnFromWire), partitionKeys);
  checkLayout(layout);
  const properties = {
    // Where Paimon's defaults differ from the catalog's, the table keeps Paimon's, which its writers assume.
    [MANAGED_PROPERTY]: 'false',
    [NULL_NAME_PROPERTY]: PAIMON_NULL_NAME,
    [EPOCH_DAYS_PROPERTY]: 'true',
    ...without(options, ...FIXED_OPTIONS),
    ...(location === undefined ? {} : { external: 'true' }),
  };
  return { name, format, comment, layout, properties, location };
}

export function auditToWire({ audit: { createdBy, createdAt, modifiedBy, modifiedAt } }: Entity): object {
  return {
    owner: createdBy,
    createdAt,
    createdBy,
    updatedAt: modifiedAt ?? createdAt,
    updatedBy: modifiedBy ?? createdBy,
  };
}

/** Paimon's own S3 support answers to `s3` alone, and no client wants a trailing slash. */
export function pathOf(location: string): string {
  return withOwnScheme(withoutFileScheme(location)).replace(/(?<=.)\/+$/, '');
}

/**
 * Paimon's Java client refuses an external table with managed partitions, and deletes directories on DROP PARTITION
 * for an internal one. So a table whose files are not the catalog's to delete is external and unmanaged there.
 */
export function tableToWire(table: Table, owned: boolean): object {
  const { id, name, format, layout, properties, comment } = table;
  const scheme = schemeOf(layout, properties);
  const isExternal = (isTrue(properties.external) || !owned) && !isTrue(properties[OPT_IN_PROPERTY]);
  const ownReader = properties['format-table.implementation']?.toLowerCase() === 'engine';
  const managed = !isExternal && !ownReader && scheme.keys.length > 0 && isManaged(properties);
  return {
    id: String(id),
    database: joinLevels(name.path.slice(2, -1)),
    name: leafOf(name),
    path: pathOf(table.location),
    isExternal,
    schemaId: table.version,
    schema: {
      fields: fieldsToWire(layout.columns),
      partitionKeys: scheme.keys.map((key) => key.name),
      primaryKeys: [],
      options: {
        ...without(withoutSecrets(properties), 'path', 'external'),
        type: FORMAT_TABLE,
        'file.format': format,
        [MANAGED_PROPERTY]: String(managed),
        [NULL_NAME_PROPERTY]: scheme.nullName,
        [EPOCH_DAYS_PROPERTY]: String(scheme.epochDays),
      },
      comment,
    },
    ...auditToWire(table),
  };
}
