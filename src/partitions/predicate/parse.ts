import { type PartitionKey, sameKey } from '../../formats/hive/scheme.js';
import type { ValueKind } from '../../formats/hive/values.js';
import { SqlTokenizer, type Token } from '../../support/sql-tokenizer.js';
import { parseLike } from './like.js';
import { acceptLiteral, type Literal, tokenAs } from './literal.js';
import { allOf, type Comparison, compare, type Predicate } from './predicate.js';

export const MAX_PREDICATE_DEPTH = 64;
/** An IN list counts as one, however long. */
export const MAX_PREDICATE_CONDITIONS = 2000;

type KeyOperand = { readonly kind: 'key'; readonly index: number; readonly key: PartitionKey };
type Operand = (Literal | KeyOperand) & { readonly at: Token };

export const OPERATORS: Readonly<Record<string, Comparison>> = {
  '=': '=',
  '==': '=',
  '<>': '<>',
  '!=': '<>',
  '<': '<',
  '<=': '<=',
  '>': '>',
  '>=': '>=',
};
export const MIRRORED = { '=': '=', '<>': '<>', '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;
const UNKNOWN: Predicate = { kind: 'constant', value: null };

export function unknownKey(name: string, keys: readonly PartitionKey[]): string {
  return `'${name}' is not a partition key. The keys are ${keys.map((key) => key.name).join(', ')}`;
}

function negateIf(negated: boolean, part: Predicate): Predicate {
  return negated ? { kind: 'not', part } : part;
}

function isNull(operand: Operand): Predicate {
  return operand.kind === 'key'
    ? { kind: 'null', key: operand.index }
    : { kind: 'constant', value: operand.kind === 'null' };
}

/** Strings convert to any type. Dates are often kept in string keys, and they compare with timestamps. */
function converts(from: ValueKind, to: ValueKind): boolean {
  if (from === to || from === 'text') return true;
  return (from === 'date' || from === 'timestamp') && (to === 'date' || to === 'timestamp' || to === 'text');
}

class PredicateParser {
  readonly #tokens: SqlTokenizer;
  readonly #keys: readonly PartitionKey[];
  #conditions = 0;

  constructor(tokens: SqlTokenizer, keys: readonly PartitionKey[]) {
    this.#tokens = tokens;
    this.#keys = keys;
  }

  disjunction(depth: number): Predicate {
    return this.#joined('or', () => this.#joined('and', () => this.#factor(depth)));
  }

  #joined(kind: 'and' | 'or', part: () => Predicate): Predicate {
    const first = part();
    const parts = [first];
    while (this.#tokens.accept(kind.toUpperCase())) parts.push(part());
    return parts.length === 1 ? first : { kind, parts };
  }

  #factor(depth: number): Predicate {
    const tokens = this.#tokens;
    if (depth > MAX_PREDICATE_DEPTH) {
      throw tokens.errorAt(tokens.peek(), `A condition may be nested at most ${MAX_PREDICATE_DEPTH} levels deep`);
    }
    if (tokens.accept('NOT')) return { kind: 'not', part: this.#factor(depth + 1) };
    if (!tokens.accept('(')) return this.#condition();
    const inner = this.disjunction(depth + 1);
    tokens.expect(')');
    return inner;
  }

  #condition(): Predicate {
    const tokens = this.#tokens;
    if (++this.#conditions > MAX_PREDICATE_CONDITIONS) {
      throw tokens.errorAt(
        tokens.peek(),
        `A filter may have at most ${MAX_PREDICATE_CONDITIONS} conditions. Use IN for a long list`,
      );
    }
    const left = this.#operand();
    const operator = tokens.peek().kind === 'symbol' ? OPERATORS[tokens.peek().text] : undefined;
    if (operator) {
      tokens.next();
      return this.#comparison(left, operator, this.#operand(left));
    }
    if (tokens.accept('<=>')) return this.#nullSafeEqual(left, this.#operand(left));
    if (tokens.accept('IS')) {
      const negated = tokens.accept('NOT');
      tokens.expect('NULL');
      return negateIf(negated, isNull(left));
    }
    const negated = tokens.accept('NOT');
    if (tokens.accept('IN')) return negateIf(negated, this.#membership(left));
    if (tokens.accept('LIKE')) return negateIf(negated, this.#like(left));
    if (tokens.accept('BETWEEN')) {
      const low = this.#comparison(left, '>=', this.#operand(left));
      tokens.expect('AND');
      return negateIf(negated, allOf([low, this.#comparison(left, '<=', this.#operand(left))]));
    }
    const kind = left.kind === 'key' ? left.key.kind : left.kind;
    if (negated || (kind !== 'boolean' && kind !== 'null')) {
      throw tokens.expected(negated ? 'IN, BETWEEN or LIKE' : 'a comparison, IN, BETWEEN, LIKE or IS NULL');
    }
    return this.#comparison(left, '=', { kind: 'boolean', text: 'true', at: left.at });
  }

  /** `after` is what it is compared with. */
  #operand(after?: Operand): Operand {
    const at = this.#tokens.peek();
    const literal = acceptLiteral(this.#tokens);
    if (literal) return { ...literal, at };
    const name = this.#tokens.identifier('a partition key or a value');
    const index = this.#keys.findIndex((key) => sameKey(key.name, name));
    const key = this.#keys[index];
    if (key) return { kind: 'key', index, key, at };
    if (this.#tokens.sees('(')) throw this.#tokens.errorAt(at, `Functions such as ${name}() are not supported`);
    const advice =
      after?.kind === 'key' ? `. If it is a value, put it in single quotes: '${name.replaceAll("'", "''")}'` : '';
    throw this.#tokens.errorAt(at, unknownKey(name, this.#keys) + advice);
  }

  #comparison(left: Operand, operator: Comparison, right: Operand): Predicate {
    if (left.kind === 'null' || right.kind === 'null') return UNKNOWN;
    if (left.kind !== 'key') {
      if (right.kind === 'key') return this.#comparison(right, MIRRORED[operator], left);
      const kind = left.kind === 'text' ? right.kind : left.kind;
      return { kind: 'constant', value: compare(this.#token(left, kind), operator, this.#token(right, kind)) };
    }
    if (right.kind !== 'key') {
      return { kind: 'compare', key: left.index, operator, token: this.#token(right, left.key.kind, left.key) };
    }
    if (left.key.kind !== right.key.kind) {
      throw this.#tokens.errorAt(
        right.at,
        `The ${left.key.type} key ${left.key.name} cannot be compared with the ${right.key.type} key ${right.key.name}`,
      );
    }
    return { kind: 'compare-keys', key: left.index, operator, other: right.index };
  }

  #token(literal: { kind: ValueKind; text: string; at: Token }, kind: ValueKind, key?: PartitionKey): string {
    const token = converts(literal.kind, kind) ? tokenAs(kind, literal.text) : undefined;
    if (token !== undefined) return token;
    const shown = literal.kind === 'text' ? `'${literal.text}'` : literal.text;
    const target = key ? `The ${key.type} key ${key.name}` : `A ${kind}`;
    const advice =
      kind === 'text' ? '. Put the value in quotes' : kind === 'date' ? ". Write a date as '2026-01-31'" : '';
    throw this.#tokens.errorAt(literal.at, `${target} cannot be compared with ${shown}${advice}`);
  }

  #nullSafeEqual(left: Operand, right: Operand): Predicate {
    const nulls = [isNull(left), isNull(right)];
    const equal = allOf([...nulls.map((part) => negateIf(true, part)), this.#comparison(left, '=', right)]);
    return { kind: 'or', parts: [allOf(nulls), equal] };
  }

  #membership(left: Operand): Predicate {
    const tokens: string[] = [];
    // Nulls, keys and constants, of which there are few different ones.
    const others = new Map<string, Predicate>();
    for (const item of this.#tokens.list(() => this.#operand(left))) {
      const equal = this.#comparison(left, '=', item);
      if (equal.kind === 'compare' && left.kind === 'key') tokens.push(equal.token);
      else others.set(JSON.stringify(equal), equal);
    }
    const listed: Predicate[] = left.kind === 'key' ? [{ kind: 'in', key: left.index, tokens: tokens.sort() }] : [];
    return { kind: 'or', parts: [...listed, ...others.values()] };
  }

  #like(left: Operand): Predicate {
    const tokens = this.#tokens;
    if (left.kind !== 'key') throw tokens.errorAt(left.at, 'LIKE needs a partition key on its left');
    if (tokens.accept('NULL')) return UNKNOWN;
    if (tokens.peek().kind !== 'string') throw tokens.expected('a pattern in quotes');
    const text = tokens.next();
    const custom = tokens.accept('ESCAPE');
    if (custom && (tokens.peek().kind !== 'string' || [...tokens.peek().text].length !== 1)) {
      throw tokens.expected('one character in quotes');
    }
    const pattern = parseLike(text.text, custom ? tokens.next().text : '\\');
    if (!pattern) throw tokens.errorAt(text, 'A LIKE pattern must not end with its escape character');
    const onToken = left.key.kind === 'date';
    return { kind: 'like', key: left.index, pattern, onToken, ordered: onToken || left.key.kind === 'text' };
  }
}

/** Parses a `where` filter and checks it against the types of the keys. */
export function parsePredicate(text: string, keys: readonly PartitionKey[]): Predicate {
  const tokens = new SqlTokenizer(text, 'the where filter');
  if (tokens.peek().kind === 'end') return allOf([]);
  const predicate = new PredicateParser(tokens, keys).disjunction(0);
  tokens.expectEnd();
  return predicate;
}
