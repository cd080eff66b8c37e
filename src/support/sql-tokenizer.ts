import { invalid, type LakewardenError } from '../model/errors.js';

export interface Token {
  /** A `word` is a keyword or a bare name; a `name` was in backticks. */
  readonly kind: 'word' | 'name' | 'string' | 'number' | 'symbol' | 'end';
  /** Without its quotes. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

const MAX_SQL_LENGTH = 1_000_000;

const PLAIN =
  /(\s+|--[^\r\n]*)|((?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?(?![\p{L}\p{N}_]))|([\p{L}\p{M}\p{N}_]+)|<=>|=>|<>|!=|<=|>=|==|[=<>(),.;:+-]/iuy;

/** The index just past the quote that closes the one at `start`, or -1. A doubled quote stands for itself. */
export function endOfQuoted(text: string, start: number): number {
  const quote = text.charAt(start);
  for (let at = text.indexOf(quote, start + 1); at >= 0; at = text.indexOf(quote, at + 2)) {
    if (text[at + 1] !== quote) return at + 1;
  }
  return -1;
}

/** A stretch of SQL. `blank` is space or a comment, `unclosed` runs to the end, and `other` is one stray character. */
export interface Piece {
  readonly kind: 'blank' | 'quoted' | 'number' | 'word' | 'symbol' | 'unclosed' | 'other';
  readonly end: number;
}

/** The piece that begins at `start`. It refuses nothing, so a script with a faulty statement can still be split. */
export function pieceAt(text: string, start: number): Piece {
  const unclosed = { kind: 'unclosed', end: text.length } as const;
  if (text.startsWith('/*', start)) {
    const close = text.indexOf('*/', start + 2);
    return close < 0 ? unclosed : { kind: 'blank', end: close + 2 };
  }
  if ('\'"`'.includes(text.charAt(start))) {
    const end = endOfQuoted(text, start);
    return end < 0 ? unclosed : { kind: 'quoted', end };
  }
  PLAIN.lastIndex = start;
  const [match, blank, number, word] = PLAIN.exec(text) ?? [];
  if (match === undefined) return { kind: 'other', end: start + 1 };
  return { kind: blank ? 'blank' : number ? 'number' : word ? 'word' : 'symbol', end: start + match.length };
}

/** Reads SQL a token at a time, for the parsers of predicates and of statements. */
export class SqlTokenizer {
  readonly #text: string;
  readonly #what: string;
  readonly #ahead: Token[] = [];
  #at = 0;

  /** `what` names the text in errors, such as "the statement". */
  constructor(text: string, what: string) {
    if (text.length > MAX_SQL_LENGTH) throw invalid(`SQL may have at most ${MAX_SQL_LENGTH} characters`);
    this.#text = text;
    this.#what = what;
  }

  peek(distance = 0): Token {
    for (;;) {
      const token = this.#ahead[distance];
      if (token) return token;
      this.#ahead.push(this.#read());
    }
  }

  next(): Token {
    const token = this.peek();
    this.#ahead.shift();
    return token;
  }

  /** Whether a keyword, given in capitals, or a symbol comes next. */
  sees(expected: string, distance = 0): boolean {
    const { kind, text } = this.peek(distance);
    return (kind === 'word' || kind === 'symbol') && text.toUpperCase() === expected;
  }

  /** Takes the whole sequence, or nothing. */
  accept(...sequence: string[]): boolean {
    if (!sequence.every((expected, i) => this.sees(expected, i))) return false;
    this.#ahead.splice(0, sequence.length);
    return true;
  }

  expect(...sequence: string[]): void {
    for (const expected of sequence) {
      if (!this.accept(expected)) throw this.expected(/^\w/.test(expected) ? expected : `'${expected}'`);
    }
  }

  identifier(what: string): string {
    const { kind } = this.peek();
    if (kind !== 'word' && kind !== 'name') throw this.expected(what);
    return this.next().text;
  }

  /** One or more items between parentheses. */
  list<T>(item: () => T): T[] {
    this.expect('(');
    const items = [item()];
    while (this.accept(',')) items.push(item());
    if (!this.accept(')')) throw this.expected("',' or ')'");
    return items;
  }

  expectEnd(): void {
    if (this.peek().kind !== 'end') throw this.expected(`the end of ${this.#what}`);
  }

  expected(what: string): LakewardenError {
    const { kind, start, end } = this.peek();
    const found = kind === 'end' ? 'nothing' : this.#text.slice(start, Math.min(end, start + 40));
    return this.#syntaxError(start, `expected ${what}, but found ${found}`);
  }

  /** An error in well-formed SQL, such as an unknown name. */
  errorAt(token: Token, message: string): LakewardenError {
    return invalid(`${message} (${this.#position(token.start)})`);
  }

  #position(offset: number): string {
    const lines = this.#text.slice(0, offset).split(/\r\n?|\n/);
    return `line ${lines.length}, column ${[...(lines.at(-1) ?? '')].length + 1} of ${this.#what}`;
  }

  #syntaxError(offset: number, message: string): LakewardenError {
    const escapesQuote = /\\['"]/.test(this.#text.slice(0, offset + 2));
    const advice = escapesQuote ? ". To put a quote in a string, double it: 'it''s'" : '';
    return invalid(`Syntax error at ${this.#position(offset)}: ${message}${advice}`);
  }

  #read(): Token {
    const text = this.#text;
    for (;;) {
      const start = this.#at;
      const first = text.charAt(start);
      if (first === '') return { kind: 'end', text: '', start, end: start };
      const { kind, end } = pieceAt(text, start);
      if (kind === 'unclosed')
        throw this.#syntaxError(start, `this ${first === '/' ? 'comment' : first} is never closed`);
      if (kind === 'other') {
        throw this.#syntaxError(start, `unexpected character '${String.fromCodePoint(text.codePointAt(start) ?? 0)}'`);
      }
      this.#at = end;
      if (kind === 'blank') continue;
      if (kind !== 'quoted') return { kind, text: text.slice(start, end), start, end };
      const inner = text.slice(start + 1, end - 1).replaceAll(first + first, first);
      return { kind: first === '`' ? 'name' : 'string', text: inner, start, end };
    }
  }
}
