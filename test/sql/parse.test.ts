import { expect, test } from 'vitest';
import { parseStatement } from '../../src/sql/parse.js';

const table = (...path) => ({ kind: 'table', path: ['default', 'main', ...path] });
const t = table('default', 't');

test.each([
  ['MSCK REPAIR TABLE t', { kind: 'repair', table: t, mode: 'ADD' }],
  [
    '\ufeff-- nightly\r\nrepair /* all; of it */ Table `t` sync Partitions ;\r\n',
    { kind: 'repair', table: t, mode: 'SYNC' },
  ],
  ['ALTER TABLE t RECOVER PARTITIONS', { kind: 'repair', table: t, mode: 'ADD' }],
  ['SHOW PARTITIONS main.a:b.`x.``y`', { kind: 'show-partitions', table: table('a', 'b', 'x.`y'), spec: {} }],
  [
    'SHOW PARTITIONS ventes.2026_données',
    { kind: 'show-partitions', table: table('ventes', '2026_données'), spec: {} },
  ],
  [
    `show partitions t partition (month = 01, date = DATE '2026-01-01', k = "it's", n = -1, z = null)`,
    { kind: 'show-partitions', table: t, spec: { month: '01', date: '2026-01-01', k: "it's", n: '-1', z: null } },
  ],
  [
    'ALTER TABLE t ADD IF NOT EXISTS PARTITION (a = 1) PARTITION (a = 2)',
    { kind: 'add-partitions', table: t, lenient: true, partitions: [{ spec: { a: '1' } }, { spec: { a: '2' } }] },
  ],
  [
    "ALTER TABLE t DROP PARTITION (a = '--;'), PARTITION (a = 2)",
    { kind: 'drop-partitions', table: t, lenient: false, partitions: [{ spec: { a: '--;' } }, { spec: { a: '2' } }] },
  ],
])('%j', (text, statement) => {
  expect(parseStatement(text)).toEqual(statement);
});

test.each([
  ['', 'line 1, column 1 of the statement: expected CALL, MSCK REPAIR TABLE, SHOW PARTITIONS or ALTER TABLE'],
  ['SELECT * FROM t', 'but found SELECT'],
  ['MSCK TABLE t', 'column 6 of the statement: expected REPAIR, but found TABLE'],
  [
    'MSCK REPAIR TABLE t\n  SINK PARTITIONS',
    'line 2, column 3 of the statement: expected ADD, DROP or SYNC PARTITIONS',
  ],
  ['SHOW PARTITIONS t; SHOW PARTITIONS u', 'column 20 of the statement: expected the end of the statement'],
  ['SHOW PARTITIONS web-logs', 'Put backticks around a name that has a hyphen'],
  ['SHOW PARTITIONS t /* open', 'this comment is never closed'],
  ['SHOW PARTITIONS t PARTITION (a = 1, A = 2)', 'The key A is given twice'],
  ['ALTER TABLE t ADD PARTITION (a = 1) LOCATION x', 'expected a location in quotes'],
  ["ALTER TABLE t DROP PARTITION (a = 1) LOCATION '/x'", 'expected the end of the statement'],
  ['ALTER TABLE t PARTITION (a = 1) TOUCH', 'expected SET LOCATION or RENAME TO'],
  ['ALTER TABLE t DROP PARTITION (a = 1) PURGE', 'never deletes files'],
  ["CALL sys.p(table => 't', 5)", 'expected name => value'],
  [String.raw`CALL sys.p('k = \'a\'')`, 'double it'],
])('%j is refused', (text, message) => {
  expect(() => parseStatement(text)).toThrow(message);
});

test('a statement has a longest length', () => {
  expect(() => parseStatement(`SHOW PARTITIONS t${' '.repeat(1_000_000)}`)).toThrow('at most 1000000 characters');
});
