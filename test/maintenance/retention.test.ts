import { symlinkSync } from 'node:fs';
import { relative } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { visitFreedFiles } from '../../src/formats/iceberg/files/freed.js';
import { planExpiry } from '../../src/formats/iceberg/files/retention.js';
import { disablesGc } from '../../src/model/entity.js';
import { metadataOf, newTable, reachableFiles, storage } from './built-table.js';
import { DAY } from './table-builder.js';

const NOW = 1000 * DAY;

/** Snapshots are [id, parent, days ago]. */
function history(snapshots, refs, properties = {}) {
  return {
    properties,
    refs,
    snapshots: snapshots.map(([id, parent, daysAgo]) => ({
      'snapshot-id': id,
      'parent-snapshot-id': parent,
      'timestamp-ms': NOW - daysAgo * DAY,
    })),
  };
}
const branch = (id, settings = {}) => ({ type: 'branch', 'snapshot-id': id, ...settings });
const tag = (id, settings = {}) => ({ type: 'tag', 'snapshot-id': id, ...settings });
const line = [30, 20, 10, 4, 1].map((daysAgo, i) => [i + 1, i || undefined, daysAgo]);

describe('what expires', () => {
  test.each([
    ['five days by default', { main: branch(5) }, {}, {}, [1, 2, 3]],
    ['the head stays at any age', { main: branch(5) }, {}, { maxSnapshotAge: 0 }, [1, 2, 3, 4]],
    ['exactly as old as the limit stays', { main: branch(5) }, {}, { maxSnapshotAge: 20 * DAY }, [1]],
    ['retainLast', { main: branch(5) }, {}, { retainLast: 4 }, [1]],
    ['the table’s age', { main: branch(5) }, { 'history.expire.max-snapshot-age-ms': `${15 * DAY}` }, {}, [1, 2]],
    ['the table’s count', { main: branch(5) }, { 'history.expire.min-snapshots-to-keep': '3' }, {}, [1, 2]],
    ['a tag keeps one snapshot', { main: branch(5), t: tag(2) }, {}, {}, [1, 3]],
    [
      'a branch’s count wins',
      { main: branch(5), b: branch(3, { 'min-snapshots-to-keep': 2 }) },
      {},
      { retainLast: 1 },
      [1],
    ],
    ['a branch’s age wins', { main: branch(5, { 'max-snapshot-age-ms': 25 * DAY }) }, {}, { maxSnapshotAge: 0 }, [1]],
    ['forever', { main: branch(5, { 'max-snapshot-age-ms': 2n ** 63n - 1n }) }, {}, {}, []],
    ['young snapshots that a rollback left', { main: branch(2) }, {}, {}, [1, 3]],
    ['no refs', {}, {}, {}, [1, 2, 3]],
  ])('%s', (_, refs, properties, retention, expired) => {
    expect(planExpiry(history(line, refs, properties), retention, NOW)).toMatchObject({ snapshots: expired, refs: [] });
  });

  test('refs past their age go, except main', () => {
    const refs = { main: branch(3), old: tag(1), kept: tag(2, { 'max-ref-age-ms': 21 * DAY }), young: branch(5) };
    const metadata = history(line, refs, { 'history.expire.max-ref-age-ms': `${2 * DAY}` });
    expect(planExpiry(metadata, {}, NOW)).toMatchObject({ snapshots: [1], refs: ['old'] });
  });

  test('a branch ends at its first old snapshot, though clocks made an earlier one look young', () => {
    const skewed = [
      [1, undefined, 1],
      [2, 1, 9],
      [3, 2, 0],
    ];
    expect(planExpiry(history(skewed, { main: branch(3) }), {}, NOW).snapshots).toEqual([1, 2]);
  });

  test.each(['7d', '', '-1', '1e3'])('the retention %j is an error, and not the default', (value) => {
    const metadata = history(line, { main: branch(5) }, { 'history.expire.max-snapshot-age-ms': value });
    expect(() => planExpiry(metadata, {}, NOW)).toThrow('history.expire.max-snapshot-age-ms must be a whole number');
  });

  test('a cycle of parents is an error', () => {
    expect(() =>
      planExpiry(
        history(
          [
            [1, 2, 1],
            [2, 1, 1],
          ],
          { main: branch(2) },
        ),
        {},
        NOW,
      ),
    ).toThrow('its own ancestor');
  });

  test('gc.enabled must be absent or true', () => {
    const values = [undefined, 'TRUE', 'false', 'no', ''];
    expect(values.map((value) => !disablesGc({ 'gc.enabled': value }))).toEqual([true, true, false, false, false]);
  });

  test('nextAt is the first moment at which something expires', () => {
    const age = fc.option(
      fc.integer({ min: 1, max: 40 }).map((days) => days * DAY),
      { nil: undefined },
    );
    const ref = fc.record({
      type: fc.constantFrom('branch', 'tag'),
      'snapshot-id': fc.integer({ min: 1, max: 5 }),
      'max-ref-age-ms': age,
      'max-snapshot-age-ms': age,
      'min-snapshots-to-keep': fc.integer({ min: 1, max: 5 }),
    });
    const property = fc.property(fc.dictionary(fc.constantFrom('main', 'a', 'b'), ref), (refs) => {
      const due = (now) => {
        const plan = planExpiry(history(line, refs), {}, now);
        return plan.snapshots.length + plan.refs.length > 0;
      };
      const { nextAt } = planExpiry(history(line, refs), {}, 0);
      if (nextAt === undefined) expect(due(NOW * 10)).toBe(false);
      else expect([due(nextAt - 1), due(nextAt)]).toEqual([false, true]);
    });
    fc.assert(property, { seed: 7, numRuns: 300 });
  });
});

