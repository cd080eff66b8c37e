import { PutObjectCommand } from '@aws-sdk/client-s3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createStorage } from '../../../src/storage/create-storage.js';
import { objectStoreSuite, storageSuite } from '../../storage/suite.js';
import { createBucket, listKeys, s3Client, s3Settings } from '../../support/interop.js';

async function open(settings = {}) {
  const bucket = await createBucket();
  const storage = createStorage({ s3: { ...s3Settings(), ...settings } });
  onTestFinished(() => storage.close());
  const put = (Key, text = 'x') =>
    s3Client().send(new PutObjectCommand({ Bucket: bucket, Key, Body: Buffer.from(text) }));
  return { storage, bucket, root: `s3://${bucket}`, missing: 's3://no-such-bucket', put, keys: () => listKeys(bucket) };
}

describe('S3 storage', () => {
  storageSuite(() => open());
  objectStoreSuite(open, (root) => [root.replace('s3', 's3a'), root.replace('s3', 's3n')]);

  it('tells a missing bucket from a missing file', async () => {
    const { storage, missing } = await open();
    const expected = { type: 'not-found', subject: { kind: 'bucket', name: 'no-such-bucket' } };
    await expect(storage.read(`${missing}/t`)).rejects.toMatchObject(expected);
    await expect(storage.deleteFiles(missing, [`${missing}/f`])).rejects.toMatchObject(expected);
  });

  it('names the cause when its credentials are refused', async () => {
    const { storage, root } = await open({ secretAccessKey: 'mistyped' });
    await expect(storage.isEmpty(`${root}/t`)).rejects.toMatchObject({
      type: 'unavailable',
      message: expect.stringContaining('SignatureDoesNotMatch'),
    });
  });
});
