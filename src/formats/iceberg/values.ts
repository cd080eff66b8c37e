import { z } from 'zod';

/**
 * A 64-bit integer as `parseJson` gives it: a number within ±2^53, and a bigint beyond. Each value has one form, so
 * `===`, `<`, `Set` and `Map` are exact. Pass the result of any arithmetic, and any other bigint, through `toLong`.
 */
export type Long = number | bigint;

export function toLong(value: bigint): Long {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : value;
}

export function larger(a: Long, b: Long): Long {
  if (a > b) return a;
  return b;
}

function isLong(value: unknown): boolean {
  return typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value);
}

export const long = z.custom<Long>(isLong, {
  error: ({ input }) => (input === undefined ? 'a 64-bit integer is missing' : 'expected a 64-bit integer'),
});

export const int = z.int32();

/** Milliseconds since 1970. */
export const timestamp = z.int();

export const uuid = z.guid();

/** The highest of some ids, or `floor` if none is higher. */
export function highest(ids: readonly number[], floor: number): number {
  return ids.reduce((most, id) => Math.max(most, id), floor);
}

/** A record's own entry, so that a name such as `constructor` is like any other. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Works out the text of each immutable value once. */
export function remembered<T extends object, Text = string>(write: (value: T) => Text): (value: T) => Text {
  const texts = new WeakMap<T, Text>();
  return (value) => {
    let text = texts.get(value);
    if (text === undefined) {
      text = write(value);
      texts.set(value, text);
    }
    return text;
  };
}
