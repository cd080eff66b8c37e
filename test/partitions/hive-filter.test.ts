import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LakewardenError } from '../../src/model/errors.js';
import { parseHiveFilter } from '../../src/partitions/predicate/hive-filter.js';
import { matches } from '../../src/partitions/predicate/predicate.js';
import { keyRanges } from '../../src/partitions/predicate/ranges.js';
import { identify } from '../../src/partitions/spec.js';
import { scheme } from './tables.js';

const NULL = '__HIVE_DEFAULT_PARTITION__';
const table = scheme('p string, n int, date date');
const texts = ['a', 'a.b', 'axb', 'a%', 'a"b', 'c\\d', 'B', 'z'];
const rows = [null, ...texts].flatMap((p) =>
  [null, '-2', '01', '7'].flatMap((n) =>
    ['2024-01-01', '2024-01-02'].map((date) => ({ p, n, date, ...identify(table, [p, n, date]) })),
  ),
);

/** The rows that a listing would read, and those that it would return. */
function run(filter) {
  const predicate = parseHiveFilter(filter, table.keys);
  const ranges = keyRanges(predicate, 3);
  const read = rows.filter(({ key }) => ranges.some(({ from, to }) => from <= key && key < to));
  return { read, found: read.filter(({ key, name }) => matches(predicate, 3, key, name)) };
}

test.each([
  ['', () => true],
  ['p = "a" and n > 0', ({ p, n }) => p === 'a' && n > 0],
  ['((p) in ("a", "z") or n <= -2)', ({ p, n }) => p === 'a' || p === 'z' || n === '-2'],
  ['(n) not in (7, 8)', ({ n }) => n !== null && n !== '7'],
  ['5 > n', ({ n }) => n !== null && n < 5],
  ['n = 1', ({ n }) => n === '01'],
  ['P != "z"', ({ p }) => p !== 'z'],
  [`p = "${NULL}"`, ({ p }) => p === null],
  [`n = "${NULL}"`, ({ n }) => n === null],
  ['date >= "2024-01-02"', ({ date }) => date === '2024-01-02'],
  ['date<2024-01-02', ({ date }) => date === '2024-01-01'],
  ["date '2024-01-01' = `date`", ({ date }) => date === '2024-01-01'],
  ['p like "a..*"', ({ p }) => /^a./.test(p)],
  ['p like "a.b"', ({ p }) => ['a.b', 'axb', 'a"b'].includes(p)],
  ['p LIKE "a%"', ({ p }) => p === 'a%'],
  ['p like "c\\.*"', ({ p }) => p === 'c\\d'],
  ["p = 'a\"b'", ({ p }) => p === 'a"b'],
  ['p = "c\\d"', ({ p }) => p === 'c\\d'],
  ['n between -2 and 1 AND p="z"', ({ p, n }) => p === 'z' && n !== null && n <= 1],
  ['(struct(p, n)) in (const struct("a", 7), const struct("z", -2))', ({ p, n }) => ['a7', 'z-2'].includes(p + n)],
])('%s', (filter, holds) => {
  expect(run(filter).found).toEqual(rows.filter(holds));
});

test.each(['p = "a"', '(p) in ("a", "z")', 'p like "a.*"', 'p > "a" and p < "b"', 'p = "a" and n >= 1'])(
  '%s reads only what it returns',
  (filter) => {
    const { read, found } = run(filter);
    expect(found.length).toBeGreaterThan(0);
    expect(read).toEqual(found);
  },
);

test.each([
  ['q = 1', "'q' is not a partition key"],
  ['p = 1', 'the string key p cannot be compared with 1'],
  ['n = "x"', 'the integer key n cannot be compared with x'],
  ['p = "a', 'at character 5: this " is never closed'],
  ['not p = "a"', "'not' is not a partition key"],
  ['p = "a" n', 'expected AND, OR or the end'],
  ['p is null', 'expected a comparison'],
  [`${'('.repeat(100_000)}n = 1`, 'nested over 64 levels'],
  [Array(2001).fill('n = 1').join(' or '), 'more than 2000 conditions'],
  [' '.repeat(1_000_001), 'at most 1000000 characters'],
])('refusal %#', (filter, message) => {
  expect(() => run(filter)).toThrow(message);
});

