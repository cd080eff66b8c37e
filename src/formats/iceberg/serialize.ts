import { LosslessNumber, stringify } from 'lossless-json';
import { currentSchema, defaultSpec, MAIN_BRANCH, type Schema, type TableMetadata } from './metadata.js';
import { NO_UUID } from './parse.js';
import { remembered } from './values.js';
import type { ViewMetadata } from './view.js';

/** Java cannot load a table whose float or double default is written as an integer, as JavaScript writes 1.0. */
function withDecimalPoint(this: unknown, key: string, value: unknown): unknown {
  if (key !== 'initial-default' && key !== 'write-default') return value;
  const type: unknown = Reflect.get(Object(this), 'type');
  if ((type !== 'float' && type !== 'double') || !/^-?\d+$/.test(String(value))) return value;
  return new LosslessNumber(`${Object.is(value, -0) ? '-0' : value}.0`);
}

/** Text that was built by appending stays a tree of its pieces, which is large to keep and slow to copy. */
function flat(text = ''): string {
  return Buffer.from(text).toString();
}

// A commit keeps nearly all snapshots, schemas and log entries as they are, so each is written out once.
export const schemaText = remembered<Schema>((schema) => flat(stringify(schema, withDecimalPoint)));
const itemText = remembered<object>((item) => flat(stringify(item)));

function listText<T>(items: readonly T[], write: (item: T) => string): string {
  return `[${items.map(write).join(',')}]`;
}

/** One JSON object of `values`, and of `texts`, which are JSON already. */
function objectText(values: object, texts: Readonly<Record<string, string | undefined>>): string {
  const rest = Object.entries(texts).map(([key, text]) => (text === undefined ? '' : `,"${key}":${text}`));
  return `${stringify(values)?.slice(0, -1)}${rest.join('')}}`;
}

/** The text of a metadata file, with the fields that its format version has. */
export function stringifyTableMetadata(table: TableMetadata): string {
  const { schemas, snapshots, 'snapshot-log': snapshotLog, 'metadata-log': metadataLog, ...rest } = table;
  const version = table['format-version'];
  const values = {
    ...rest,
    'table-uuid': table['table-uuid'] === NO_UUID ? undefined : table['table-uuid'],
    'last-sequence-number': version > 1 ? table['last-sequence-number'] : undefined,
    'next-row-id': version > 2 ? table['next-row-id'] : undefined,
    'encryption-keys': table['encryption-keys'].length > 0 ? table['encryption-keys'] : undefined,
    'partition-spec': version === 1 ? defaultSpec(table).fields : undefined,
    'current-snapshot-id': table.refs[MAIN_BRANCH]?.['snapshot-id'] ?? (version > 2 ? null : -1),
  };
  return objectText(values, {
    schema: version === 1 ? schemaText(currentSchema(table)) : undefined,
    schemas: listText(schemas, schemaText),
    snapshots: listText(snapshots, itemText),
    'snapshot-log': listText(snapshotLog, itemText),
    'metadata-log': listText(metadataLog, itemText),
  });
}

export function stringifyViewMetadata({ schemas, ...rest }: ViewMetadata): string {
  return objectText(rest, { schemas: listText(schemas, schemaText) });
}
