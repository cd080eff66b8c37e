// Single values as Iceberg stores them in the bounds of columns and partitions.
import { primitiveType } from '../primitives.js';
import { type Long, toLong } from '../values.js';

/** Text, binary and a UUID are their bytes. A decimal is its unscaled integer, and a date or a time its count. */
export type Bound = boolean | Long | Buffer;

/** A big-endian integer in two's complement. */
export function integerOf(bytes: Buffer): bigint {
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
}

/** The inverse of `integerOf`, in `length` bytes or as few as it takes. */
export function bytesOfInteger(value: bigint, length?: number): Buffer {
  const size = length ?? Math.floor((value < 0n ? -value - 1n : value).toString(2).length / 8) + 1;
  const digits = BigInt.asUintN(size * 8, value).toString(16);
  return Buffer.from(digits.padStart(size * 2, '0'), 'hex');
}

type Encoding = 'boolean' | 'int' | 'long' | 'float' | 'double' | 'decimal' | 'bytes';

/** How the values of a primitive type are stored. */
export function storedAs(type: string): Encoding {
  if (type === 'boolean' || type === 'float' || type === 'double') return type;
  if (type === 'int' || type === 'date') return 'int';
  if (type === 'long' || type.startsWith('time')) return 'long';
  return type.startsWith('decimal') ? 'decimal' : 'bytes';
}

/** The fewest bytes that hold every value of a decimal type. */
export function decimalLength(type: string): number {
  const [precision = 38] = primitiveType(type)?.parameters ?? [];
  return bytesOfInteger(10n ** BigInt(precision) - 1n).length;
}

export function encodeBound(type: string, value: Bound): Buffer {
  if (Buffer.isBuffer(value)) return value;
  const stored = storedAs(type);
  if (stored === 'boolean') return Buffer.of(Number(value));
  if (stored === 'decimal') return bytesOfInteger(BigInt(value));
  const bytes = Buffer.alloc(stored === 'int' || stored === 'float' ? 4 : 8);
  if (stored === 'int') bytes.writeInt32LE(Number(value));
  else if (stored === 'long') bytes.writeBigInt64LE(BigInt(value));
  else if (stored === 'float') bytes.writeFloatLE(Number(value));
  else bytes.writeDoubleLE(Number(value));
  return bytes;
}

/** A bound that was written before its column was widened keeps the narrower length. */
export function decodeBound(type: string, bytes: Buffer): Bound {
  switch (storedAs(type)) {
    case 'boolean':
      return bytes[0] !== 0;
    case 'int':
    case 'long':
      return bytes.length === 4 ? bytes.readInt32LE() : toLong(bytes.readBigInt64LE());
    case 'float':
    case 'double':
      return bytes.length === 4 ? bytes.readFloatLE() : bytes.readDoubleLE();
    case 'decimal':
      return toLong(integerOf(bytes));
    case 'bytes':
      return bytes;
  }
}

/** Orders two values of one type, neither of them NaN. As in Iceberg, -0 comes before 0. */
export function compareBounds(a: Bound, b: Bound): number {
  if (Buffer.isBuffer(a) && Buffer.isBuffer(b)) return a.compare(b);
  if (a < b) return -1;
  return a > b ? 1 : Number(Object.is(b, -0)) - Number(Object.is(a, -0));
}

/** The lowest and the highest; undefined if there are none. */
export function rangeOf(values: readonly Bound[]): { lower: Bound; upper: Bound } | undefined {
  if (values.length === 0) return undefined;
  return {
    lower: values.reduce((a, b) => (compareBounds(a, b) <= 0 ? a : b)),
    upper: values.reduce((a, b) => (compareBounds(a, b) >= 0 ? a : b)),
  };
}