const operators = {
  '=': (a, b) => a === b,
  '!=': (a, b) => a !== b,
  '<>': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

/** Conditions on one key, each with an evaluator that shares no code with the product. */
function conditions(name, of, literals, show) {
  const [literal, operator] = [fc.constantFrom(...literals), fc.constantFrom(...Object.keys(operators))];
  const condition = (text, test) => ({ text, holds: (row) => of(row) !== null && test(of(row)) });
  const not = (negated) => (negated ? 'not ' : '');
  return fc.oneof(
    fc.tuple(operator, literal).map(([op, v]) => condition(`${name} ${op} ${show(v)}`, (x) => operators[op](x, v))),
    fc.tuple(operator, literal).map(([op, v]) => condition(`${show(v)}${op}${name}`, (x) => operators[op](v, x))),
    fc
      .tuple(fc.boolean(), fc.array(literal, { minLength: 1, maxLength: 4 }))
      .map(([no, list]) => condition(`(${name}) ${not(no)}in (${list.map(show)})`, (x) => list.includes(x) !== no)),
    fc
      .tuple(fc.boolean(), literal, literal)
      .map(([no, a, b]) =>
        condition(`${name} ${not(no)}between ${show(a)} and ${show(b)}`, (x) => (x >= a && x <= b) !== no),
      ),
  );
}

const quoted = (text) => (text.includes('"') ? `'${text}'` : `"${text}"`);
const filters = fc.letrec((tie) => ({
  any: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      conditions('p', ({ p }) => p ?? NULL, [...texts, NULL, ''], quoted),
      conditions('n', ({ n }) => n && Number(n), [-2, 0, 1, 7], String),
      conditions('date', ({ date }) => date, ['2024-01-01', '2024-01-02'], String),
      fc.string({ unit: fc.constantFrom('.', '.*', 'a', 'b', '%', '_'), maxLength: 4 }).map((pattern) => ({
        text: `p like "${pattern}"`,
        holds: ({ p }) => new RegExp(`^${pattern}$`).test(p ?? NULL),
      })),
    ),
    fc
      .tuple(tie('any'), tie('any'))
      .map(([a, b]) => ({ text: `(${a.text}) and (${b.text})`, holds: (row) => a.holds(row) && b.holds(row) })),
    fc
      .tuple(tie('any'), tie('any'))
      .map(([a, b]) => ({ text: `${a.text} or ${b.text}`, holds: (row) => a.holds(row) || b.holds(row) })),
  ),
})).any;

test('a random filter finds, through the index, what a naive evaluator finds', () => {
  const names = (found) => found.map(({ name }) => name);
  fc.assert(
    fc.property(filters, ({ text, holds }) => {
      expect(names(run(text).found), text).toEqual(names(rows.filter(holds)));
    }),
    { seed: 14, numRuns: 1000 },
  );
});

test('a damaged filter is read, or refused as invalid', () => {
  const junk = fc.oneof(
    fc.constantFrom(...'()"\'`,=<- \0', 'not ', 'struct(', 'constructor'),
    fc.string({ unit: 'binary' }),
  );
  let refused = 0;
  fc.assert(
    fc.property(filters, fc.nat(), fc.nat(5), junk, ({ text }, at, length, insert) => {
      const cut = at % (text.length + 1);
      try {
        run(text.slice(0, cut) + insert + text.slice(cut + length));
      } catch (error) {
        expect(error).toBeInstanceOf(LakewardenError);
        expect(error.type).toBe('invalid');
        refused++;
      }
    }),
    { seed: 14, numRuns: 3000 },
  );
  expect(refused).toBeGreaterThan(1500);
});
