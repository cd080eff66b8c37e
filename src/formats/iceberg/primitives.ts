import type { FormatVersion } from './metadata.js';

interface Primitive {
  readonly since: FormatVersion;
  /** Whether a value is the JSON form of one of this type. */
  readonly accepts: (value: unknown, parameters: readonly number[]) => boolean;
  readonly transforms: readonly string[];
}

const text = (pattern: RegExp) => (value: unknown) => typeof value === 'string' && pattern.test(value);
const integer = (bits: number) => (value: unknown) =>
  (typeof value === 'bigint' || (typeof value === 'number' && Number.isInteger(value))) &&
  BigInt.asIntN(bits, BigInt(value)) === BigInt(value);
const isNumber = (value: unknown): boolean => typeof value === 'bigint' || Number.isFinite(value);
const isHex = text(/^([0-9a-f]{2})*$/i);
const never = (): boolean => false;

const DATE = '([+-]?\\d{4,})-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])';
const TIME = '([01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d(\\.\\d{1,9})?)?';

/** A day that the calendar has, and then `rest`. Java cannot load a table whose default is the 30th of February. */
function dayAnd(rest: string): (value: unknown) => boolean {
  const pattern = new RegExp(`^${DATE}${rest}$`);
  return (value) => {
    const [, year, month, day] = (typeof value === 'string' && pattern.exec(value)) || [];
    // The calendar repeats every 400 years, and `Date` does not reach every year.
    return new Date(Date.UTC(2000 + (Number(year) % 400), Number(month) - 1, Number(day))).getUTCDate() === Number(day);
  };
}

const isTimestamp = dayAnd(`T${TIME}`);
const isInstant = dayAnd(`T${TIME}(Z|\\+00:00)`);

const hashed = ['identity', 'bucket'];
const cut = [...hashed, 'truncate'];
const dated = [...hashed, 'year', 'month', 'day'];
const timed = [...dated, 'hour'];

const primitives = new Map<string, Primitive>(
  Object.entries({
    boolean: { since: 1, accepts: (value) => typeof value === 'boolean', transforms: ['identity'] },
    int: { since: 1, accepts: integer(32), transforms: cut },
    long: { since: 1, accepts: integer(64), transforms: cut },
    float: { since: 1, accepts: isNumber, transforms: ['identity'] },
    double: { since: 1, accepts: isNumber, transforms: ['identity'] },
    decimal: {
      since: 1,
      accepts: (value, [, scale]) =>
        text(new RegExp(`^-?\\d+(${scale ? `\\.\\d{${scale}}` : ''}|[.\\d]*E[+-]?\\d+)$`))(value),
      transforms: cut,
    },
    date: { since: 1, accepts: dayAnd(''), transforms: dated },
    time: { since: 1, accepts: text(new RegExp(`^${TIME}$`)), transforms: hashed },
    timestamp: { since: 1, accepts: isTimestamp, transforms: timed },
    timestamptz: { since: 1, accepts: isInstant, transforms: timed },
    string: { since: 1, accepts: (value) => typeof value === 'string', transforms: cut },
    uuid: { since: 1, accepts: text(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i), transforms: hashed },
    fixed: {
      since: 1,
      accepts: (value, [size]) => isHex(value) && String(value).length / 2 === size,
      transforms: hashed,
    },
    binary: { since: 1, accepts: isHex, transforms: cut },
    timestamp_ns: { since: 3, accepts: isTimestamp, transforms: timed },
    timestamptz_ns: { since: 3, accepts: isInstant, transforms: timed },
    unknown: { since: 3, accepts: never, transforms: ['identity'] },
    variant: { since: 3, accepts: never, transforms: [] },
    geometry: { since: 3, accepts: never, transforms: [] },
    geography: { since: 3, accepts: never, transforms: [] },
  } satisfies Record<string, Primitive>),
);

/** The spelling that Iceberg's Java library writes, which every client reads. */
export function canonicalType(type: string): string {
  const lower = type.trim().toLowerCase();
  if (/^geo(metry|graphy)\s*\(/.test(lower)) return type.trim().replace(/^\w+\s*/, (name) => name.trim().toLowerCase());
  return lower.replace(/\s*([()[\],])\s*/g, '$1').replace(',', ', ');
}

interface PrimitiveType extends Primitive {
  readonly name: string;
  /** A decimal's precision and scale, or the length of a fixed. */
  readonly parameters: readonly number[];
}

const TYPE =
  /^(?:(?!decimal$|fixed$)[a-z_]+|decimal\((\d+), (\d+)\)|fixed\[(\d{1,9})\]|geo(?:metry|graphy)\([^()]*\))$/;
const MAX_PRECISION = 38;

/** Undefined if Iceberg has no such type. */
export function primitiveType(type: string): PrimitiveType | undefined {
  const match = TYPE.exec(type);
  const name = type.split(/[([]/)[0] ?? '';
  const primitive = primitives.get(name);
  if (!match || !primitive || Number(match[1]) > MAX_PRECISION) return undefined;
  return { name, parameters: match.slice(1).filter(Boolean).map(Number), ...primitive };
}
