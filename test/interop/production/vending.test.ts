import { S3 } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { parseName } from '../../../src/model/names.js';
import { createBucket, listKeys, s3Settings } from '../../support/interop.js';
import { startSecuredServer } from '../../support/secured.js';
import { caller } from '../../support/server.js';

async function start(s3 = s3Settings()) {
  const Bucket = await createBucket();
  const storage = { roots: [`s3://${Bucket}/lake`], s3, sts: { roleArn: 'arn:minio:iam:::role/any' } };
  const server = await startSecuredServer({ storage, logLevel: 'debug' });
  const { services, catalog } = server;
  const vend = async (name: string, role: string) => {
    const table = await catalog.entities.resolveTable(caller, parseName('table', name), 'read');
    const grants = { roles: new Map([[table.parent.id, [role]]]), ancestors: new Set() };
    const [{ properties }] = await services.credentials.forTable({ ...caller, grants }, table);
    const { 's3.endpoint': endpoint, 's3.region': region } = properties;
    const credentials = {
      accessKeyId: properties['s3.access-key-id'],
      secretAccessKey: properties['s3.secret-access-key'],
      sessionToken: properties['s3.session-token'],
    };
    const client = new S3({ endpoint, region, credentials, forcePathStyle: true });
    onTestFinished(() => client.destroy());
    return { client, credentials };
  };
  return { ...server, Bucket, vend };
}

const denied = { name: 'AccessDenied' };

test("credentials for one table reach neither its neighbour, nor beyond the caller's role", async () => {
  const { admin, Bucket, vend, logs } = await start();
  for (const name of ['orders', 'orders_v2']) {
    await admin.createTable({ name, format: 'parquet', columns: 'id long', location: `s3://${Bucket}/lake/${name}` });
    await (await vend(name, 'writer')).client.putObject({ Bucket, Key: `lake/${name}/part-0`, Body: name });
  }
  const [writer, reader] = [await vend('orders', 'writer'), await vend('orders', 'reader')];
  for (const { client } of [writer, reader]) {
    expect(await (await client.getObject({ Bucket, Key: 'lake/orders/part-0' })).Body.transformToString()).toBe(
      'orders',
    );
    expect((await client.listObjectsV2({ Bucket, Prefix: 'lake/orders/' })).Contents).toHaveLength(1);
    await expect(client.getObject({ Bucket, Key: 'lake/orders_v2/part-0' })).rejects.toMatchObject(denied);
    await expect(client.deleteObject({ Bucket, Key: 'lake/orders_v2/part-0' })).rejects.toMatchObject(denied);
    for (const Prefix of ['', 'lake/', 'lake/orders', 'lake/orders_v2/']) {
      await expect(client.listObjectsV2({ Bucket, Prefix })).rejects.toMatchObject(denied);
    }
  }
  await expect(reader.client.putObject({ Bucket, Key: 'lake/orders/part-1', Body: '' })).rejects.toMatchObject(denied);
  await expect(reader.client.deleteObject({ Bucket, Key: 'lake/orders/part-0' })).rejects.toMatchObject(denied);
  expect(await listKeys(Bucket)).toEqual(['lake/orders/part-0', 'lake/orders_v2/part-0']);
  expect(JSON.stringify([writer.credentials, logs])).not.toContain(s3Settings().secretAccessKey);
});

test("the server's keys are in no reply or log when S3 refuses them", async () => {
  const keys = { accessKeyId: 'SERVERACCESSKEY', secretAccessKey: 'server-secret-key' };
  const { admin, Bucket, logs, services } = await start({ ...s3Settings(), ...keys });
  const location = `s3://${Bucket}/lake/t`;
  const errors = [
    await admin.createTable({ name: 't', format: 'parquet', columns: 'id long', location }).catch(String),
    await services.credentials.forReservations(caller, [{ resolved: location }]).catch(String),
  ];
  expect(errors).toEqual([expect.stringContaining('403'), expect.stringContaining('STS issued no credentials')]);
  expect(JSON.stringify([errors, logs])).not.toMatch(/SERVERACCESSKEY|server-secret-key/);
});

test('on S3 too, a drop leaves whole a table whose prefix only starts alike', async () => {
  const { admin, Bucket, services } = await start();
  for (const name of ['orders', 'orders_v2']) {
    const { location } = await admin.createTable({
      name,
      format: 'parquet',
      columns: 'id long',
      location: `s3a://${Bucket}/lake/${name}`,
    });
    await services.storage.create(`${location}part-0`, name);
  }
  const same = { name: 'again', format: 'parquet', columns: 'id long', location: `s3://${Bucket}/lake/orders/` };
  await expect(admin.createTable(same)).rejects.toThrow('overlaps');
  await admin.dropTable({ name: 'orders', now: true });
  await expect.poll(() => listKeys(Bucket)).toEqual(['lake/orders_v2/part-0']);
});
