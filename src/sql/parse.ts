import type { PartitionValue } from '../formats/hive/names.js';
import { sameKey } from '../formats/hive/scheme.js';
import { type Name, parseName, quote } from '../model/names.js';
import { acceptLiteral, type Literal } from '../partitions/predicate/literal.js';
import { type PartitionSpec, REPAIR_MODES, type RepairMode } from '../partitions/types.js';
import { SqlTokenizer } from '../support/sql-tokenizer.js';

export interface Argument {
  /** In lower case. Absent when given by position. */
  readonly name?: string;
  readonly value: Literal;
}

export type Statement =
  | { readonly kind: 'call'; readonly procedure: readonly string[]; readonly arguments: readonly Argument[] }
  | { readonly kind: 'repair'; readonly table: Name; readonly mode: RepairMode }
  | { readonly kind: 'show-partitions'; readonly table: Name; readonly spec: PartitionSpec }
  | {
      readonly kind: 'rename-partition';
      readonly table: Name;
      readonly from: PartitionSpec;
      readonly to: PartitionSpec;
    }
  | { readonly kind: 'set-location'; readonly table: Name; readonly spec: PartitionSpec; readonly location: string }
  | {
      readonly kind: 'add-partitions' | 'drop-partitions';
      readonly table: Name;
      readonly partitions: readonly { readonly spec: PartitionSpec; readonly location?: string }[];
      /** IF NOT EXISTS, or IF EXISTS. */
      readonly lenient: boolean;
    };

function tableName(tokens: SqlTokenizer): Name {
  const start = tokens.peek();
  let text = quote(tokens.identifier('a table name'));
  while (tokens.sees('.') || tokens.sees(':')) text += tokens.next().text + quote(tokens.identifier('a name'));
  if (tokens.sees('-')) throw tokens.errorAt(start, 'Put backticks around a name that has a hyphen');
  return parseName('table', text);
}

function value(tokens: SqlTokenizer): Literal {
  const literal = acceptLiteral(tokens);
  if (!literal) throw tokens.expected("a value, such as 'text', 1 or true");
  return literal;
}

function partitionSpec(tokens: SqlTokenizer): PartitionSpec {
  tokens.expect('PARTITION');
  const seen: string[] = [];
  const pairs = tokens.list((): [string, PartitionValue] => {
    const start = tokens.peek();
    const key = tokens.identifier('a partition key');
    if (seen.some((other) => sameKey(other, key))) throw tokens.errorAt(start, `The key ${key} is given twice`);
    if (seen.push(key) > 1000) throw tokens.errorAt(start, 'The partition has too many keys');
    tokens.expect('=');
    const literal = value(tokens);
    return [key, literal.kind === 'null' ? null : literal.text];
  });
  return Object.fromEntries(pairs);
}

function call(tokens: SqlTokenizer): Statement {
  const procedure = [tokens.identifier('a procedure name')];
  while (tokens.accept('.')) procedure.push(tokens.identifier('a procedure name'));
  if (tokens.accept('(', ')')) return { kind: 'call', procedure, arguments: [] };
  let named = false;
  const list = tokens.list((): Argument => {
    if (!tokens.sees('=>', 1)) {
      if (named) throw tokens.expected('name => value, since an earlier argument has a name');
      return { value: value(tokens) };
    }
    named = true;
    const name = tokens.identifier('an argument name').toLowerCase();
    tokens.expect('=>');
    return { name, value: value(tokens) };
  });
  return { kind: 'call', procedure, arguments: list };
}

function repair(tokens: SqlTokenizer): Statement {
  tokens.expect('REPAIR', 'TABLE');
  const table = tableName(tokens);
  const mode = REPAIR_MODES.find((word) => tokens.accept(word));
  if (mode) tokens.expect('PARTITIONS');
  else if (tokens.peek().kind === 'word') throw tokens.expected('ADD, DROP or SYNC PARTITIONS');
  return { kind: 'repair', table, mode: mode ?? 'ADD' };
}

function show(tokens: SqlTokenizer): Statement {
  tokens.expect('PARTITIONS');
  const table = tableName(tokens);
  return { kind: 'show-partitions', table, spec: tokens.sees('PARTITION') ? partitionSpec(tokens) : {} };
}

function location(tokens: SqlTokenizer): string {
  if (tokens.peek().kind !== 'string') throw tokens.expected('a location in quotes');
  return tokens.next().text;
}

function alterPartition(tokens: SqlTokenizer, table: Name): Statement {
  const spec = partitionSpec(tokens);
  if (tokens.accept('SET', 'LOCATION')) return { kind: 'set-location', table, spec, location: location(tokens) };
  if (!tokens.accept('RENAME', 'TO')) throw tokens.expected('SET LOCATION or RENAME TO');
  return { kind: 'rename-partition', table, from: spec, to: partitionSpec(tokens) };
}

function alter(tokens: SqlTokenizer): Statement {
  tokens.expect('TABLE');
  const table = tableName(tokens);
  if (tokens.accept('RECOVER')) {
    tokens.expect('PARTITIONS');
    return { kind: 'repair', table, mode: 'ADD' };
  }
  if (tokens.sees('PARTITION')) return alterPartition(tokens, table);
  const adding = tokens.accept('ADD');
  if (!adding && !tokens.accept('DROP')) throw tokens.expected('ADD PARTITION, DROP PARTITION or RECOVER PARTITIONS');
  const lenient = tokens.accept('IF');
  if (lenient) tokens.expect(...(adding ? ['NOT', 'EXISTS'] : ['EXISTS']));
  const partitions = [];
  do {
    const spec = partitionSpec(tokens);
    partitions.push(adding && tokens.accept('LOCATION') ? { spec, location: location(tokens) } : { spec });
  } while (tokens.accept(',') || tokens.sees('PARTITION'));
  if (tokens.sees('PURGE')) {
    throw tokens.errorAt(tokens.peek(), 'PURGE is not supported: this statement never deletes files');
  }
  return { kind: adding ? 'add-partitions' : 'drop-partitions', table, partitions, lenient };
}

function statement(tokens: SqlTokenizer): Statement {
  if (tokens.accept('CALL')) return call(tokens);
  if (tokens.accept('MSCK') || tokens.sees('REPAIR')) return repair(tokens);
  if (tokens.accept('SHOW')) return show(tokens);
  if (tokens.accept('ALTER')) return alter(tokens);
  throw tokens.expected('CALL, MSCK REPAIR TABLE, SHOW PARTITIONS or ALTER TABLE');
}

/** Parses exactly one statement. */
export function parseStatement(text: string): Statement {
  const tokens = new SqlTokenizer(text, 'the statement');
  const parsed = statement(tokens);
  while (tokens.accept(';'));
  tokens.expectEnd();
  return parsed;
}
