// Cleaning, trimming and rolling back, on tables that Spark writes and reads. They share the session of expiry.test.ts.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { filesBelow } from '../../maintenance/table-builder.js';
import { createBucket, jars, listKeys, python, s3Settings, sparkHome } from '../../support/interop.js';
import { backdateAll, startUpkeep, writeOld } from '../../upkeep/support.js';
import { connect, type startSpark } from './spark-session.js';

const SHORT_LOG = "'write.metadata.previous-versions-max' = '2', 'write.delete.mode' = 'merge-on-read'";

export function upkeepTests(session: () => ReturnType<typeof startSpark>) {
  const sql = (statement: string) => session().sql(statement);
  const run = async (...statements: string[]) => {
    for (const statement of statements) await sql(statement);
  };
  const ids = async (table: string) => (await sql(`select id from ${table} order by id`)).flat();

  test.each([2, 3])('our orphans are Spark’s, in format version %i', async (version) => {
    const server = await startUpkeep();
    const catalog = await connect(session(), server);
    const t = `${catalog}.default.t`;
    await run(
      `create table ${t} (id int, _zone string) partitioned by (_zone) tblproperties ('format-version' = '${version}', ${SHORT_LOG})`,
      `insert into ${t} values (1, 'a b+c/é'), (2, 'a b+c/é'), (3, null)`,
      `insert overwrite ${t} values (4, 'eu'), (5, 'eu'), (6, null)`,
      `delete from ${t} where id = 4`,
      `call ${catalog}.system.compute_table_stats('default.t')`,
      `alter table ${t} create branch audit`,
      `insert into ${t}.branch_audit values (7, 'us')`,
    );
    // What a client leaves that expires a snapshot and deletes nothing.
    const { snapshots, location } = await server.metadata('t');
    await server.commit('t', { action: 'remove-snapshots', 'snapshot-ids': [snapshots[0]['snapshot-id']] });
    const folder = location.replace(/^file:/, '');
    for (const stray of [
      'notes.txt',
      'data/_zone=eu/lost.parquet',
      'data/_temporary/0/part',
      'data/.hidden',
      '_SUCCESS',
      'metadata/version-hint.text',
    ]) {
      writeOld(join(folder, stray));
    }
    backdateAll(folder);
    writeOld(join(folder, 'data/_zone=eu/writing.parquet'), 'x', 2);
    const before = filesBelow(folder);
    const copy = join(server.lake, 'copy');
    cpSync(folder, copy, { recursive: true, preserveTimestamps: true });

    const { orphanFiles } = await session().job(
      'remove-orphan-files',
      '--catalog',
      catalog,
      '--table',
      'default.t',
      '--dry-run',
      'false',
    );
    const afterSpark = filesBelow(folder);
    // Manifests hold absolute paths, so the copy takes the original's place.
    for (const file of before.filter((each) => !afterSpark.includes(each))) {
      cpSync(join(copy, file), join(folder, file), { preserveTimestamps: true });
    }
    expect(filesBelow(folder)).toEqual(before);
    const { result } = await server.clean('t', { dryRun: false });

    expect([filesBelow(folder), result.deletedFiles]).toEqual([afterSpark, orphanFiles]);
    const gone = before.filter((file) => !afterSpark.includes(file)).join('\n');
    for (const kind of [/\.metadata\.json/, /snap-/, /-m0\.avro/, /_zone=a/, /notes/, /lost/])
      expect(gone).toMatch(kind);
    expect([await ids(t), await ids(`${t}.branch_audit`)]).toEqual([
      [5, 6],
      [5, 6, 7],
    ]);
  });

  test('on S3 the Spark job runs when it is given only the table, and finds the orphans that we then delete', async () => {
    const bucket = await createBucket();
    const s3 = s3Settings();
    const server = await startUpkeep({
      storage: { s3 },
      jobs: { sparkHome: sparkHome('iceberg'), passEnvironment: ['JAVA_TOOL_OPTIONS'] },
      maintenance: {
        icebergJars: jars('iceberg').filter((jar) => /spark-runtime|aws-bundle/.test(jar)),
        sparkConfigs: {
          'spark.pyspark.python': python('iceberg'),
          ...{ 'spark.driver.host': '127.0.0.1', 'spark.driver.bindAddress': '127.0.0.1', 'spark.ui.enabled': false },
          'spark.sql.shuffle.partitions': 1,
          'spark.sql.catalog.lakewarden.s3.endpoint': s3.endpoint,
          'spark.sql.catalog.lakewarden.s3.access-key-id': s3.accessKeyId,
          'spark.sql.catalog.lakewarden.s3.secret-access-key': s3.secretAccessKey,
          // An object's time cannot be set, and only so does Spark accept an age under a day.
          'spark.testing': true,
        },
      },
    });
    const t = `${await connect(session(), server)}.default.t`;
    const location = `s3://${bucket}/t`;
    await run(
      `create table ${t} (id int, zone string) partitioned by (zone) location '${location}' tblproperties (${SHORT_LOG})`,
      ...["(1, 'a b+c/é')", "(2, 'us')", '(3, null)'].map((row) => `insert into ${t} values ${row}`),
    );
    for (const key of ['t/data/zone=us/lost é.parquet', 't/_SUCCESS', 't_v2/data/neighbour']) {
      await server.services.storage.create(`s3://${bucket}/${key}`, 'x');
    }
    await sleep(1100);
    const olderThan = new Date().toISOString();
    const before = await listKeys(bucket);

    const request = { template: 'builtin-iceberg-remove-orphan-files', table: 't', jobConf: { older_than: olderThan } };
    const onSpark = await server.ended((await server.client.runJob(request)).run);
    const log = await server.log(onSpark);
    expect(onSpark.status, log).toBe('succeeded');
    const orphans = [...log.matchAll(/^Would delete 's3:\/\/[^/]+\/(.*)'$/gm)].map(([, key]) => key);
    expect(orphans.sort()).toEqual([expect.stringContaining('lost é'), expect.stringContaining('metadata/00000-')]);

    await server.clean('t', { olderThan, force: true, dryRun: false });
    expect((await listKeys(bucket)).sort()).toEqual(before.filter((key) => !orphans.includes(key)).sort());
    expect(await ids(t)).toEqual([1, 2, 3]);
  });

  test.each([2, 3])(
    'Spark writes a table that we create, and reads our trim and rollback, in format version %i',
    async (version) => {
      const server = await startUpkeep();
      const t = `${await connect(session(), server)}.default.t`;
      await server.create('t', { properties: { 'format-version': String(version) }, partitionBy: 'day(at)' });
      await server.client.alterTable({ name: 't', set: { 'write.delete.mode': 'merge-on-read' } });
      const days = ['01', '01', '01', '02', '02', '02', '03', '03'];
      const rows = days.map((day, id) => `(${id}, timestamp '2026-01-${day} ${10 + id}:00:00Z')`);
      await run(`insert into ${t} values ${rows}, (8, null)`, `delete from ${t} where id in (0, 3, 6)`);

      const { result } = await server.trim('t', { column: 'at', keep: '2026-01-02 14:30:00', dryRun: false });
      expect([result.files, result.filesLeft, await ids(t)]).toEqual([1, 2, [4, 5, 7, 8]]);
      expect(await sql(`select count(*) from ${t}.delete_files`)).toEqual([[2]]);
      await run(`insert into ${t} values (9, null)`);
      const { items } = await server.client.getTableHistory({ name: 't' });
      expect(items.slice(0, 4)).toMatchObject([
        { operation: 'append', addedRows: 1 },
        { operation: 'delete', removedRows: 3, removedFiles: 1, removedDeleteFiles: 1 },
        { operation: 'delete', addedPositionDeletes: 3 },
        { operation: 'append', addedRows: 9, addedFiles: 4 },
      ]);

      await server.rollBack('t', { to: items[2].snapshotId });
      await run(`insert into ${t} values (10, null)`);
      expect(await ids(t)).toEqual([1, 2, 4, 5, 7, 8, 10]);
    },
  );
}
