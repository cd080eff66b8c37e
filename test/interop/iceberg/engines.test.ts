import { expect, test } from 'vitest';
import { tempFolder } from '../../support/database.js';
import { createBucket, jars, listKeys, runPython, s3Settings } from '../../support/interop.js';
import { caller, startTestServer } from '../../support/server.js';

const readByAll = (name) => {
  const rows = [
    [1, name],
    [2, name],
  ];
  return { pyiceberg: rows, duckdb: rows, spark: rows };
};

const expected = {
  exchange: { pyiceberg: readByAll('py'), duckdb: readByAll('duck'), spark: readByAll('spark') },
  create_as_select: [
    [1, 'old'],
    [2, 'old'],
  ],
  merge: [
    [1, 'old'],
    [2, 'new'],
    [3, 'new'],
  ],
  evolve: [
    [
      [3, 'new', null],
      [4, 'dated', '2026-03-04'],
    ],
    [[0], [1]],
  ],
  branch: [[4], [5]],
  travel: [2, 2, 2],
  view: [[[1], [2]], [[5]], []],
  replace: [['fresh']],
};

test('PyIceberg, DuckDB and Spark share tables on local files and, with vended credentials or remote signing, on S3', async () => {
  const bucket = await createBucket();
  const signed = `s3://${await createBucket()}`;
  const storage = {
    s3: s3Settings(),
    sts: { roleArn: 'arn:minio:iam:::role/any' },
    stores: { signing: { ...s3Settings(), prefixes: [signed], remoteSigning: true } },
    roots: [`s3://${bucket}`, signed],
  };
  const server = await startTestServer({ storage, auth: { enabled: true } });
  for (const [name, location] of Object.entries({ lake: `s3://${bucket}/lake`, signed })) {
    await server.catalog.containers.create(caller, {
      name: { kind: 'catalog', path: ['default', name] },
      properties: { location },
    });
  }
  const tokenOf = async (principal, role) => {
    await server.catalog.roles.grant(caller, { principal, role, name: { kind: 'metalake', path: ['default'] } });
    return (await server.services.tokens.create(caller, { principal })).secret;
  };
  const secret = await tokenOf('ann', 'writer');

  const output = await runPython('iceberg', 'engines.py', [], {
    ICEBERG_URI: `${server.url}/iceberg`,
    ICEBERG_TOKEN: secret,
    ICEBERG_READER_TOKEN: await tokenOf('bob', 'reader'),
    ICEBERG_JARS: jars('iceberg').join(':'),
    ICEBERG_SCRATCH: await tempFolder(),
  });
  const results = JSON.parse(output.trim().split('\n').at(-1));
  for (const warehouse of ['main', 'lake']) {
    for (const [step, result] of Object.entries(expected)) {
      expect.soft(results[`${warehouse} ${step}`], `${warehouse} ${step}`).toEqual(result);
    }
  }
  expect.soft(results.versions).toEqual([
    true,
    2,
    [
      [1, '1'],
      [2, '7'],
    ],
  ]);
  expect.soft(results.register_again).toEqual([['fresh']]);
  expect.soft(results.without_token).toBe('refused');
  expect.soft(results.spark_without_token).toContain('NotAuthorizedException');
  expect.soft(results.odd_names).toEqual([[['a b+c', 'd/é']], [['`a b+c`.`d/é`']], [{ id: 1 }]]);

  const notSigned = expect.stringContaining('Failed to sign request 403');
  expect.soft(results['signed pyiceberg']).toEqual({
    rows: [{ id: 2, city: 'd/é' }],
    neighbour: notSigned,
    'delete with no body': notSigned,
    'reader writes': notSigned,
  });
  const outside = expect.stringContaining("lies outside the table's locations");
  expect.soft(results['signed spark']).toEqual({
    rows: [
      [1, 'a b+c'],
      [2, 'd/é'],
    ],
    'reader writes': expect.stringContaining('PutObject needs the role writer'),
    neighbour: [outside, outside, outside],
    'bulk delete with the neighbour': expect.stringContaining('Failed to delete 2 files'),
    'large file': 8 << 20,
    deleted: true,
  });

  // Spark's cherry-pick, had it arrived after the expiry of its source.
  expect.soft(results.cherry_pick).toEqual([[1], [2], [3]]);
  const picked = { kind: 'table', path: ['default', 'main', 'db', 'picked'] };
  const commit = (update) => server.services.iceberg.commit(caller, picked, { requirements: [], updates: [update] });
  const { refs, snapshots } = (await server.services.iceberg.tables.load(caller, picked)).metadata;
  await commit({ action: 'remove-snapshots', 'snapshot-ids': [refs.audit['snapshot-id']] });
  const snapshot = { ...snapshots.at(-1), 'snapshot-id': 1, 'sequence-number': 9 };
  await expect(commit({ action: 'add-snapshot', snapshot })).rejects.toThrow(/source snapshot \d+ has expired/);

  // Spark left the purge to the server, which waits for the retention.
  const story = await server.catalog.dropped.undrop(caller, {
    kind: 'table',
    path: ['default', 'main', 'db', 'story'],
  });
  expect(await server.services.storage.isEmpty(`${story.location}/data`)).toBe(false);

  expect(await listKeys(bucket, 'lake/db/by_spark/data/')).not.toEqual([]);
  for (const table of ['by_pyiceberg', 'by_duckdb', 'by_spark', 'story']) {
    const path = `/iceberg/v1/lake/namespaces/db/tables/${table}?purgeRequested=true`;
    expect((await server.request('DELETE', path, undefined, { authorization: `Bearer ${secret}` })).status).toBe(204);
  }
  await expect.poll(() => listKeys(bucket)).toEqual([]);
});
