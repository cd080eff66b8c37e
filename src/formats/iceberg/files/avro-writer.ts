import { randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { deflateRaw } from 'node:zlib';
import type { Type } from 'avsc';
import { LRUCache } from 'lru-cache';
import { chunks } from '../../../support/chunks.js';
import type { Long } from '../values.js';
import { MAGIC, SYNC_BYTES } from './avro.js';

/** Other requests are served between two blocks. */
const RECORDS_PER_BLOCK = 250;

export const field = (id: number, name: string, type: unknown): object => ({ name, type, 'field-id': id });
export const optional = (id: number, name: string, type: unknown): object => ({
  ...field(id, name, ['null', type]),
  default: null,
});
export const record = (name: string, fields: readonly object[]): object => ({ type: 'record', name, fields });

const types = new LRUCache<string, Type>({ max: 64 });

async function typeOf(schema: string): Promise<Type> {
  const known = types.get(schema);
  if (known) return known;
  const { default: avro } = await import('avsc');
  // The library's own long is a double, which would round snapshot ids.
  const long = avro.types.LongType.__with({
    fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
    toBuffer(value: Long) {
      const bytes = Buffer.allocUnsafe(8);
      bytes.writeBigInt64LE(BigInt(value));
      return bytes;
    },
    fromJSON: BigInt,
    toJSON: Number,
    isValid: (value: unknown) => typeof value === 'bigint' || Number.isInteger(value),
    compare: (a: bigint, b: bigint) => Number(a - b),
  });
  // The registry is consulted only for a bare `long`, and a timestamp is a long with annotations.
  const bare = JSON.parse(schema, (_key, value) => (value?.type === 'long' && value.logicalType ? 'long' : value));
  const type = avro.Type.forSchema(bare, { registry: { long } });
  types.set(schema, type);
  return type;
}

/** An Avro container file, compressed with deflate, which every reader has. */
export async function encodeAvro<T>(
  schema: object,
  header: Readonly<Record<string, string>>,
  items: readonly T[],
  toRecord: (item: T) => object,
): Promise<Buffer> {
  const text = JSON.stringify(schema);
  const type = await typeOf(text);
  const int = await typeOf('"int"');
  const headerType = await typeOf('{"type":"map","values":"string"}');
  const sync = randomBytes(SYNC_BYTES);
  const values = { ...header, 'avro.schema': text, 'avro.codec': 'deflate' };
  const parts: Buffer[] = [Buffer.from(MAGIC, 'latin1'), headerType.toBuffer(values), sync];
  for (const some of chunks(items, RECORDS_PER_BLOCK)) {
    const block = await promisify(deflateRaw)(Buffer.concat(some.map((item) => type.toBuffer(toRecord(item)))));
    parts.push(int.toBuffer(some.length), int.toBuffer(block.length), block, sync);
  }
  return Buffer.concat(parts);
}
