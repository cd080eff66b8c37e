import { z } from 'zod';
import type { Long } from '../values.js';
import type { AvroCursor } from './avro-cursor.js';

type AvroScalar = null | boolean | Long | string | Buffer;
/** A wanted field that is a record gives its own fields' values, in order, and an array gives its items. */
export type AvroValue = AvroScalar | readonly AvroValue[];
export type AvroRow = Record<string, AvroValue | undefined>;
/** The name to give each wanted field, by Iceberg field id. Writers agree on ids, but not on names. */
export type Projection = Readonly<Record<number, string>>;

type Read = (cursor: AvroCursor, row: AvroRow) => AvroValue;

const complexType = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('record'),
    name: z.string(),
    fields: z.array(z.object({ type: z.unknown(), 'field-id': z.number().optional() })),
  }),
  z.object({ type: z.literal('fixed'), name: z.string(), size: z.int() }),
  z.object({ type: z.literal('enum'), name: z.string() }),
  z.object({ type: z.literal('array'), items: z.unknown() }),
  z.object({ type: z.literal('map'), values: z.unknown() }),
]);
const annotatedType = z.object({ type: z.string() });

function skipping(skip: (cursor: AvroCursor, row: AvroRow) => unknown): Read {
  return (cursor, row) => {
    skip(cursor, row);
    return null;
  };
}

const skipLong: Read = (cursor) => {
  cursor.skipLong();
  return null;
};
const skipBytes: Read = (cursor) => {
  cursor.skip(cursor.int());
  return null;
};

const primitives = new Map<string, { read: Read; skip?: Read }>([
  ['null', { read: () => null }],
  ['boolean', { read: (cursor) => cursor.byte() !== 0 }],
  ['int', { read: (cursor) => cursor.long(), skip: skipLong }],
  ['long', { read: (cursor) => cursor.long(), skip: skipLong }],
  ['float', { read: (cursor) => cursor.fixed(4).readFloatLE() }],
  ['double', { read: (cursor) => cursor.fixed(8).readDoubleLE() }],
  ['bytes', { read: (cursor) => Buffer.from(cursor.bytes()), skip: skipBytes }],
  ['string', { read: (cursor) => cursor.string(), skip: skipBytes }],
]);

const unqualified = (name: string): string => name.slice(name.lastIndexOf('.') + 1);

/**
 * Turns a writer's schema into a function that reads one record. It decodes the wanted fields and steps over the
 * rest, such as the column bounds that make up most of a manifest. Avro's own maps are always stepped over.
 */
export function compileSchema(schema: unknown, projection: Projection): (cursor: AvroCursor) => AvroRow {
  const named = new Map<string, unknown>();

  function compile(type: unknown, wanted: boolean): Read {
    if (typeof type === 'string') return compileName(type, wanted);
    if (Array.isArray(type)) return compileUnion(type.map((branch) => compile(branch, wanted)));
    const parsed = complexType.safeParse(type);
    if (!parsed.success) return compileName(annotatedType.safeParse(type).data?.type ?? 'unknown', wanted);
    const read = compileComplex(parsed.data, wanted);
    // Only now, so that a type which contains itself is refused.
    if ('name' in parsed.data) named.set(unqualified(parsed.data.name), type);
    return read;
  }

  function compileName(name: string, wanted: boolean): Read {
    const primitive = primitives.get(name);
    if (primitive) return wanted ? primitive.read : (primitive.skip ?? primitive.read);
    if (!named.has(unqualified(name))) throw new TypeError(`its schema has the unknown or malformed type '${name}'`);
    return compile(named.get(unqualified(name)), wanted);
  }

  function compileComplex(type: z.infer<typeof complexType>, wanted: boolean): Read {
    switch (type.type) {
      case 'fixed':
        return (cursor) => Buffer.from(cursor.fixed(type.size));
      case 'enum':
        return (cursor) => cursor.int();
      case 'array': {
        const item = compile(type.items, wanted);
        if (!wanted) return skipping((cursor, row) => cursor.each(() => item(cursor, row)));
        return (cursor, row) => {
          const items: AvroValue[] = [];
          cursor.each(() => items.push(item(cursor, row)));
          return items;
        };
      }
      case 'map': {
        const value = compile(type.values, false);
        return skipping((cursor, row) =>
          cursor.each(() => {
            skipBytes(cursor, row);
            value(cursor, row);
          }),
        );
      }
      case 'record': {
        const fields = type.fields.map((field) =>
          wanted ? compile(field.type, true) : compileField(field.type, projection[field['field-id'] ?? -1]),
        );
        if (wanted) return (cursor, row) => fields.map((field) => field(cursor, row));
        return skipping((cursor, row) => {
          for (const field of fields) field(cursor, row);
        });
      }
    }
  }

  function compileField(type: unknown, name: string | undefined): Read {
    const read = compile(type, name !== undefined);
    if (name === undefined) return read;
    return (cursor, row) => {
      row[name] = read(cursor, row);
      return null;
    };
  }

  const read = compile(schema, false);
  return (cursor) => {
    const row: AvroRow = {};
    read(cursor, row);
    return row;
  };
}

function compileUnion(branches: readonly Read[]): Read {
  return (cursor, row) => {
    const branch = branches[cursor.int()];
    if (!branch) throw new RangeError('a value does not fit its schema');
    return branch(cursor, row);
  };
}
