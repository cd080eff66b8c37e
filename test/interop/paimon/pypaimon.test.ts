import { expect, it } from 'vitest';
import { parseName } from '../../../src/model/names.js';
import { parquet, tree } from '../../adopt/support.js';
import { managedTable, startSecured, TABLES } from '../../paimon/support.js';
import { createBucket, runPython, s3Settings } from '../../support/interop.js';
import { caller, startTestServer } from '../../support/server.js';

it.each(['local files', 'MinIO'])('pypaimon writes, reads and pages a format table on %s', async (storage) => {
  const { url, lake, client } = await startTestServer({ storage: { s3: s3Settings() } });
  await client.addTable({ name: 'adopted', location: tree({ 'k=a/part-0.parquet': parquet() }) });
  const root = storage === 'MinIO' ? `s3://${await createBucket()}/lake` : lake;

  const seen = JSON.parse(await runPython('paimon', 'client.py', [url, root]));
  const [first, second] = ['2026-01-01', '2026-01-02'];
  expect(seen.written).toHaveLength(6);
  expect(seen).toEqual({
    written: seen.written,
    read: seen.written,
    'before repair': [[]],
    'after repair': [
      [
        [first, '9', 2],
        [first, '10', 1],
      ],
      [
        [second, '1', 1],
        [second, '2', 1],
      ],
      [[second, '3', 1]],
    ],
    'one day': [
      [
        [first, '9', 2],
        [first, '10', 1],
      ],
      [[first, '23', -1]],
    ],
    adopted: ['a', 'b', 'c'].map((item, i) => ({ id: i + 1, item, k: 'a' })),
    columns: ['id', 'tags', 'at', 'dt', 'hr', 'note'],
    tables: [['default', 'sales'], ['renamed']],
    native: expect.stringContaining('A native Paimon table is not supported'),
    left: ['default'],
  });
});

it('pypaimon needs a token and no S3 keys, where the server vends credentials', async () => {
  const location = `s3://${await createBucket()}/lake`;
  const { as, url, catalog } = await startSecured({
    roots: [location],
    s3: s3Settings(),
    sts: { roleArn: 'arn:minio:iam:::role/any' },
  });
  await catalog.containers.alter(caller, parseName('schema', 'default'), () => ({ properties: { location } }));
  const [writer, reader] = [await as('writer'), await as('reader')];
  await writer.paimon('POST', TABLES, managedTable('orders'));
  const empty = managedTable('empty');
  await writer.paimon('POST', TABLES, { ...empty, schema: { ...empty.schema, partitionKeys: [] } });
  // A client that got no keys would look for them elsewhere, so first see that it will get some.
  expect((await writer.request('GET', '/paimon/v1/config')).body.defaults).toEqual({ 'data-token.enabled': 'true' });
  expect((await writer.paimon('GET', `${TABLES}/orders/token`)).body.token['s3.session.token']).toBeTruthy();

  expect(JSON.parse(await runPython('paimon', 'vended.py', [url, writer.secret, reader.secret]))).toEqual({
    empty: [[], [{ id: 2, k: 'b' }]],
    read: [
      { id: 1, k: 'a' },
      { id: 3, k: 'a' },
    ],
    'reader writes': expect.stringContaining('ACCESS_DENIED'),
    // pyarrow makes a directory only if it may list the whole bucket.
    'new directory': expect.stringContaining('HeadBucket'),
    'no token': 'NotAuthorizedException',
  });
});
