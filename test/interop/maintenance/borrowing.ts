// Tables that use files in other tables' locations, as Spark and PyIceberg make them. They share expiry.test.ts's session.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseName } from '../../../src/model/names.js';
import { put } from '../../catalog/fixture.js';
import { startMaintained } from '../../maintenance/maintained.js';
import { createBucket, listKeys, runPython, s3Settings } from '../../support/interop.js';
import { caller } from '../../support/server.js';
import { connect, type startSpark } from './spark-session.js';

const needed = [{ name: 'default.main.default.borrower', dropped: false }];
const everything = { olderThan: '0s', retainLast: 1 };

export function borrowingTests(session: () => ReturnType<typeof startSpark>) {
  const sql = (statement: string) => session().sql(statement);
  const ids = async (table: string) => (await sql(`select id from ${table} order by id`)).flat();

  test("a file that PyIceberg's add_files took outlives its source, and goes with the last snapshot that has it", async () => {
    const { client, url, expire } = await startMaintained();
    const pyiceberg = (...args) =>
      runPython('iceberg', join(import.meta.dirname, 'borrow.py'), [`${url}/iceberg`, ...args]);
    const { location } = await client.createTable({ name: 'source', format: 'parquet', columns: 'id long' });
    const other = put(location);
    await pyiceberg('add', join(location, 'lent.parquet'));
    await client.dropTable({ name: 'source', now: true });
    await expect.poll(() => existsSync(other)).toBe(false);
    expect((await client.listLocations({ table: 'source' })).items).toMatchObject([
      { state: 'reclaiming', neededBy: needed },
    ]);

    expect(JSON.parse(await pyiceberg('read-and-delete'))).toEqual([1, 2, 3]);
    await expire('borrower', everything);
    await expect.poll(() => existsSync(location)).toBe(false);
  });

  test("so do the files that Spark's add_files took", async () => {
    const server = await startMaintained();
    const { client, expire } = server;
    const catalog = await connect(session(), server);
    const t = `${catalog}.default.borrower`;
    const { location } = await client.createTable({ name: 'source', format: 'parquet', columns: 'id long' });
    await sql(`insert overwrite directory '${location}' using parquet select id from range(1, 4, 1, 2)`);
    await sql(`create table ${t} (id long)`);
    await sql(`call ${catalog}.system.add_files('default.borrower', '\`parquet\`.\`${location}\`')`);
    await client.dropTable({ name: 'source', now: true });
    await expect.poll(() => existsSync(join(location, '_SUCCESS'))).toBe(false);
    expect(await ids(t)).toEqual([1, 2, 3]);

    await sql(`insert overwrite ${t} select id from ${t}`);
    await expire('borrower', everything);
    await expect.poll(() => existsSync(location)).toBe(false);
    expect(await ids(t)).toEqual([1, 2, 3]);
  });

  test("a table that was registered from a metadata file in another's prefix on MinIO stays whole through that one's purge", async () => {
    const server = await startMaintained({ storage: { s3: s3Settings() } });
    const { client, services, request } = server;
    const catalog = await connect(session(), server);
    const bucket = await createBucket();
    await sql(`create table ${catalog}.default.a (id long) location 's3://${bucket}/a'`);
    await sql(`insert into ${catalog}.default.a values (1), (2)`);
    const loaded = (await request('GET', '/iceberg/v1/main/namespaces/default/tables/a')).body;
    const text = String(await services.storage.read(loaded['metadata-location']));
    const file = `s3://${bucket}/a/metadata/00009-copy.metadata.json`;
    await services.storage.create(file, text.replace(`"location":"s3://${bucket}/a"`, `"location":"s3://${bucket}/b"`));
    await services.iceberg.register(caller, parseName('table', 'borrower'), file);
    await sql(`insert into ${catalog}.default.a values (3)`);
    const before = await listKeys(bucket, 'a/');

    await client.dropTable({ name: 'a', files: 'purge', now: true });
    // The last insert made a data file, a manifest, a list and a metadata file, and the copy does not name its original.
    await expect.poll(async () => (await listKeys(bucket, 'a/')).length).toBe(before.length - 5);
    expect(await ids(`${catalog}.default.borrower`)).toEqual([1, 2]);
    await client.dropTable({ name: 'borrower', files: 'purge', now: true });
    await expect.poll(() => listKeys(bucket)).toEqual([]);
  });
}
