import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesIn } from '../../iceberg/support.js';
import { startMaintained } from '../../maintenance/maintained.js';
import { tempFolder } from '../../support/database.js';
import { runPython } from '../../support/interop.js';

test('health, expiry and purge work on a table whose totals DuckDB overstates, and stop at a cut list', async () => {
  const server = await startMaintained();
  const env = { ICEBERG_URI: `${server.url}/iceberg`, ICEBERG_TOKEN: 'any', ICEBERG_SCRATCH: await tempFolder() };
  const duckdb = async (step) => JSON.parse(await runPython('iceberg', 'duckdb_deletes.py', [step], env));
  const namespace = '/iceberg/v1/main/namespaces/default';
  const expire = () => server.expire('t', { olderThan: '0s', retainLast: 1 });
  expect(await duckdb('write')).toEqual([3]);

  // Registered again, the table's folder is adopted, so a purge must find its files in the manifests.
  const { metadata, 'metadata-location': file } = (await server.request('GET', `${namespace}/tables/t`)).body;
  await server.request('DELETE', `${namespace}/tables/t?purgeRequested=false`);
  await server.request('POST', `${namespace}/register`, { name: 't', 'metadata-location': file });
  const purge = () => server.request('DELETE', '/warden/v1/tables/t?files=purge&now=true');

  const { summary, 'manifest-list': list } = metadata.snapshots.at(-1);
  const whole = readFileSync(list);
  const files = filesIn(metadata.location);
  for (const length of [whole.indexOf(whole.subarray(-16)) + 16, whole.length - 20]) {
    writeFileSync(list, whole.subarray(0, length));
    await expect(server.client.getTableHealth({ name: 't' })).rejects.toThrow('cannot be read whole');
    expect(await expire()).toMatchObject({ status: 'failed', reason: expect.stringContaining('cannot be read whole') });
    expect((await purge()).text).toContain('cannot be read whole');
    expect(filesIn(metadata.location)).toEqual(files);
  }
  writeFileSync(list, whole);

  expect(summary['total-delete-files']).toBe('2');
  expect(await server.client.getTableHealth({ name: 't' })).toMatchObject({
    total: { dataFiles: 1, positionDeleteFiles: 1 },
  });
  expect((await expire()).status).toBe('succeeded');
  expect((await server.metadata('t')).snapshots).toHaveLength(1);
  expect(await duckdb('read')).toEqual([3]);
  expect((await purge()).status).toBe(200);
  await expect.poll(() => filesIn(metadata.location).filter((each) => !each.endsWith('.json'))).toEqual([]);
});
