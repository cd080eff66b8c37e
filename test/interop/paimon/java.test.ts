import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test, vi } from 'vitest';
import { parseName } from '../../../src/model/names.js';
import { startSecured } from '../../paimon/support.js';
import { createBucket, jars, listKeys, s3Settings } from '../../support/interop.js';
import { caller } from '../../support/server.js';

test("Paimon's Java client works with vended credentials, asks for few, and reaches no neighbour", async () => {
  const bucket = await createBucket();
  const location = `s3://${bucket}/lake`;
  // MinIO takes such a name too, and then refuses the part of the policy that is meant for AWS.
  const sts = { roleArn: 'arn:aws:iam::123456789012:role/any' };
  const { as, url, catalog, services } = await startSecured({ roots: [location], s3: s3Settings(), sts });
  await catalog.containers.alter(caller, parseName('schema', 'default'), () => ({ properties: { location } }));
  const [writer, reader] = [await as('writer'), await as('reader')];
  const elsewhere = {
    name: 'made_elsewhere',
    columns: [{ name: 'id', type: 'long' }],
    properties: { format: 'parquet' },
  };
  expect(
    (await writer.request('POST', '/api/metalakes/default/catalogs/main/schemas/default/tables', elsewhere)).status,
  ).toBe(200);
  const tokenCalls = vi.spyOn(services.credentials, 'forTable');

  const source = fileURLToPath(new URL('Vended.java', import.meta.url));
  const options = ['-XX:TieredStopAtLevel=1', '-cp', jars('paimon').join(delimiter)];
  const { stdout } = await promisify(execFile)('java', [...options, source, url, writer.secret, reader.secret]);
  const denied = expect.stringMatching(/AccessDenied/);
  expect(
    Object.fromEntries(
      stdout
        .trim()
        .split('\n')
        .map((line) => line.split('\t')),
    ),
  ).toEqual({
    empty: '[[], [], [], []]',
    write: '[[1 a, 2 b c], [3 n], [4 u]]',
    overwrite: '[2 b c, 5 a]',
    read: '[2 b c, 5 a]',
    'reader writes': denied,
    'list neighbour': denied,
    'read neighbour': denied,
    'write neighbour': denied,
  });
  // One for each table that each of the two has loaded.
  expect(tokenCalls).toHaveBeenCalledTimes(5);

  for (const name of ['orders', 'orders_v2', 'unmanaged', 'made_elsewhere']) {
    await catalog.drops.drop(caller, parseName('table', name), { files: 'purge', now: true });
  }
  await expect.poll(() => listKeys(bucket)).toEqual([]);
});
