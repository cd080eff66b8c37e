// Writes Iceberg's Avro files with avsc, which shares no code with the reader under test. The benchmark uses it too.
import { randomBytes } from 'node:crypto';
import { deflateRawSync } from 'node:zlib';
import avro from 'avsc';

export const long = avro.types.LongType.__with({
  fromBuffer: (bytes) => bytes.readBigInt64LE(),
  toBuffer: (value) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value) => typeof value === 'bigint' || Number.isInteger(value),
  compare: (a, b) => Number(a - b),
});
const headerType = avro.Type.forSchema({ type: 'map', values: 'bytes' });
const intType = avro.Type.forSchema('int');
const types = new Map();

export const field = (id, name, type) => ({ name, type, 'field-id': id });
export const optional = (id, name, type) => ({ ...field(id, name, ['null', type]), default: null });
export const record = (name, fields) => ({ type: 'record', name, fields });

const encoded = new WeakMap();

/** A container file as its header and its blocks. */
export function avroParts(schema, rows, { codec = 'deflate', compress, perBlock = 500, header = {} } = {}) {
  const text = JSON.stringify(schema);
  if (!types.has(text)) types.set(text, avro.Type.forSchema(JSON.parse(text), { registry: { long } }));
  // A manifest's row recurs in every later list.
  const encode = (row) => encoded.get(row) ?? encoded.set(row, types.get(text).toBuffer(row)).get(row);
  const entries = Object.entries({ ...header, 'avro.schema': text, 'avro.codec': codec });
  const metadata = headerType.toBuffer(Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value)])));
  const sync = randomBytes(16);
  const parts = [Buffer.concat([Buffer.from('Obj\x01'), metadata, sync])];
  for (let start = 0; start < rows.length; start += perBlock) {
    const some = rows.slice(start, start + perBlock);
    const data = Buffer.concat(some.map(encode));
    const block = compress?.(data) ?? (codec === 'deflate' ? deflateRawSync(data) : data);
    parts.push(Buffer.concat([intType.toBuffer(some.length), intType.toBuffer(block.length), block, sync]));
  }
  return parts;
}

export const avroFile = (schema, rows, options) => Buffer.concat(avroParts(schema, rows, options));

export const listSchema = record('manifest_file', [
  field(500, 'manifest_path', 'string'),
  field(501, 'manifest_length', 'long'),
  field(502, 'partition_spec_id', 'int'),
  field(517, 'content', 'int'),
  field(515, 'sequence_number', 'long'),
  field(516, 'min_sequence_number', 'long'),
  field(503, 'added_snapshot_id', 'long'),
  field(504, 'added_files_count', 'int'),
  field(505, 'existing_files_count', 'int'),
  field(506, 'deleted_files_count', 'int'),
  field(512, 'added_rows_count', 'long'),
  field(513, 'existing_rows_count', 'long'),
  field(514, 'deleted_rows_count', 'long'),
]);

const bounds = record('k126_v127', [field(126, 'key', 'int'), field(127, 'value', 'bytes')]);

export const manifestSchema = (partitionFields) =>
  record('manifest_entry', [
    field(0, 'status', 'int'),
    optional(1, 'snapshot_id', 'long'),
    optional(3, 'sequence_number', 'long'),
    optional(4, 'file_sequence_number', 'long'),
    field(
      2,
      'data_file',
      record('r2', [
        field(134, 'content', 'int'),
        field(100, 'file_path', 'string'),
        field(101, 'file_format', 'string'),
        field(102, 'partition', record('r102', partitionFields)),
        field(103, 'record_count', 'long'),
        field(104, 'file_size_in_bytes', 'long'),
        optional(125, 'lower_bounds', { type: 'array', logicalType: 'map', items: bounds }),
        optional(145, 'content_size_in_bytes', 'long'),
      ]),
    ),
  ]);
