// From the text in a partition's name to the value that a manifest holds.

import type { PartitionValue } from '../../formats/hive/names.js';
import type { PartitionKey } from '../../formats/hive/scheme.js';
import type { Bound } from '../../formats/iceberg/files/bounds.js';
import { primitiveType } from '../../formats/iceberg/primitives.js';
import { toLong } from '../../formats/iceberg/values.js';
import { unsupported } from '../../model/errors.js';
import { DAY } from '../../support/duration.js';

const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i;
const ZONED = /[ T].*(Z|UTC|[+-]\d\d(:?\d\d)?)$/i;

/** Undefined if digits would be lost. */
function unscaled(text: string, precision: number, scale: number): bigint | undefined {
  const [, sign, whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  const shift = BigInt(scale - fraction.length + Number(exponent));
  const digits = BigInt(whole + fraction);
  if (shift < 0n && digits % 10n ** -shift !== 0n) return undefined;
  const value = shift < 0n ? digits / 10n ** -shift : digits * 10n ** shift;
  if (value >= 10n ** BigInt(precision)) return undefined;
  return sign === '-' ? -value : value;
}

/** `token` is such as `2026-01-31T12:00:00.25`. Undefined if it is finer than microseconds. */
function microseconds(token: string): bigint | undefined {
  const [seconds, fraction = ''] = token.split('.');
  return fraction.length > 6 ? undefined : BigInt(Date.parse(`${seconds}Z`)) * 1000n + BigInt(fraction.padEnd(6, '0'));
}

function parse(type: string, raw: string, token: string): Bound | undefined {
  const { name, parameters: [precision = 0, scale = 0] = [] } = primitiveType(type) ?? {};
  const float = (): number => Number(raw.replace(/inf(inity)?/i, 'Infinity'));
  switch (name) {
    case 'string':
    case 'binary':
      return Buffer.from(raw);
    case 'boolean':
      return token === 'true';
    case 'int':
    case 'long':
      return toLong(BigInt(raw));
    case 'float':
      return Math.fround(float());
    case 'double':
      return float();
    case 'decimal':
      return unscaled(raw, precision, scale);
    case 'date':
      return Date.parse(token) / DAY;
    case 'time':
      return microseconds(`1970-01-01T${token}`);
    case 'timestamp':
    case 'timestamptz':
      return microseconds(token);
    default:
      return undefined;
  }
}

/** `type` is the key's type in Iceberg. */
export function typedValue(key: PartitionKey, type: string, raw: PartitionValue): Bound | null {
  if (raw === null) return null;
  if (type === 'timestamptz' && !ZONED.test(raw)) {
    throw unsupported(`The value '${raw}' of ${key.name} names no time zone, so each engine reads it in its own`);
  }
  const token = key.token(raw);
  const value = token === undefined ? undefined : parse(type, raw, token);
  if (value === undefined) throw unsupported(`The value '${raw}' of ${key.name} cannot be stored exactly as ${type}`);
  return value;
}
