import type { ColumnType } from '../../model/columns.js';
import { DAY } from '../../support/duration.js';

/** How the values of a partition key compare. A type without an order of its own compares as text. */
export type ValueKind = 'number' | 'date' | 'timestamp' | 'time' | 'boolean' | 'text';

export interface ValueType {
  readonly kind: ValueKind;
  /** Text that sorts as the value does, and is equal for equal values. Undefined if the value is not of this type. */
  token(raw: string): string | undefined;
}

const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i;
const DATE = /^(\d{4})-(\d\d?)-(\d\d?)$/;
const TIME = /^(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?$/;
const TIMESTAMP = /^([\d-]+)(?:[ T]([\d:.]+) ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?$/i;
const INTEGER_BITS: Readonly<Record<string, number>> = { byte: 8, short: 16, integer: 32, long: 64 };

/** Exact for any number of digits: a sign class, the position of the point, then the significant digits. */
export function numberToken(raw: string): string | undefined {
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(raw) ?? [];
  const all = whole + fraction;
  if (all === '' || all.length > 400) return undefined;
  const first = all.search(/[1-9]/);
  if (first < 0) return 'O';
  const point = whole.length - first + Number(exponent);
  if (Math.abs(point) > 499) return undefined;
  const magnitude = String(point + 500).padStart(3, '0') + all.slice(first).replace(/0+$/, '');
  // Negative numbers sort in reverse, and the mark at the end puts -1.5 before -1.
  return sign === '-' ? `N${magnitude.replace(/\d/g, (digit) => String(9 - Number(digit)))}~` : `P${magnitude}`;
}

/** As in Spark, NaN equals itself and is greater than every other number. */
export function floatToken(raw: string): string | undefined {
  if (/^[+-]?inf(inity)?$/i.test(raw)) return raw.startsWith('-') ? 'M' : 'Q';
  return /^nan$/i.test(raw) ? 'R' : numberToken(raw);
}

function integerType(bits: number, unsigned: boolean): ValueType {
  const fits = (value: bigint): boolean => (unsigned ? BigInt.asUintN : BigInt.asIntN)(bits, value) === value;
  return {
    kind: 'number',
    token: (raw) => (/^[+-]?\d+$/.test(raw) && fits(BigInt(raw)) ? numberToken(raw) : undefined),
  };
}

function dateToken(raw: string): string | undefined {
  const [, year, month = '', day = ''] = DATE.exec(raw) ?? [];
  if (year === undefined) return undefined;
  const text = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  // Date rolls 30 February over into March.
  return new Date(text).getUTCDate() === Number(day) ? text : undefined;
}

/** Paimon writes a date as days since 1970, unless `partition.legacy-name` is false. */
export function isEpochDay(raw: string): boolean {
  return /^-?\d{1,7}$/.test(raw);
}

function epochDayToken(raw: string): string | undefined {
  return dateToken(new Date(Number(raw) * DAY).toISOString().slice(0, 10));
}

function timeToken(raw: string): string | undefined {
  const [, hour, minute = '', second = '00', fraction = ''] = TIME.exec(raw) ?? [];
  if (hour === undefined || Number(hour) > 23 || minute > '59' || second > '59') return undefined;
  return `${hour.padStart(2, '0')}:${minute}:${second}${`.${fraction}`.replace(/\.?0*$/, '')}`;
}

/** In UTC when the value has an offset, and as written when it has none. */
function timestampToken(raw: string): string | undefined {
  const [, day = '', clock = '00:00', sign, hours = '0', minutes = '0'] = TIMESTAMP.exec(raw) ?? [];
  const [date, time] = [dateToken(day), timeToken(clock)];
  if (date === undefined || time === undefined) return undefined;
  if (sign === undefined) return `${date}T${time}`;
  const offset = Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  const utc = new Date(Date.parse(`${date}T${time.slice(0, 8)}Z`) - offset).toISOString();
  return /^\d/.test(utc) ? utc.slice(0, 19) + time.slice(8) : undefined;
}

/**
 * Keeps a token free of NUL, which PostgreSQL refuses, of the two characters that separate tokens, and of anything
 * that JavaScript (UTF-16) and the databases (UTF-8) would sort differently.
 */
export function textToken(raw: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the range starts just above the separators
  return raw.replace(/[^\u0004-\ud7fe]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 4 ? `\u0003${code}` : `\ud7ff${code.toString(16).padStart(6, '0')}`;
  });
}

export function valueTypeOf(type: ColumnType): ValueType {
  const [name = '', ...rest] = typeof type === 'string' ? type.split(/[ (]/) : [];
  if (Object.hasOwn(INTEGER_BITS, name)) return integerType(INTEGER_BITS[name] ?? 64, rest.includes('unsigned'));
  switch (name) {
    case 'decimal':
      return { kind: 'number', token: numberToken };
    case 'float':
    case 'double':
      return { kind: 'number', token: floatToken };
    case 'date':
      return { kind: 'date', token: (raw) => (isEpochDay(raw) ? epochDayToken(raw) : dateToken(raw)) };
    case 'timestamp':
    case 'timestamp_tz':
      return { kind: 'timestamp', token: timestampToken };
    case 'time':
      return { kind: 'time', token: timeToken };
    case 'boolean':
      return { kind: 'boolean', token: (raw) => (/^(true|false)$/i.test(raw) ? raw.toLowerCase() : undefined) };
    default:
      return { kind: 'text', token: textToken };
  }
}
