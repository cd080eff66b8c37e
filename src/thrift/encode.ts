import { VERSION } from './scanner.js';
import { Encoded, type StructShape, type Type, WIRE, type Writable } from './types.js';

const FIRST_CHUNK = 1024;
const LARGEST_CHUNK = 256 * 1024;

/** Writes into a row of chunks, so that a large message is never copied as it grows. */
class Writer {
  readonly #chunks: Buffer[] = [];
  #bytes = Buffer.allocUnsafe(FIRST_CHUNK);
  #start = 0;
  #at = 0;

  value(type: Type, value: unknown): void {
    if (value instanceof Encoded) {
      for (const chunk of value.chunks) this.#raw(chunk);
      return;
    }
    this.#makeRoom(8);
    const bytes = this.#bytes;
    switch (type.kind) {
      case 'bool':
      case 'byte':
        this.#at = bytes.writeInt8(Number(value), this.#at);
        break;
      case 'i16':
        this.#at = bytes.writeInt16BE(value as number, this.#at);
        break;
      case 'i32':
        this.#at = bytes.writeInt32BE(value as number, this.#at);
        break;
      case 'i64':
        this.#at = bytes.writeBigInt64BE(value as bigint, this.#at);
        break;
      case 'double':
        this.#at = bytes.writeDoubleBE(value as number, this.#at);
        break;
      case 'binary':
        this.#at = bytes.writeInt32BE((value as Buffer).length, this.#at);
        this.#raw(value as Buffer);
        break;
      case 'string':
        this.#string(value as string);
        break;
      case 'list':
        this.head([type.element.wire], (value as unknown[]).length);
        for (const item of value as unknown[]) this.value(type.element, item);
        break;
      case 'record':
      case 'pairs': {
        const entries = type.kind === 'pairs' ? (value as [unknown, unknown][]) : Object.entries(value as object);
        this.head([type.key.wire, type.element.wire], entries.length);
        for (const [key, item] of entries) {
          this.value(type.key, key);
          this.value(type.element, item);
        }
        break;
      }
      case 'struct':
        this.#struct(type, value as Record<string, unknown>);
    }
  }

  /** Some single bytes and a 32-bit number, which is how collections and messages begin. */
  head(first: readonly number[], number: number): void {
    this.#makeRoom(first.length + 4);
    for (const byte of first) this.#bytes[this.#at++] = byte;
    this.#at = this.#bytes.writeInt32BE(number, this.#at);
  }

  finish(): Buffer[] {
    this.#cut();
    return this.#chunks;
  }

  #struct({ fields }: StructShape, values: Record<string, unknown>): void {
    for (const { id, name, type } of fields) {
      const value = values[name];
      if (value === undefined) continue;
      this.#makeRoom(3);
      this.#bytes[this.#at] = type.wire;
      this.#at = this.#bytes.writeInt16BE(id, this.#at + 1);
      this.value(type, value);
    }
    this.#makeRoom(1);
    this.#bytes[this.#at++] = WIRE.stop;
  }

  #string(text: string): void {
    // A UTF-16 unit takes at most three bytes, which saves measuring a short text.
    this.#makeRoom(4 + (text.length < FIRST_CHUNK ? 3 * text.length : Buffer.byteLength(text)));
    const length = this.#bytes.write(text, this.#at + 4);
    this.#at = this.#bytes.writeInt32BE(length, this.#at) + length;
  }

  #raw(chunk: Buffer): void {
    if (chunk.length > LARGEST_CHUNK / 8) {
      this.#cut();
      this.#chunks.push(chunk);
      return;
    }
    this.#makeRoom(chunk.length);
    this.#at += chunk.copy(this.#bytes, this.#at);
  }

  #makeRoom(size: number): void {
    if (this.#at + size <= this.#bytes.length) return;
    this.#cut();
    this.#bytes = Buffer.allocUnsafe(Math.max(size, Math.min(2 * this.#bytes.length, LARGEST_CHUNK)));
    this.#start = 0;
    this.#at = 0;
  }

  #cut(): void {
    if (this.#at > this.#start) this.#chunks.push(this.#bytes.subarray(this.#start, this.#at));
    this.#start = this.#at;
  }
}

export function encode<T>(type: Type<T>, value: Writable<NoInfer<T>>): Encoded<T> {
  const writer = new Writer();
  writer.value(type, value);
  return new Encoded(writer.finish());
}

/** Encodes a long list as its items come, so that the caller can let other requests in between, and keep no objects. */
export class ListEncoder<T> {
  readonly #element: Type<T>;
  readonly #items = new Writer();
  #length = 0;

  constructor(element: Type<T>) {
    this.#element = element;
  }

  get length(): number {
    return this.#length;
  }

  push(item: Writable<T>): void {
    this.#items.value(this.#element, item);
    this.#length++;
  }

  finish(): Encoded<readonly T[]> {
    const head = new Writer();
    head.head([this.#element.wire], this.#length);
    return new Encoded([...head.finish(), ...this.#items.finish()]);
  }
}

export const MESSAGE = { call: 1, reply: 2, exception: 3, oneway: 4 } as const;

export function encodeMessage(kind: number, name: string, sequence: number, type: Type, body: unknown): Buffer[] {
  const writer = new Writer();
  const nameBytes = Buffer.from(name);
  writer.head([VERSION >> 8, VERSION & 0xff, 0, kind], nameBytes.length);
  writer.value(type, new Encoded([nameBytes]));
  writer.head([], sequence);
  writer.value(type, body);
  return writer.finish();
}