describe('what an expiry frees', () => {
  async function freedFiles(table, ...snapshots) {
    const ids = snapshots.map((snapshot) => snapshot['snapshot-id']);
    const files = [];
    await visitFreedFiles(storage, metadataOf(table), ids, {}, async (some) => files.push(...some));
    return files;
  }
  const freed = async (table, ...snapshots) =>
    (await freedFiles(table, ...snapshots)).map((file) => relative(table.location, file.location)).sort();
  const data = (paths) => paths.filter((path) => path.startsWith('data/'));

  test('removed files, with their manifests, lists and statistics', async () => {
    const table = newTable();
    const first = table.commit({ add: ['a', 'b', { name: 'gone', content: 'equality' }] });
    const second = table.commit({ add: ['c'], remove: ['a', 'gone'] });
    table.statistics(first, 'old.stats');
    table.statistics(first, 'shared.parquet', 'partition-statistics');
    table.statistics(second, 'shared.parquet', 'partition-statistics');
    expect(await freed(table, first)).toEqual([
      'data/a',
      'data/gone',
      ...['list-1.avro', 'manifest-1.avro', 'manifest-2.avro', 'old.stats'].map((name) => `metadata/${name}`),
    ]);
  });

  test('not a file that still holds one live deletion vector', async () => {
    const table = newTable();
    const path = table.write('data/vectors.puffin');
    const first = table.commit({ add: ['a', ...['v1', 'v2'].map((name) => ({ name, path, content: 'position' }))] });
    table.commit({ remove: ['v1'] });
    expect(data(await freed(table, first))).toEqual([]);
  });

  test.each([
    ['file:', (table) => `file:${table.location}/data/a`],
    ['file://', (table) => `file://${table.location}//data/./a`],
    ['a link', (table) => `${table.location}-link/data/a`],
    ['a path that cannot be placed', () => 'viewfs://cluster/data/a'],
  ])('not a file that is retained through %s', async (_, spell) => {
    const table = newTable();
    const first = table.commit({ add: ['a', 'b'] });
    symlinkSync(table.location, `${table.location}-link`);
    table.commit({ remove: ['a', 'b'], add: [{ name: 'again', path: spell(table) }] });
    expect(data(await freed(table, first))).toEqual(['data/b']);
  });

  test('a file whose name is also that of a retained one elsewhere', async () => {
    const table = newTable();
    const first = table.commit({ add: ['x/part-0', 'y/part-0'] });
    table.commit({ remove: ['x/part-0'] });
    expect(data(await freed(table, first))).toEqual(['data/x/part-0']);
  });

  test('an S3 key is matched across schemes, and named exactly as it was written', async () => {
    const table = newTable();
    const add = [
      { name: 'a', path: 's3a://lake/t/a' },
      { name: 'b', path: 's3a://lake/t//b' },
    ];
    const first = table.commit({ add });
    table.commit({ remove: ['a', 'b'], add: [{ name: 'again', path: 's3://lake/t/a' }] });
    const files = await freedFiles(table, first);
    expect(files.filter((file) => file.kind === 'data')).toEqual([
      { kind: 'data', location: 's3://lake/t//b', size: 1000 },
    ]);
  });

  test('in any history, exactly what was reachable before and is not afterwards', async () => {
    const step = fc.record({ parent: fc.nat(), remove: fc.array(fc.nat(7)), expire: fc.boolean() });
    const property = fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 8 }), async (steps) => {
      const table = newTable();
      const { snapshots } = table.metadata;
      for (const [i, { parent, remove }] of steps.entries()) {
        table.commit({
          branch: null,
          parent: snapshots[parent % i],
          add: [`f${i}`],
          remove: remove.map((n) => `f${n}`),
        });
      }
      const before = await reachableFiles(storage, { snapshots });
      const after = await reachableFiles(storage, { snapshots: snapshots.filter((_, i) => !steps[i].expire) });
      const expected = [...before.keys()]
        .filter((path) => !after.has(path))
        .map((path) => relative(table.location, path));
      expect(await freed(table, ...snapshots.filter((_, i) => steps[i].expire))).toEqual(expected.sort());
    });
    await fc.assert(property, { seed: 7, numRuns: 25 });
  });
});
