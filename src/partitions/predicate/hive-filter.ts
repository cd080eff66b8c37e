// The filter of Hive's `get_partitions_by_filter`. It looks like SQL, but its strings have no escapes, its dates need
// no quotes, and its `like` takes the wildcards of a regular expression.
import { HIVE_NULL_NAME } from '../../formats/hive/names.js';
import { type PartitionKey, sameKey } from '../../formats/hive/scheme.js';
import { textToken } from '../../formats/hive/values.js';
import { invalid } from '../../model/errors.js';
import { FilterScanner, failure, type Piece } from './hive-filter-scanner.js';
import { matchesLike, parseLike } from './like.js';
import { tokenAs } from './literal.js';
import { MAX_PREDICATE_CONDITIONS, MAX_PREDICATE_DEPTH, MIRRORED, OPERATORS, unknownKey } from './parse.js';
import { allOf, type Comparison, compare, type Predicate } from './predicate.js';

interface Key extends PartitionKey {
  readonly index: number;
}

const MAX_FILTER_LENGTH = 1_000_000;
const NULL_TOKEN = textToken(HIVE_NULL_NAME);

/** In a string key, Hive takes null for the name of its directory. `holds` says whether that name matches. */
function withNull(key: Key, predicate: Predicate, holds: boolean): Predicate {
  if (key.kind !== 'text') return predicate;
  const isNull: Predicate = { kind: 'null', key: key.index };
  return holds ? { kind: 'or', parts: [isNull, predicate] } : allOf([{ kind: 'not', part: isNull }, predicate]);
}

class FilterParser {
  readonly #pieces: FilterScanner;
  readonly #keys: readonly PartitionKey[];
  #conditions = 0;

  constructor(filter: string, keys: readonly PartitionKey[]) {
    this.#pieces = new FilterScanner(filter);
    this.#keys = keys;
  }

  whole(): Predicate {
    const predicate = this.#pieces.sees('end') ? allOf([]) : this.#disjunction(0);
    if (!this.#pieces.sees('end')) throw this.#pieces.expected('AND, OR or the end');
    return predicate;
  }

  #disjunction(depth: number): Predicate {
    return this.#joined('or', () => this.#joined('and', () => this.#factor(depth)));
  }

  #joined(kind: 'and' | 'or', part: () => Predicate): Predicate {
    const first = part();
    const parts = [first];
    while (this.#pieces.accept(kind)) parts.push(part());
    return parts.length === 1 ? first : { kind, parts };
  }

