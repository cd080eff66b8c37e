import { expect, test } from 'vitest';
import { jars, runPython } from '../../support/interop.js';
import { startSecuredServer } from '../../support/secured.js';

const seed = process.env.COMPACTION_SEED ?? '1';

test(`Spark, PyIceberg and DuckDB read the same rows after the server has compacted their tables (seed ${seed})`, async () => {
  const server = await startSecuredServer();
  const { token } = await server.user('ann', 'writer catalog main');
  const output = await runPython('iceberg', '../compaction/differential.py', [seed], {
    ICEBERG_URI: `${server.url}/iceberg`,
    ICEBERG_TOKEN: token,
    ICEBERG_SCRATCH: server.lake,
    ICEBERG_JARS: jars('iceberg').join(':'),
    SPARK_LOCAL_IP: '127.0.0.1',
  });
  const report = JSON.parse(output.trim().split('\n').at(-1));
  expect(Object.keys(report)).toHaveLength(6);
  expect(
    Object.entries(report).flatMap(([name, table]) => table.differences.map((each) => `${name}: ${each}`)),
  ).toEqual([]);
  for (const [name, table] of Object.entries(report)) {
    expect(table.rewrittenDataFiles, name).toBeGreaterThan(table.addedDataFiles);
    expect(table.rows, name).toBeGreaterThan(50);
    expect(table.rowIds, name).toBe(name.endsWith('v3') ? table.rows : 0);
    // PyIceberg deletes by rewriting files.
    if (!name.startsWith('pyiceberg'))
      expect(Math.min(table.deletedRows, table.removedDeleteFiles), name).toBeGreaterThan(0);
  }
});
