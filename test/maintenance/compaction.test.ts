import { describe, expect, test } from 'vitest';
import { parsePolicyRules } from '../../src/client/policy-content.js';
import { measureTable } from '../../src/formats/iceberg/files/measure.js';
import { partitionLabel } from '../../src/formats/iceberg/files/partition-values.js';
import { planCompaction } from '../../src/iceberg/upkeep/compaction/policy-plan.js';
import { whereClause } from '../../src/iceberg/upkeep/compaction/where-clause.js';
import { fileStatistics } from '../../src/iceberg/upkeep/file-statistics.js';
import { MIB, metadataOf, newTable, smallFiles, storage } from './built-table.js';

function measured(add, options = {}) {
  const table = newTable(options);
  table.commit({ add });
  return measureTable(storage, metadataOf(table));
}

function plan({ partitions }, content = {}, tried = [], properties = {}) {
  return planCompaction(partitions, parsePolicyRules('compaction', content).content, properties, tried);
}

test('statistics are Gravitino’s', async () => {
  const { total } = await measured([
    ...[28, 32, 200].flatMap((size) => smallFiles(1, { size: size * MIB })),
    ...smallFiles(2, { content: 'position', size: MIB }),
    ...smallFiles(1, { content: 'equality', size: 2 * MIB }),
  ]);
  expect(fileStatistics(total)).toEqual({
    'custom-file-number': 6,
    'custom-data-file-number': 3,
    'custom-position-delete-file-number': 2,
    'custom-equality-delete-file-number': 1,
    'custom-delete-file-number': 3,
    'custom-small-file-number': 4,
    'custom-data-file-mse': ((100 * MIB) ** 2 + (96 * MIB) ** 2) / 3,
    'custom-avg-file-size': 44 * MIB,
    'custom-total-file-size': 264 * MIB,
  });
  const empty = await measureTable(storage, metadataOf(newTable()));
  expect(new Set(Object.values(fileStatistics(empty.total)))).toEqual(new Set([0]));
});

describe('the choice of partitions', () => {
  const big = smallFiles(1, { size: 500 * MIB, records: 100 });
  const options = (rewriteOptions) => ({ rewriteOptions });

  test.each([
    ['five small files', smallFiles(5), {}, '5 data files can be compacted'],
    ['one small file', smallFiles(1), {}, 'a lone small file cannot be improved'],
    ['one small file, whatever the options', smallFiles(1), options({ 'rewrite-all': true }), 'a lone small file'],
    ['four small files', smallFiles(4), {}, 'needs 5 small files'],
    ['two, if the policy says so', smallFiles(2), options({ 'min-input-files': 2 }), '2 data files can be compacted'],
    ['two that fill a target file', smallFiles(2), options({ 'target-file-size-bytes': 1500 }), 'can be compacted'],
    ['files just under the trigger', smallFiles(9, { size: 109 * MIB }), {}, 'do not meet the trigger'],
    ['files just over the trigger', smallFiles(9, { size: 108 * MIB }), {}, 'can be compacted'],
    ['a score of 0', smallFiles(9), { dataFileMseWeight: 0 }, 'do not meet the trigger'],
    [
      'few deleted rows',
      [...big, ...smallFiles(1, { content: 'position', records: 29 })],
      {},
      'delete-file-threshold=1',
    ],
    [
      'many deleted rows',
      [...big, ...smallFiles(1, { content: 'position', records: 30 })],
      {},
      'and 1 delete file can',
    ],
    [
      'a delete threshold',
      [...big, ...smallFiles(1, { content: 'equality' })],
      options({ 'delete-file-threshold': 1 }),
      'can be',
    ],
  ])('%s', async (_, files, content, reason) => {
    const result = plan(await measured(files), content);
    expect(result.reason).toContain(reason);
    expect(result.partitions).toHaveLength(result.reason.endsWith('can be compacted') ? 1 : 0);
    expect(result.whereClause).toBe('');
  });

  test('the table’s own target size counts', async () => {
    const files = await measured(smallFiles(9, { size: MIB }));
    expect(plan(files, {}, [], { 'write.target-file-size-bytes': `${MIB}` }).partitions).toEqual([]);
  });

  const regions = () =>
    measured(
      [
        ...smallFiles(5, { region: 'eu', size: 64 * MIB }),
        ...smallFiles(5, { region: 'us', size: 96 * MIB }),
        ...smallFiles(5, { size: 32 * MIB }),
        ...smallFiles(1, { region: 'lone' }),
      ],
      { partitioned: true },
    );

  test('the best partitions make one run, whose score is their mean', async () => {
    expect(plan(await regions(), { maxPartitionNum: 2 })).toMatchObject({
      whereClause: "(`region` IS NULL) OR (`region` = 'eu')",
      score: ((96 * MIB) ** 2 + (64 * MIB) ** 2) / 2,
      reason: '10 data files in 2 partitions can be compacted, with 1 more left for a later run',
    });
  });

  test('partitions that a run left as they were make way for the others', async () => {
    const files = await regions();
    const first = plan(files, { maxPartitionNum: 2 });
    const second = plan(files, { maxPartitionNum: 2 }, first.tried);
    expect(second.whereClause).toBe("(`region` = 'us')");
    expect(plan(files, {}, second.tried).reason).toBe('an earlier run could not improve these same files');
    const grown = await measured(smallFiles(6, { region: 'eu', size: 64 * MIB }), { partitioned: true });
    expect(plan(grown, {}, second.tried).whereClause).toBe("(`region` = 'eu')");
  });

  test('the clause stays short enough for one argument', async () => {
    const add = Array.from({ length: 20 }, (_, i) => smallFiles(5, { region: `${i}`.padEnd(10_000, 'x') })).flat();
    const result = plan(await measured(add, { partitioned: true }));
    expect(result.whereClause.length).toBeLessThan(60_000);
    expect(result.partitions).toHaveLength(5);
  });
});

