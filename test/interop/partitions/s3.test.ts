import { readFileSync } from 'node:fs';
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { chunks } from '../../../src/support/chunks.js';
import { actions, numbered, startLake } from '../../partitions/lake.js';
import { WRITTEN } from '../../partitions/written.js';
import { createBucket, listKeys, s3Client, s3Settings } from '../../support/interop.js';
import { startS3Proxy } from './s3-proxy.js';

/** A table over keys that have no directory markers. */
async function onS3(keys, paths, Body = 'x') {
  const proxy = await startS3Proxy(s3Settings().endpoint);
  onTestFinished(proxy.close);
  const Bucket = await createBucket();
  const put = (path, content = Body) =>
    s3Client().send(new PutObjectCommand({ Bucket, Key: `t/${path}`, Body: content }));
  const remove = (path) => s3Client().send(new DeleteObjectCommand({ Bucket, Key: `t/${path}` }));
  const lake = await startLake({ storage: { s3: { ...s3Settings(), endpoint: proxy.endpoint } } });
  const t = await lake.table(keys, [], { location: `s3a://${Bucket}/t` });
  for (const some of chunks(paths, 16)) await Promise.all(some.map((path) => put(path)));
  proxy.requests.length = 0;
  return { t, proxy, put, remove, Bucket };
}

test.each([1, 2])('partitions are found from the keys alone, as writer %i spells them', async (column) => {
  const written = WRITTEN.filter((row) => row[column] !== undefined);
  const { t } = await onS3('k string', [
    ...written.map((row) => `${row[column]}/data`),
    'k=plain_$folder$',
    '_temporary/0/k=x/data',
  ]);
  expect((await t.repair()).totals).toMatchObject({ added: written.length, skipped: 0 });
  expect(new Map((await t.list()).map(({ location, values }) => [location, values[0]]))).toEqual(
    new Map(written.map((row) => [`${t.root}/${row[column]}`, row[0]])),
  );
  expect((await t.repair()).rows).toEqual([]);
  await t.repair({ target: 'STATISTICS' });
  expect(new Set((await t.list()).map(({ statistics }) => statistics.files))).toEqual(new Set([1]));
});

test('requests follow parents and pages, and a listing that fails midway changes nothing', async () => {
  const { t, proxy, Bucket } = await onS3('d int, h int', [
    'd=2/h=1/data',
    ...numbered(1050, (h) => `d=1/h=${h}/data`),
  ]);
  await t.add([
    { d: '1', h: '999' },
    { d: '9', h: '9' },
  ]);
  const before = await t.list();
  const secondPage = (query) => query.has('continuation-token');
  for (const [deny, target] of [
    [secondPage],
    [(query) => query.get('prefix') === 't/d=2/'],
    [secondPage, 'STATISTICS'],
  ]) {
    proxy.deny = deny;
    await expect(t.repair({ target })).rejects.toThrow('Nothing was changed');
    expect(await t.list()).toEqual(before);
  }
  Object.assign(proxy, { deny: () => false, requests: [] });
  expect((await t.repair()).totals).toMatchObject({ found: 1051, added: 1050, dropped: 1 });
  expect(proxy.requests.map((query) => query.get('prefix')).sort()).toEqual(['t/', 't/d=1/', 't/d=1/', 't/d=2/']);
  expect(await listKeys(Bucket)).toHaveLength(1051);
});

test('rows come from footers, markers are not files, and an emptied prefix is a missing root', async () => {
  const parquet = readFileSync(new URL('../../partitions/fixtures/three-rows.parquet', import.meta.url));
  const { t, put, remove } = await onS3('n int', ['n=1/a.parquet'], parquet);
  await put('n=2/', Buffer.alloc(0));
  expect(actions(await t.repair())).toEqual(['ADD n=1', 'ADD n=2']);
  await t.repair({ target: 'STATISTICS' });
  expect((await t.list()).map(({ statistics }) => statistics)).toMatchObject([
    { files: 1, bytes: parquet.length, rows: 3 },
    { files: 0, rows: 0 },
  ]);
  await Promise.all(['n=1/a.parquet', 'n=2/'].map(remove));
  for (const target of ['PARTITIONS', 'STATISTICS'])
    await expect(t.repair({ target })).rejects.toThrow('does not exist');
  expect(await t.names()).toEqual(['n=1', 'n=2']);
});
