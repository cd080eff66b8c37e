import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { FileSet, liesBelow } from '../../src/storage/file-set.js';
import { HashSet } from '../../src/support/hash-set.js';
import { tempFolder } from '../support/database.js';

test('a hash set finds all that was added, and none of as many texts that are nearly the same', () => {
  const set = new HashSet();
  const path = (n) => `/lake/orders/data/day=${n % 365}/part-${n}.parquet`;
  const numbers = Array.from({ length: 100_000 }, (_, i) => 2 * i);
  expect(numbers.filter((n) => !set.add(path(n)))).toEqual([]);
  expect(numbers.filter((n) => !set.has(path(n)) || set.add(path(n)))).toEqual([]);
  expect(numbers.filter((n) => set.has(path(n + 1)))).toEqual([]);
});

test('a file set knows a file under every spelling', async () => {
  const root = await tempFolder();
  mkdirSync(`${root}/t`);
  symlinkSync(`${root}/t`, `${root}/link`);
  const files = new FileSet(createStorage());
  await files.add([`file:${root}/t/a`, `file://${root}//t/./b`, `${root}/link/c`, 's3a://Lake/t//d', 'viewfs://x/e']);
  const asked = [...'abcdef'].map((name) => `${root}/t/${name}`).concat('s3://lake/t/d', 's3://lake/t/a');
  expect(asked.map((file) => files.has(file))).toEqual([true, true, true, false, true, false, true, false]);
});

test('a key lies below a directory only if it does so with and without its dot segments', () => {
  const below = (key) => liesBelow('s3://lake/t', `s3://lake/${key}`);
  expect(['t/a', 't//a', 't/../u/a', 'u/../t/a', 't2/a', 't'].map(below)).toEqual([
    true,
    true,
    false,
    false,
    false,
    false,
  ]);
});
