import { invalid, type LakewardenError } from '../../model/errors.js';

export interface Piece {
  readonly kind: 'string' | 'number' | 'word' | 'name' | 'symbol' | 'end';
  /** Without its quotes. */
  readonly text: string;
  readonly start: number;
}

const PIECE =
  /"([^"]*)"|'([^']*)'|(\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?)?)|(-?\d+(?:\.\d+)?)(?![\p{L}\p{N}_])|([\p{L}\p{M}\p{N}_]+)|`([^`]*)`|(<>|!=|<=|>=|==|[=<>(),])/uy;
const KINDS = ['string', 'string', 'string', 'number', 'word', 'name', 'symbol'] as const;
const BLANK = /\s*/y;

export function failure(start: number, message: string): LakewardenError {
  return invalid(`The partition filter cannot be read at character ${start + 1}: ${message}`);
}

function readPiece(filter: string, from: number): { piece: Piece; end: number } {
  BLANK.lastIndex = from;
  BLANK.test(filter);
  const start = BLANK.lastIndex;
  if (start === filter.length) return { piece: { kind: 'end', text: '', start }, end: start };
  PIECE.lastIndex = start;
  const groups = PIECE.exec(filter)?.slice(1) ?? [];
  const found = groups.findIndex((group) => group !== undefined);
  const kind = KINDS[found];
  if (kind) return { piece: { kind, text: groups[found] ?? '', start }, end: PIECE.lastIndex };
  const character = String.fromCodePoint(filter.codePointAt(start) ?? 0);
  throw failure(start, /["'`]/.test(character) ? `this ${character} is never closed` : `unexpected '${character}'`);
}

/** Reads a Hive filter a piece at a time. */
export class FilterScanner {
  readonly #filter: string;
  #read: { piece: Piece; end: number };

  constructor(filter: string) {
    this.#filter = filter;
    this.#read = readPiece(filter, 0);
  }

  list<T>(item: () => T): T[] {
    this.expect('(');
    const items = [item()];
    while (this.accept(',')) items.push(item());
    this.expect(')');
    return items;
  }

  sees(kind: Piece['kind']): boolean {
    return this.#read.piece.kind === kind;
  }

  peek(distance = 0): Piece {
    let read = this.#read;
    for (let i = 0; i < distance; i++) read = readPiece(this.#filter, read.end);
    return read.piece;
  }

  next(): Piece {
    const { piece, end } = this.#read;
    this.#read = readPiece(this.#filter, end);
    return piece;
  }

  /** Takes the whole sequence of keywords, in lower case, and symbols, or nothing. */
  accept(...sequence: string[]): boolean {
    const matches = sequence.every((expected, i) => {
      const { kind, text } = this.peek(i);
      return (kind === 'word' || kind === 'symbol') && text.toLowerCase() === expected;
    });
    if (matches) for (const _ of sequence) this.next();
    return matches;
  }

  expect(...sequence: string[]): void {
    for (const expected of sequence) if (!this.accept(expected)) throw this.expected(`'${expected}'`);
  }

  expected(what: string): LakewardenError {
    const { kind, text, start } = this.#read.piece;
    return failure(start, `expected ${what}, but found ${kind === 'end' ? 'nothing' : text.slice(0, 40)}`);
  }
}
