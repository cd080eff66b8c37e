import { invalid, LakewardenError } from '../model/errors.js';
import { WIRE } from './types.js';

export interface MessageLimits {
  readonly bytes: number;
  /** A tiny value takes many times its length in memory, so their number has a limit of its own. */
  readonly values: number;
}

/** The first two bytes of every message of the strict binary protocol. */
export const VERSION = 0x8001;
const MAX_DEPTH = 64;
const MAX_NAME_BYTES = 256;

const FIXED_SIZES: Readonly<Record<number, number>> = {
  [WIRE.bool]: 1,
  [WIRE.byte]: 1,
  [WIRE.i16]: 2,
  [WIRE.i32]: 4,
  [WIRE.double]: 8,
  [WIRE.i64]: 8,
};

/** An open collection, in which a map's keys and values alternate, or an open struct, which has no count. */
interface Level {
  left: number | undefined;
  readonly types: readonly [number, number];
}

const STRUCT: Level = { left: undefined, types: [0, 0] };

/**
 * Finds where a value ends, which an unframed message does not say. It goes on from where it stopped as more bytes
 * arrive and builds nothing, so input past a limit is refused before it has cost any memory.
 */
export class Scanner {
  readonly #limits: MessageLimits;
  readonly #levels: Level[] = [];
  #at: number;
  #values = 0;
  /** The type of the value at `#at`, once it is known. */
  #next: number | undefined;

  constructor(limits: MessageLimits, at: number, type: number) {
    this.#limits = limits;
    this.#at = at;
    this.#next = type;
  }

  /** `bytes` is all that has arrived so far. Undefined until the value is whole. */
  end(bytes: Buffer): number | undefined {
    for (;;) {
      if (this.#at > this.#limits.bytes) throw tooLarge(this.#limits);
      if (this.#next !== undefined) {
        if (!this.#enter(bytes, this.#next)) return undefined;
        this.#next = undefined;
        if (++this.#values > this.#limits.values) throw this.#tooMany();
        continue;
      }
      const level = this.#levels.at(-1);
      if (!level) return this.#at <= bytes.length ? this.#at : undefined;
      if (level.left === 0) this.#levels.pop();
      else if (level.left !== undefined) this.#next = level.types[level.left-- % 2];
      else if (this.#at >= bytes.length) return undefined;
      else if (bytes[this.#at] === WIRE.stop) {
        this.#at++;
        this.#levels.pop();
      } else {
        this.#next = bytes[this.#at];
        this.#at += 3;
      }
    }
  }

  /** Steps over a simple value, or into a nested one. False if its head has not arrived. */
  #enter(bytes: Buffer, type: number): boolean {
    const at = this.#at;
    const size = FIXED_SIZES[type];
    if (size !== undefined) this.#at += size;
    else if (type === WIRE.struct) this.#open(STRUCT);
    else if (type === WIRE.string) {
      if (at + 4 > bytes.length) return false;
      this.#at += 4 + lengthAt(bytes, at);
    } else if (type === WIRE.list || type === WIRE.set || type === WIRE.map) {
      const typeCount = type === WIRE.map ? 2 : 1;
      if (at + typeCount + 4 > bytes.length) return false;
      const left = lengthAt(bytes, at + typeCount) * typeCount;
      if (this.#values + left > this.#limits.values) throw this.#tooMany();
      this.#open({ left, types: [bytes.readUInt8(at), bytes.readUInt8(at + typeCount - 1)] });
      this.#at += typeCount + 4;
    } else throw invalid(`The message holds a value of the unknown Thrift type ${type}`);
    return true;
  }

  #open(level: Level): void {
    if (this.#levels.push(level) > MAX_DEPTH) throw invalid(`The message is nested more than ${MAX_DEPTH} levels deep`);
  }

  #tooMany(): LakewardenError {
    return new LakewardenError('too-large', `The message holds more than ${this.#limits.values} values`);
  }
}

export function tooLarge({ bytes }: MessageLimits): LakewardenError {
  return new LakewardenError('too-large', `The message is larger than the limit of ${bytes} bytes`);
}

function lengthAt(bytes: Buffer, at: number): number {
  const length = bytes.readInt32BE(at);
  if (length < 0) throw invalid('The message holds a negative length');
  return length;
}

/** What precedes a message's one struct. */
export interface Header {
  readonly kind: number;
  readonly name: string;
  readonly sequence: number;
  /** Where the struct starts. */
  readonly end: number;
}

/** Undefined until all of it has arrived. */
export function readHeader(bytes: Buffer): Header | undefined {
  if (bytes.length >= 2 && bytes.readUInt16BE(0) !== VERSION) {
    throw invalid("The message is not in Thrift's strict binary protocol");
  }
  if (bytes.length < 8) return undefined;
  const length = lengthAt(bytes, 4);
  if (length > MAX_NAME_BYTES) throw invalid(`The name of the method is longer than ${MAX_NAME_BYTES} bytes`);
  const end = 12 + length;
  if (bytes.length < end) return undefined;
  return {
    kind: bytes.readUInt8(3),
    name: bytes.toString('utf8', 8, 8 + length),
    sequence: bytes.readInt32BE(end - 4),
    end,
  };
}
