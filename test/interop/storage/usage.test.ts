import {
  DeleteBucketCommand,
  DeleteObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  paginateListObjectsV2,
} from '@aws-sdk/client-s3';
import { expect, it } from 'vitest';
import { forEachInParallel } from '../../../src/support/parallel.js';
import { createBucket, s3Client, s3Settings } from '../../support/interop.js';
import { startUpkeep } from '../../upkeep/support.js';
import { refresh } from '../../usage/support.js';

it('measures on MinIO what the store itself lists, and keeps the figure when a bucket has gone', async () => {
  const [Bucket, other] = [await createBucket(), await createBucket()];
  const s3 = s3Client();
  const put = (Key, size, bucket = Bucket) =>
    s3.send(new PutObjectCommand({ Bucket: bucket, Key, Body: Buffer.alloc(size) }));
  const { client, create, write } = await startUpkeep({ storage: { s3: s3Settings() } });
  const plain = (name, location) => client.createTable({ name, format: 'parquet', location });
  await plain('t', `s3://${Bucket}/t`);
  await plain('t2', `s3a://${Bucket}/t2`);
  await plain('far', `s3://${other}/far`);
  await create('orders', { location: `s3://${Bucket}/orders` });
  // More than one page of a listing.
  await forEachInParallel(Array(1010).keys(), 16, (i) => put(`t/day=${i % 3}/${i}`, i % 17));
  await Promise.all([put('t/marker/', 0), put('t2/a b+c', 5), put('orders/data/a', 70), put('far/a', 9, other)]);
  await write('orders', [{ path: `s3://${Bucket}/orders/data/a`, size: 70 }]);

  const sizes = [9];
  for await (const { Contents } of paginateListObjectsV2({ client: s3 }, { Bucket })) {
    sizes.push(...Contents.filter(({ Key }) => !Key.endsWith('/')).map(({ Size }) => Size));
  }
  const listed = { files: sizes.length, bytes: sizes.reduce((sum, size) => sum + size) };
  expect(await refresh(client)).toMatchObject({ measured: 4, failed: 0 });
  const { total } = await client.getUsage({});
  expect(total).toMatchObject({ ...listed, stale: 0 });
  expect((await client.getTable({ name: 't2' })).size).toMatchObject({ files: 1, bytes: 5 });
  // Only the first metadata file is history.
  const first = await s3.send(new ListObjectsV2Command({ Bucket, Prefix: 'orders/metadata/00000-' }));
  expect(first.Contents.map(({ Size }) => Size)).toEqual([total.historyBytes]);

  await s3.send(new DeleteObjectCommand({ Bucket: other, Key: 'far/a' }));
  await s3.send(new DeleteBucketCommand({ Bucket: other }));
  expect(await refresh(client, { table: 'far' })).toMatchObject({ failed: 1 });
  expect((await client.getUsage({})).total).toMatchObject({ ...listed, stale: 1 });
});
