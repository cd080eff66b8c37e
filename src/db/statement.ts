import type { CompiledQuery, Kysely, QueryResult } from 'kysely';
import type { Queryable, Transaction } from './database.js';
import { prepared } from './prepared.js';
import type { Tables } from './tables.js';

/** A query builder, or raw SQL. */
interface Buildable<Row> {
  compile(db: Kysely<Tables>): CompiledQuery<Row>;
}

type Values = Readonly<Record<string, unknown>>;

/** Shapes beyond these are built each time, so that no caller can fill the database with plans. */
const MAX_SHAPES = 64;

/** Stands for a value while a statement is built. */
class Slot {
  readonly read: (values: Values) => unknown;

  constructor(read: (values: Values) => unknown) {
    this.read = read;
  }

  [Symbol.toPrimitive](): never {
    throw new Error('A statement may only pass its values on');
  }
}

/** Which values are given, and how long the lists are. */
function shapeOf({ dialect }: Queryable, values: Values): string {
  let shape: string = dialect;
  for (const key in values) {
    const value = values[key];
    if (value !== undefined) shape += Array.isArray(value) ? ` ${key}:${value.length}` : ` ${key}`;
  }
  return shape;
}

function slotsFor(values: Values): Values {
  const slot = (key: string, value: unknown): unknown =>
    Array.isArray(value)
      ? value.map((_, i) => new Slot((all) => (all[key] as unknown[])[i]))
      : new Slot((all) => all[key]);
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, slot(key, value)]));
}

type Build<Given, Row> = (db: Queryable, values: Given) => Buildable<Row>;

function compiler<Given extends object, Row>(
  build: Build<Given, Row>,
): (db: Queryable, values: Given) => CompiledQuery<Row> {
  const built = new Map<string, CompiledQuery<Row>>();
  return (db, given) => {
    const values = given as Values;
    const shape = shapeOf(db, values);
    let query = built.get(shape);
    if (!query) {
      query = build(db, slotsFor(values) as Given).compile(db.sql);
      if (built.size < MAX_SHAPES) built.set(shape, { ...query, sql: prepared(query.sql) });
    }
    return { ...query, parameters: query.parameters.map((each) => (each instanceof Slot ? each.read(values) : each)) };
  };
}

/**
 * A query of a busy path, which is built and `prepared` once for each shape of its values. `build` gets stand-ins for
 * them: it may ask whether one is undefined, and otherwise only passes them to the query. It names the columns that it
 * returns, since a prepared `*` fails once a newer server has added one.
 */
export function statement<Given extends object, Row>(
  build: Build<Given, Row>,
): (db: Queryable, values: Given) => Promise<QueryResult<Row>> {
  const compile = compiler(build);
  return async (db, values) => db.sql.executeQuery<Row>(compile(db, values));
}

/** How a deferred write fails its transaction. */
export interface Refusals {
  /** It changed no row, or selected none. Without this, that is no failure. */
  noRow?(): Error;
}

export interface DeferredQuery extends CompiledQuery {
  readonly refusals: Refusals;
}

/**
 * A `statement` whose result nobody reads. On PostgreSQL it costs no round trip: it is sent with the transaction's next
 * query or its commit, and that is also where its failure is thrown. So let no `catch` inside a transaction wait for one.
 */
export function deferred<Given extends object>(
  build: Build<Given, unknown>,
): (tx: Transaction, values: Given, refusals?: Refusals) => Promise<void> {
  const compile = compiler(build);
  return async (tx, values, refusals = {}) => {
    const query: DeferredQuery = { ...compile(tx, values), refusals };
    const { rows, numAffectedRows } = await tx.sql.executeQuery(query);
    // On PostgreSQL it has not run yet, and the driver does this check.
    if (tx.dialect === 'sqlite' && refusals.noRow && !numAffectedRows && rows.length === 0) throw refusals.noRow();
  };
}
