import { z } from 'zod';
import { invalid } from '../../model/errors.js';
import { parseJson } from '../../support/json.js';
import { optional, propertiesSchema, validate } from '../../support/validate.js';
import { STORED_FILE_LIMITS } from './limits.js';
import { FIRST_PARTITION_FIELD_ID, MAIN_BRANCH, type TableMetadata, toFormatVersion } from './metadata.js';
import {
  encryptedKeyShape,
  partitionFieldsShape,
  partitionStatisticsShape,
  refShape,
  schemaShape,
  snapshotShape,
  sortOrderShape,
  specShape,
  statisticsShape,
} from './shapes.js';
import { highest, int, long, timestamp, uuid } from './values.js';

const fileShape = z.object({
  'format-version': int,
  'table-uuid': optional(uuid),
  location: z.string().min(1),
  'last-sequence-number': optional(long),
  'last-updated-ms': timestamp,
  'last-column-id': int,
  schema: optional(schemaShape),
  'current-schema-id': optional(int),
  schemas: optional(z.array(schemaShape)),
  'partition-spec': optional(partitionFieldsShape),
  'default-spec-id': optional(int),
  'partition-specs': optional(z.array(specShape)),
  'last-partition-id': optional(int),
  'default-sort-order-id': optional(int),
  'sort-orders': optional(z.array(sortOrderShape)),
  properties: optional(propertiesSchema),
  'current-snapshot-id': optional(long),
  'next-row-id': optional(long),
  'encryption-keys': optional(z.array(encryptedKeyShape)),
  refs: optional(z.record(z.string(), refShape)),
  snapshots: optional(z.array(snapshotShape)),
  statistics: optional(z.array(statisticsShape)),
  'partition-statistics': optional(z.array(partitionStatisticsShape)),
  'snapshot-log': optional(z.array(z.object({ 'timestamp-ms': timestamp, 'snapshot-id': long }))),
  'metadata-log': optional(z.array(z.object({ 'timestamp-ms': timestamp, 'metadata-file': z.string() }))),
});

type MetadataFile = z.output<typeof fileShape>;

/** The first format version that requires each field. */
const requiredSince = {
  'table-uuid': 2,
  'last-sequence-number': 2,
  schemas: 2,
  'current-schema-id': 2,
  'partition-specs': 2,
  'default-spec-id': 2,
  'last-partition-id': 2,
  'sort-orders': 2,
  'default-sort-order-id': 2,
  'next-row-id': 3,
} as const;

/** Stands in where a version 1 file has no UUID. The next commit assigns one. */
export const NO_UUID = '00000000-0000-0000-0000-000000000000';

function refsOf(file: MetadataFile, what: string): TableMetadata['refs'] {
  const current = file['current-snapshot-id'] === -1 ? undefined : file['current-snapshot-id'];
  const main = file.refs?.[MAIN_BRANCH];
  if (main && main['snapshot-id'] !== current) {
    throw invalid(
      `Invalid ${what}: current-snapshot-id is ${current ?? 'unset'}, but main is at ${main['snapshot-id']}`,
    );
  }
  if (main || current === undefined) return file.refs ?? {};
  return { ...file.refs, [MAIN_BRANCH]: { 'snapshot-id': current, type: 'branch' } };
}

/** Reads the text of a metadata file of any format version. `checkTable` says whether its parts agree. */
export function parseTableMetadata(text: string, what = 'table metadata', limits = STORED_FILE_LIMITS): TableMetadata {
  const file = validate(fileShape, parseJson(text, `The ${what}`, limits), what);
  const version = toFormatVersion(file['format-version']);
  for (const [field, since] of Object.entries(requiredSince)) {
    if (version >= since && file[field as keyof typeof requiredSince] === undefined) {
      throw invalid(`Invalid ${what}: ${field} is missing, and format version ${version} requires it`);
    }
  }
  const schemas = file.schemas ?? (file.schema && [file.schema]);
  const specs =
    file['partition-specs'] ?? (file['partition-spec'] && [{ 'spec-id': 0, fields: file['partition-spec'] }]);
  if (!schemas || !specs) throw invalid(`Invalid ${what}: ${schemas ? 'partition-spec' : 'schema'} is missing`);
  const partitionIds = specs.flatMap((spec) => spec.fields.map((field) => field['field-id']));
  return {
    'format-version': version,
    'table-uuid': file['table-uuid'] ?? NO_UUID,
    location: file.location,
    'last-sequence-number': file['last-sequence-number'] ?? 0,
    'last-updated-ms': file['last-updated-ms'],
    'last-column-id': file['last-column-id'],
    'current-schema-id': file['current-schema-id'] ?? file.schema?.['schema-id'] ?? 0,
    schemas,
    'default-spec-id': file['default-spec-id'] ?? 0,
    'partition-specs': specs,
    'last-partition-id': file['last-partition-id'] ?? highest(partitionIds, FIRST_PARTITION_FIELD_ID - 1),
    'default-sort-order-id': file['default-sort-order-id'] ?? 0,
    'sort-orders': file['sort-orders'] ?? [{ 'order-id': 0, fields: [] }],
    properties: file.properties ?? {},
    'next-row-id': file['next-row-id'] ?? 0,
    'encryption-keys': file['encryption-keys'] ?? [],
    refs: refsOf(file, what),
    snapshots: file.snapshots ?? [],
    statistics: file.statistics ?? [],
    'partition-statistics': file['partition-statistics'] ?? [],
    'snapshot-log': file['snapshot-log'] ?? [],
    'metadata-log': file['metadata-log'] ?? [],
  };
}
