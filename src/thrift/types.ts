// Descriptions of Thrift values. The codec reads and writes by them, and their TypeScript types follow from them.

/** The numbers by which the binary protocol tells types apart. */
export const WIRE = {
  stop: 0,
  bool: 2,
  byte: 3,
  double: 4,
  i16: 6,
  i32: 8,
  i64: 10,
  string: 11,
  struct: 12,
  map: 13,
  set: 14,
  list: 15,
} as const;

export interface StructField {
  readonly id: number;
  readonly name: string;
  readonly type: Type;
  readonly required: boolean;
}

export interface StructShape {
  readonly kind: 'struct';
  readonly fields: readonly StructField[];
  readonly byId: ReadonlyMap<number, StructField>;
}

type Shape =
  | { readonly kind: 'bool' | 'byte' | 'double' | 'i16' | 'i32' | 'i64' | 'string' | 'binary' }
  | { readonly kind: 'list'; readonly element: Type }
  | { readonly kind: 'record' | 'pairs'; readonly key: Type; readonly element: Type }
  | StructShape;

/** `value` is never set. It only carries the TypeScript type. */
export type Type<T = unknown> = Shape & { readonly wire: number; readonly value?: T };
export type ValueOf<T extends Type> = Exclude<T['value'], undefined>;

/** A value that is in its wire form already, so that it can be cached, or built a page at a time. */
export class Encoded<T> {
  declare readonly value?: T;
  readonly chunks: readonly Buffer[];

  constructor(chunks: readonly Buffer[]) {
    this.chunks = chunks;
  }
}

/** What may be written as a `T`: any part of it may be `Encoded`. */
export type Writable<T> =
  Encoded<T> | (T extends Buffer ? T : T extends object ? { readonly [K in keyof T]: Writable<T[K]> } : T);

export const bool: Type<boolean> = { kind: 'bool', wire: WIRE.bool };
export const byte: Type<number> = { kind: 'byte', wire: WIRE.byte };
export const double: Type<number> = { kind: 'double', wire: WIRE.double };
export const i16: Type<number> = { kind: 'i16', wire: WIRE.i16 };
/** Enumerations travel as this too. */
export const i32: Type<number> = { kind: 'i32', wire: WIRE.i32 };
export const i64: Type<bigint> = { kind: 'i64', wire: WIRE.i64 };
export const string: Type<string> = { kind: 'string', wire: WIRE.string };
export const binary: Type<Buffer> = { kind: 'binary', wire: WIRE.string };

export function list<T>(element: Type<T>): Type<readonly T[]> {
  return { kind: 'list', wire: WIRE.list, element };
}

export function set<T>(element: Type<T>): Type<readonly T[]> {
  return { kind: 'list', wire: WIRE.set, element };
}

/** A map whose keys are strings. */
export function record<T>(element: Type<T>): Type<Readonly<Record<string, T>>> {
  return { kind: 'record', wire: WIRE.map, key: string, element };
}

/** A map with any other keys. */
export function pairs<K, T>(key: Type<K>, element: Type<T>): Type<readonly (readonly [K, T])[]> {
  return { kind: 'pairs', wire: WIRE.map, key, element };
}

/** A field's number and type. A message that lacks a field is refused, unless it is marked `'?'`. */
export type Fields = Readonly<Record<string, readonly [number, Type] | readonly [number, Type, '?']>>;

export type StructOf<F extends Fields> = {
  readonly [K in keyof F as F[K]['length'] extends 2 ? K : never]: ValueOf<F[K][1]>;
} & { readonly [K in keyof F as F[K]['length'] extends 2 ? never : K]?: ValueOf<F[K][1]> };

/** Fields that are not listed are skipped when read. */
export function struct<const F extends Fields>(given: F): Type<StructOf<F>> {
  const fields = Object.entries(given).map(([name, [id, type, optional]]) => ({ id, name, type, required: !optional }));
  return { kind: 'struct', wire: WIRE.struct, fields, byId: new Map(fields.map((field) => [field.id, field])) };
}