describe('partition values', () => {
  const value = (sourceType, transform, value, source = ['c']) => ({
    column: { id: 1000, name: 'p', transform, source, sourceType },
    value,
  });

  test.each([
    ['string', 'identity', `it's \\ \${x}é`, `it's \\ \${x}é`, "`c` = 'it\\u0027s \\u005c \\u0024{x}\\u00e9'"],
    ['long', 'identity', 2n ** 62n + 1n, '4611686018427387905', '`c` = 4611686018427387905L'],
    ['boolean', 'identity', false, 'false', '`c` = false'],
    ['decimal(9, 2)', 'identity', Buffer.of(0xff, 0xfb), '-0.05', '`c` = -0.05BD'],
    ['date', 'identity', -1, '1969-12-31', "`c` = DATE '1969-12-31'"],
    ['timestamptz', 'identity', -500_000, '1969-12-31 23:59:59.5', "`c` = TIMESTAMP '1969-12-31 23:59:59.5Z'"],
    ['timestamp', 'identity', 60_000_000, '1970-01-01 00:01:00', "`c` = TIMESTAMP_NTZ '1970-01-01 00:01:00'"],
    ['date', 'year', 56, '2026', "`c` >= DATE '2026-01-01' AND `c` < DATE '2027-01-01'"],
    ['date', 'month', -1, '1969-12', "`c` >= DATE '1969-12-01' AND `c` < DATE '1970-01-01'"],
    [
      'timestamptz',
      'hour',
      25,
      '1970-01-02-01',
      "`c` >= TIMESTAMP '1970-01-02 01:00:00Z' AND `c` < TIMESTAMP '1970-01-02 02:00:00Z'",
    ],
    ['int', 'truncate[10]', -10, '-10', '`c` >= -10 AND `c` < 0'],
    ['string', 'truncate[2]', 'a%', 'a%', "startswith(`c`, 'a%')"],
    ['int', 'bucket[4]', null, 'null', '`c` IS NULL'],
    ['int', 'bucket[4]', 3, '3', undefined],
    ['double', 'identity', 0.1, '0.1', undefined],
    ['date', 'identity', 2 ** 31 - 1, '2147483647', undefined],
    ['uuid', 'identity', Buffer.alloc(16, 0xab), 'abababab-abab-abab-abab-abababababab', undefined],
  ])('%s under %s: %s', (type, transform, raw, label, sql) => {
    expect(partitionLabel([value(type, transform, raw)])).toBe(`p=${label}`);
    expect(whereClause([[value(type, transform, raw)]])).toBe(sql ? `(${sql})` : '');
  });

  test('what SQL cannot select widens the clause', () => {
    const nested = value('int', 'identity', 1, ['a`b', 'c']);
    const buckets = [0, 1].map((bucket) => [nested, value('int', 'bucket[2]', bucket)]);
    expect(whereClause(buckets)).toBe('(`a``b`.`c` = 1)');
    expect(whereClause([...buckets, []])).toBe('');
  });
});
