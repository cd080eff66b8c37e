import { isUtf8 } from 'node:buffer';
import { invalid } from '../model/errors.js';
import { Scanner } from './scanner.js';
import { type StructShape, type Type, WIRE } from './types.js';

const NO_LIMITS = { bytes: Number.POSITIVE_INFINITY, values: Number.POSITIVE_INFINITY };

class Reader {
  readonly #bytes: Buffer;
  #at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.#at = at;
  }

  /** `field` names the value in errors. */
  value(type: Type, field: string): unknown {
    const bytes = this.#bytes;
    switch (type.kind) {
      case 'bool':
        return bytes.readInt8(this.#take(1)) !== 0;
      case 'byte':
        return bytes.readInt8(this.#take(1));
      case 'i16':
        return bytes.readInt16BE(this.#take(2));
      case 'i32':
        return this.#int();
      case 'i64':
        return bytes.readBigInt64BE(this.#take(8));
      case 'double':
        return bytes.readDoubleBE(this.#take(8));
      case 'binary':
        return Buffer.from(bytes.subarray(this.#take(this.#int()), this.#at));
      case 'string':
        return this.#string(field);
      case 'list': {
        const items: unknown[] = [];
        for (let left = this.#count(field, type.element); left > 0; left--) items.push(this.value(type.element, field));
        return items;
      }
      case 'record':
      case 'pairs': {
        const entries: [unknown, unknown][] = [];
        for (let left = this.#count(field, type.key, type.element); left > 0; left--) {
          entries.push([this.value(type.key, field), this.value(type.element, field)]);
        }
        return type.kind === 'pairs' ? entries : Object.fromEntries(entries);
      }
      case 'struct':
        return this.#struct(type, field);
    }
  }

  /** Moves on, and returns where it was. */
  #take(size: number): number {
    this.#at += size;
    return this.#at - size;
  }

  #int(): number {
    return this.#bytes.readInt32BE(this.#take(4));
  }

  #string(field: string): string {
    const start = this.#take(this.#int());
    const text = this.#bytes.toString('utf8', start, this.#at);
    if (text.includes('\ufffd') && !isUtf8(this.#bytes.subarray(start, this.#at))) {
      throw invalid(`The field ${field} is not valid UTF-8`);
    }
    return text;
  }

  #count(field: string, ...types: Type[]): number {
    const start = this.#take(types.length);
    const count = this.#int();
    if (count > 0 && types.some(({ wire }, i) => this.#bytes[start + i] !== wire)) {
      throw invalid(`The field ${field} holds values of the wrong type`);
    }
    return count;
  }

  /** As in every Thrift library, a field of another type than expected is skipped like an unknown one. */
  #struct({ fields, byId }: StructShape, within: string): object {
    const values: Record<string, unknown> = {};
    for (;;) {
      const wire = this.#bytes.readUInt8(this.#take(1));
      if (wire === WIRE.stop) break;
      const field = byId.get(this.#bytes.readInt16BE(this.#take(2)));
      if (field?.type.wire === wire) values[field.name] = this.value(field.type, field.name);
      else this.#at = new Scanner(NO_LIMITS, this.#at, wire).end(this.#bytes) ?? this.#bytes.length;
    }
    const missing = fields.find(({ name, required }) => required && values[name] === undefined);
    if (missing) throw invalid(`The field ${missing.name} is missing from ${within}`);
    return values;
  }
}

/** Reads a value that a `Scanner` has found whole, or that `encode` wrote. `what` names it in errors. */
export function decode<T>(type: Type<T>, bytes: Buffer, what: string, at = 0): T {
  return new Reader(bytes, at).value(type, what) as T;
}