  #factor(depth: number): Predicate {
    const { start } = this.#pieces.peek();
    if (depth > MAX_PREDICATE_DEPTH) throw failure(start, `it is nested over ${MAX_PREDICATE_DEPTH} levels deep`);
    if (this.#pieces.accept('(', 'struct', '(')) return this.#rowMembership();
    // An IN has its key in parentheses: `(p) in ("a")`.
    const opened = this.#pieces.accept('(');
    if (opened && !(this.#seesKey() && this.#pieces.peek(1).text === ')')) {
      const inner = this.#disjunction(depth + 1);
      this.#pieces.expect(')');
      return inner;
    }
    this.#count();
    if (!this.#seesKey()) {
      const value = this.#value();
      const operator = MIRRORED[this.#operator()];
      return this.#comparison(this.#key(), operator, value);
    }
    const key = this.#key();
    if (opened) this.#pieces.expect(')');
    const negated = this.#pieces.accept('not');
    const condition = this.#condition(key, negated);
    return negated ? { kind: 'not', part: condition } : condition;
  }

  #condition(key: Key, negated: boolean): Predicate {
    if (this.#pieces.accept('in')) {
      const tokens = this.#pieces.list(() => this.#token(key, this.#value())).sort();
      return withNull(key, { kind: 'in', key: key.index, tokens }, tokens.includes(NULL_TOKEN));
    }
    if (this.#pieces.accept('between')) {
      const low = this.#comparison(key, '>=', this.#value());
      this.#pieces.expect('and');
      return allOf([low, this.#comparison(key, '<=', this.#value())]);
    }
    if (this.#pieces.accept('like')) return this.#like(key);
    if (negated) throw this.#pieces.expected('IN, BETWEEN or LIKE');
    return this.#comparison(key, this.#operator(), this.#value());
  }

  /** The rest of `(struct(a, b)) in (const struct(1, "x"), …)`. */
  #rowMembership(): Predicate {
    const keys = [this.#key()];
    while (this.#pieces.accept(',')) keys.push(this.#key());
    this.#pieces.expect(')', ')');
    const negated = this.#pieces.accept('not');
    this.#pieces.expect('in');
    const parts = this.#pieces.list(() => {
      this.#pieces.expect('const', 'struct');
      const row = keys.map((key, i) => {
        this.#count();
        this.#pieces.expect(i === 0 ? '(' : ',');
        return this.#comparison(key, '=', this.#value());
      });
      this.#pieces.expect(')');
      return allOf(row);
    });
    return negated ? { kind: 'not', part: { kind: 'or', parts } } : { kind: 'or', parts };
  }

  #comparison(key: Key, operator: Comparison, value: Piece): Predicate {
    if (key.kind !== 'text' && value.text === HIVE_NULL_NAME && (operator === '=' || operator === '<>')) {
      const isNull: Predicate = { kind: 'null', key: key.index };
      return operator === '=' ? isNull : { kind: 'not', part: isNull };
    }
    const token = this.#token(key, value);
    const predicate: Predicate = { kind: 'compare', key: key.index, operator, token };
    return withNull(key, predicate, compare(NULL_TOKEN, operator, token) === true);
  }

  /** Only `.` and `.*` are wildcards. Spark does not escape the other characters of a user's text. */
  #like(key: Key): Predicate {
    if (!this.#pieces.sees('string')) throw this.#pieces.expected('a pattern in quotes');
    const wildcards: Record<string, string> = { '.*': '%', '.': '_' };
    const asSql = this.#pieces.next().text.replace(/\.\*?|[%_\\]/g, (special) => wildcards[special] ?? `\\${special}`);
    const pattern = parseLike(asSql, '\\') ?? [];
    const onToken = key.kind === 'date';
    const like: Predicate = { kind: 'like', key: key.index, pattern, onToken, ordered: onToken || key.kind === 'text' };
    return withNull(key, like, matchesLike(pattern, HIVE_NULL_NAME));
  }

  #token(key: Key, { kind, text, start }: Piece): string {
    const token = kind === 'number' && key.kind !== 'number' ? undefined : tokenAs(key.kind, text);
    if (token === undefined) throw failure(start, `the ${key.type} key ${key.name} cannot be compared with ${text}`);
    return token;
  }

  /** `date` and `timestamp` start a value, but are common names of keys too. */
  #seesKey(): boolean {
    return this.#pieces.sees('name') || (this.#pieces.sees('word') && this.#pieces.peek(1).kind !== 'string');
  }

  #key(): Key {
    if (!this.#seesKey()) throw this.#pieces.expected('a partition key');
    const { text, start } = this.#pieces.next();
    const index = this.#keys.findIndex(({ name }) => sameKey(name, text));
    const key = this.#keys[index];
    if (!key) throw failure(start, unknownKey(text, this.#keys));
    return { ...key, index };
  }

  #value(): Piece {
    if (!this.#pieces.accept('date')) this.#pieces.accept('timestamp');
    const isBoolean = this.#pieces.sees('word') && /^(true|false)$/i.test(this.#pieces.peek().text);
    if (!this.#pieces.sees('string') && !this.#pieces.sees('number') && !isBoolean)
      throw this.#pieces.expected('a value');
    return this.#pieces.next();
  }

  #operator(): Comparison {
    const operator = this.#pieces.sees('symbol') ? OPERATORS[this.#pieces.peek().text] : undefined;
    if (!operator) throw this.#pieces.expected('a comparison');
    this.#pieces.next();
    return operator;
  }

  #count(): void {
    if (++this.#conditions <= MAX_PREDICATE_CONDITIONS) return;
    throw failure(this.#pieces.peek().start, `it has more than ${MAX_PREDICATE_CONDITIONS} conditions`);
  }
}

/** Parses a filter and checks it against the types of the keys. An empty one matches every partition. */
export function parseHiveFilter(filter: string, keys: readonly PartitionKey[]): Predicate {
  if (filter.length > MAX_FILTER_LENGTH) throw invalid(`A filter may have at most ${MAX_FILTER_LENGTH} characters`);
  return new FilterParser(filter, keys).whole();
}
