import { LosslessNumber, stringify } from 'lossless-json';
import { invalid } from '../../model/errors.js';
import { countJsonValues } from '../../support/json.js';
import { NEW_FILE_LIMITS } from './limits.js';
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

/** A piece of a file, and how many values it adds to the file's count. */
interface Part {
  readonly text: string;
  readonly values: number;
}

const WHAT = 'The new metadata file';

function pastLimit(limit: string): Error {
  return invalid(`${WHAT} would have more than ${limit}. Expire old snapshots, or remove unused schemas or versions`);
}

/** An item lies two levels deep in its file, which counts towards the limit on nesting. */
function toItem(text: string): Part {
  return { text, values: countJsonValues(`[[${text}]]`, WHAT) - 2 };
}

// A commit keeps nearly all snapshots, schemas and log entries as they are, so each is written out and counted once.
const schemaPart = remembered<Schema, Part>((schema) => toItem(flat(stringify(schema, withDecimalPoint))));
const itemPart = remembered<object, Part>((item) => toItem(flat(stringify(item))));

export function schemaText(schema: Schema): string {
  return schemaPart(schema).text;
}

function listPart<T>(items: readonly T[], write: (item: T) => Part): Part {
  if (items.length > NEW_FILE_LIMITS.width) throw pastLimit(`${NEW_FILE_LIMITS.width} items in a list`);
  let values = Math.max(items.length, 1);
  const texts = items.map((item) => {
    const part = write(item);
    values += part.values;
    return part.text;
  });
  return { text: `[${texts.join(',')}]`, values };
}

/** One JSON object of `fields` and `parts`. A file that could not be read back is refused. */
function fileText(fields: object, parts: Readonly<Record<string, Part | undefined>>): string {
  const start = stringify(fields) ?? '{}';
  let values = countJsonValues(start, WHAT);
  let text = start.slice(0, -1);
  for (const [key, part] of Object.entries(parts)) {
    if (!part) continue;
    values += part.values + 1;
    text += `,"${key}":${part.text}`;
  }
  text += '}';
  const { bytes } = NEW_FILE_LIMITS;
  if (values > NEW_FILE_LIMITS.values) throw pastLimit(`${NEW_FILE_LIMITS.values} values`);
  // A character takes at most three bytes, so nearly every file can do without the exact count.
  if (text.length * 3 > bytes && Buffer.byteLength(text) > bytes) throw pastLimit(`${bytes / 2 ** 20} MiB`);
  return text;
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
  return fileText(values, {
    schema: version === 1 ? schemaPart(currentSchema(table)) : undefined,
    schemas: listPart(schemas, schemaPart),
    snapshots: listPart(snapshots, itemPart),
    'snapshot-log': listPart(snapshotLog, itemPart),
    'metadata-log': listPart(metadataLog, itemPart),
  });
}

export function stringifyViewMetadata({ schemas, ...rest }: ViewMetadata): string {
  return fileText(rest, { schemas: listPart(schemas, schemaPart) });
}
