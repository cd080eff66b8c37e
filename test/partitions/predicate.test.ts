import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parsePredicate } from '../../src/partitions/predicate/parse.js';
import { matches } from '../../src/partitions/predicate/predicate.js';
import { keyRanges } from '../../src/partitions/predicate/ranges.js';
import { identify } from '../../src/partitions/spec.js';
import { conditions, everyRow, KEYS } from './conditions.js';
import { scheme } from './tables.js';

/** The rows that a listing would read, and those that it would return. */
function run(table, rows, where) {
  const predicate = parsePredicate(where, table.keys);
  const ranges = keyRanges(predicate, table.keys.length);
  const read = rows.flatMap((row) => ranges.filter(({ from, to }) => from <= row.key && row.key < to).map(() => row));
  return { read, found: read.filter(({ key, name }) => matches(predicate, table.keys.length, key, name)) };
}

describe('against other evaluators', () => {
  const table = scheme(KEYS);
  const rows = everyRow.map((values, id) => ({ id, values, ...identify(table, values) }));

  test('a filter finds what a naive evaluator finds, and what SQLite finds', () => {
    const sqlite = new Sqlite(':memory:');
    sqlite.exec('pragma case_sensitive_like = on; create table t (id, n integer, s text, d text)');
    for (const { id, values } of rows) sqlite.prepare('insert into t values (?, ?, ?, ?)').run(id, ...values);
    fc.assert(
      fc.property(conditions, ({ sql, holds }) => {
        const ids = run(table, rows, sql).found.map(({ id }) => id);
        expect(ids, sql).toEqual(rows.filter(({ values }) => holds(values) === true).map(({ id }) => id));
        expect(ids, sql).toEqual(
          sqlite
            .prepare(`select id from t where ${sql.replaceAll('DATE ', '')}`)
            .pluck()
            .all(),
        );
      }),
      { seed: 4, numRuns: 600 },
    );
    sqlite.close();
  });

  test.each([
    'n = 1',
    'n > 2',
    'n IN (2, 10)',
    'n IS NULL',
    'NOT (n BETWEEN 0 AND 2)',
    "n = 1 AND s LIKE 'a%'",
    "n IN (1, 2) AND s = 'a' AND d < '2026-02-01'",
  ])('%s reads only the rows that match', (where) => {
    const { read, found } = run(table, rows, where);
    expect(found.length).toBeGreaterThan(0);
    expect(read).toEqual(found);
  });
});

test.each([
  ['month int', ['01', '1', '10'], 'month = 1', ['01', '1']],
  ['month int', ['01', '2', '10'], "MONTH < '10'", ['01', '2']],
  ['month int', ['1', '2'], '1.5 < `month` -- mirrored', ['2']],
  ['month int', ['1', null], 'month <=> NULL', [null]],
  ['month int', ['1', '2', null], 'NOT (month <=> 1)', ['2', null]],
  ['month int', ['1', '2'], '1 = 1 AND month != 1', ['2']],
  ['n bigint', ['9007199254740992', '9007199254740993'], 'n = 9007199254740993', ['9007199254740993']],
  ['x double', ['-Infinity', '1.0E10', 'NaN'], 'x > 1e9', ['1.0E10', 'NaN']],
  ['ok boolean', ['true', 'False', null], 'NOT ok', ['False']],
  ['date date', ['2026-01-01', '2026-01-02'], "date < TIMESTAMP '2026-01-01 12:00:00'", ['2026-01-01']],
  ['date date', ['2026-1-5', '2026-10-01'], "date LIKE '2026-01%'", ['2026-1-5']],
  ['dt string', ['2026-01-01', '2026-03-01'], "dt >= DATE '2026-02-01'", ['2026-03-01']],
  [
    'ts timestamp',
    ['2026-01-01 00:00:00', '2026-01-01 00:00:00.5'],
    "ts > DATE '2026-01-01'",
    ['2026-01-01 00:00:00.5'],
  ],
  ['k string', ['a%', 'ab', "it's"], String.raw`k LIKE 'a\%' OR k = 'it''s'`, ['a%', "it's"]],
  ['k string', ['a_', 'ab', '😀b'], "k LIKE 'a!_' ESCAPE '!' OR k LIKE '_b' AND k > 'b'", ['a_', '😀b']],
  ['k string', ['a'.repeat(200)], `k LIKE '${'%a'.repeat(60)}b'`, []],
])('%s in %j where %s', (keys, values, where, expected) => {
  const table = scheme(keys);
  const rows = values.map((value) => ({ value, ...identify(table, [value]) }));
  expect(run(table, rows, where).found.map(({ value }) => value)).toEqual(expected);
});

test.each(
  [
    ['id = 1', "'id' is not a partition key. The keys are n, s, d (line 1, column 1 of the where filter)"],
    ["n = 'abc'", "The integer key n cannot be compared with 'abc'"],
    ['s = eu', "If it is a value, put it in single quotes: 'eu'"],
    ["s IN ('us', eu)", "put it in single quotes: 'eu'"],
    ["s BETWEEN 'a' AND eu", "put it in single quotes: 'eu'"],
    ['s = 1', 'Put the value in quotes'],
    ['d = 2026-01-01', "Write a date as '2026-01-31'"],
    ["d = DATE '2026-02-30'", "'2026-02-30' is not a valid date"],
    ['n = s', 'cannot be compared with the string key s'],
    ['year(d) = 2026', 'Functions such as year() are not supported'],
    ['n = 1 AND\r\n  s', 'Syntax error at line 2, column 4 of the where filter: expected a comparison'],
    ["s = 'open", "column 5 of the where filter: this ' is never closed"],
    ['n IN ()', 'column 7'],
    ['n = 1; DROP TABLE t', 'expected the end of the where filter'],
    [String.raw`s LIKE 'a\'`, 'must not end with its escape character'],
    [`${'('.repeat(50_000)}n = 1`, 'nested at most 64 levels'],
    [`${'NOT '.repeat(50_000)}n = 1`, 'nested at most 64 levels'],
    [Array(2001).fill('n = 1').join(' OR '), 'at most 2000 conditions'],
  ].map(([where, message]) => [message, where]),
)('refuses: %s', (message, where) => {
  expect(() => parsePredicate(where, scheme(KEYS).keys)).toThrow(message);
});
