import { expect, test } from 'vitest';
import { createBucket, listKeys, s3Settings } from '../../support/interop.js';
import { startUpkeep } from '../../upkeep/support.js';

test('on S3 a trim deletes the files of old partitions, and none of a partition whose name begins the same', async () => {
  const bucket = await createBucket();
  const server = await startUpkeep({ storage: { s3: s3Settings() } });
  await server.client.alterCatalog({ name: 'main', set: { 'drop-retention': '0' } });
  const table = { name: 't', format: 'csv', columns: 'id int, dt string, zone string', partitionBy: 'dt, zone' };
  await server.client.createTable({ ...table, location: `s3://${bucket}/t` });
  const old = ['t/dt=2026-01-31/zone=a b%2Fé/1.csv', 't/dt=2026-01-31/zone=eu/nested/2.csv'];
  const kept = ['t/dt=2026-01-31-backup/zone=eu/3.csv', 't/dt=2026-02-01/zone=eu/4.csv'];
  for (const key of [...old, ...kept]) await server.services.storage.create(`s3://${bucket}/${key}`, '1\n');
  await server.client.runSql({ statement: 'MSCK REPAIR TABLE t' });

  const { result } = await server.trim('t', { column: 'dt', keep: '2026-02-01', dryRun: false });
  expect(result).toEqual({ partitions: 2, files: 2, bytes: 4, partitionsLeft: 1 });
  expect((await listKeys(bucket)).filter((key) => key.startsWith('t/')).sort()).toEqual(kept);
});
