import { LosslessNumber, stringify } from 'lossless-json';
import { invalid } from '../../model/errors.js';
import { countJsonValues } from '../../support/json.js';
import { NEW_FILE_LIMITS } from './limits.js';
import { type ItemText, type ListText, rememberList, writeList } from './list-text.js';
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

const WHAT = 'The new metadata file';

function pastLimit(limit: string): Error {
  return invalid(`${WHAT} would have more than ${limit}. Expire old snapshots, or remove unused schemas or versions`);
}

/** An item lies two levels deep in its file, which counts towards the limit on nesting. */
function toItem(text: string): ItemText {
  return { text, values: countJsonValues(`[[${text}]]`, WHAT) - 2 };
}

const writeSchema = remembered<Schema, ItemText>((schema) => toItem(flat(stringify(schema, withDecimalPoint))));
const writeItem = (item: object): ItemText => toItem(stringify(item) ?? '');

export function schemaText(schema: Schema): string {
  return writeSchema(schema).text;
}

interface List extends ListText {
  readonly items: readonly object[];
}

function list<T extends object>(
  items: readonly T[],
  earlier: readonly T[] | undefined,
  write: (item: T) => ItemText,
): List {
  if (items.length > NEW_FILE_LIMITS.width) throw pastLimit(`${NEW_FILE_LIMITS.width} items in a list`);
  return { items, ...writeList(items, earlier, write) };
}

const LIST_END = Buffer.from(']');
const FILE_END = Buffer.from('}');

/** One JSON object of `fields`, `schema` and `lists`. A file that could not be read back is refused. */
function encodeFile(fields: object, schema: ItemText | undefined, lists: Readonly<Record<string, List>>): Buffer {
  const start = stringify(fields) ?? '{}';
  let values = countJsonValues(start, WHAT) + (schema ? schema.values + 1 : 0);
  const head = Buffer.from(start.slice(0, -1) + (schema ? `,"schema":${schema.text}` : ''));
  const pieces: Buffer[] = [head];
  let size = head.length;
  const places = Object.entries(lists).map(([key, each]) => {
    const opening = Buffer.from(`,"${key}":[`);
    const from = size + opening.length;
    const to = each.pieces.reduce((end, piece) => end + piece.length, from);
    pieces.push(opening);
    for (const piece of each.pieces) pieces.push(piece);
    pieces.push(LIST_END);
    size = to + LIST_END.length;
    values += Math.max(each.items.length, 1) + (each.valuesBefore.at(-1) ?? 0) + 1;
    return { each, from, to };
  });
  const { bytes } = NEW_FILE_LIMITS;
  if (values > NEW_FILE_LIMITS.values) throw pastLimit(`${NEW_FILE_LIMITS.values} values`);
  if (size + FILE_END.length > bytes) throw pastLimit(`${bytes / 2 ** 20} MiB`);
  const file = Buffer.concat([...pieces, FILE_END]);
  for (const { each, from, to } of places) rememberList(each.items, each, file.subarray(from, to));
  return file;
}

/** A metadata file, with the fields that its format version has. What it shares with `base` is not worked out again. */
export function encodeTableMetadata(table: TableMetadata, base: TableMetadata = table): Buffer {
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
  return encodeFile(values, version === 1 ? writeSchema(currentSchema(table)) : undefined, {
    schemas: list(schemas, base.schemas, writeSchema),
    snapshots: list(snapshots, base.snapshots, writeItem),
    'snapshot-log': list(snapshotLog, base['snapshot-log'], writeItem),
    'metadata-log': list(metadataLog, base['metadata-log'], writeItem),
  });
}

export function encodeViewMetadata({ schemas, ...rest }: ViewMetadata, base?: ViewMetadata): Buffer {
  return encodeFile(rest, undefined, { schemas: list(schemas, base?.schemas, writeSchema) });
}

export function stringifyTableMetadata(table: TableMetadata): string {
  return encodeTableMetadata(table).toString();
}
