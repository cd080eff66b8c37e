import { expect, test } from 'vitest';
import { setFlag } from '../../src/db/flags.js';
import { connectionKeys } from '../../src/maintenance/spark-templates.js';
import { parseName } from '../../src/model/names.js';
import { caller } from '../support/server.js';
import { newTable } from './built-table.js';
import { startMaintained, withStandInSpark } from './maintained.js';

const required = {
  ...{ catalog_name: 'lake', table_identifier: 'db.t', catalog_type: 'rest' },
  ...{ catalog_uri: 'http://127.0.0.1:1/iceberg', warehouse_location: 'main' },
};

async function start(maintenance = {}) {
  const server = await startMaintained(await withStandInSpark('exit 0', maintenance));
  const dryRun = (job, jobConf) =>
    server.services.jobs.dryRun(caller, { metalake: 'default', template: `builtin-iceberg-${job}`, jobConf });
  return { server, dryRun };
}

test.each([
  [
    'rewrite-data-files',
    { where_clause: '' },
    ['--strategy', 'binpack', '--sort-order', '', '--where', '', '--options', ''],
  ],
  ['expire-snapshots', {}, ['--older-than', '', '--retain-last', '', '--stream-results', 'false']],
  ['update-stats', {}, ['--update-mode', 'all', '--updater-options', '']],
  ['remove-orphan-files', {}, ['--older-than', '', '--dry-run', 'true']],
  ['rewrite-manifests', {}, ['--spec-id', '', '--use-caching', '']],
])('%s is at v2, and needs only its required keys', async (job, more, flags) => {
  const { server, dryRun } = await start({ sparkConfigs: { 'spark.master': 'yarn', 'spark.note': '{{as is}}{{x}}' } });
  const { body } = await server.request('GET', `/api/metalakes/default/jobs/templates/builtin-iceberg-${job}`);
  expect(body.jobTemplate).toMatchObject({ jobType: 'spark', customFields: { version: 'v2' } });
  await expect(dryRun(job, {})).rejects.toThrow(
    `[${Object.keys({ ...required, ...more })
      .sort()
      .join(', ')}]`,
  );

  const { command } = await dryRun(job, { ...required, ...more });
  expect(command.slice(command.indexOf(job))).toEqual([
    job,
    '--catalog',
    'lake',
    '--table',
    'db.t',
    ...flags,
    '--spark-conf',
    '',
  ]);
  expect(command[command.indexOf('--jars') + 1]).toMatch(/iceberg\.jar$/);
  const configs = [
    'spark.sql.catalog.lake.warehouse=main',
    'spark.driver.memory=1g',
    'spark.master=yarn',
    'spark.note={{as is}}{{x}}',
  ];
  expect(command).toEqual(expect.arrayContaining(configs));
  expect((await dryRun(job, { ...required, ...more, spark_master: 'local[3]' })).command).toContain(
    'spark.master=local[3]',
  );
});

test('a bad value is refused before Spark starts', async () => {
  const { dryRun } = await start();
  for (const [job, key, value] of [
    ['expire-snapshots', 'stream_results', 'yes'],
    ['expire-snapshots', 'retain_last', '0'],
    ['expire-snapshots', 'older_than', '7d'],
    ['expire-snapshots', 'table_identifier', 't'],
    ['expire-snapshots', 'catalog_name', ' '],
    ['remove-orphan-files', 'dry_run', 'no'],
    ['rewrite-data-files', 'strategy', 'zorder'],
    ['rewrite-data-files', 'options', '{"a":'],
    ['rewrite-data-files', 'spark_conf', '["a"]'],
    ['update-stats', 'update_mode', 'both'],
  ]) {
    await expect(dryRun(job, { ...required, where_clause: '', [key]: value })).rejects.toThrow(key);
  }
  for (const value of ['', 'TRUE', '--stream-results']) {
    expect((await dryRun('expire-snapshots', { ...required, stream_results: value })).values.stream_results).toBe(
      value,
    );
  }
});

test('without the runtime jar a run is refused, with the setting', async () => {
  const { dryRun } = await start({ icebergJars: [] });
  await expect(dryRun('rewrite-manifests', required)).rejects.toThrow('maintenance.icebergJars');
});

test('while deletions are paused, only jobs that delete nothing are accepted', async () => {
  const { server, dryRun } = await start();
  await setFlag(server.services.db, 'deletions-paused', 'test');
  await expect(dryRun('expire-snapshots', required)).rejects.toThrow('paused');
  await expect(dryRun('remove-orphan-files', { ...required, dry_run: 'False' })).rejects.toThrow('paused');
  expect((await dryRun('remove-orphan-files', required)).command).toContain('--dry-run');
});

test('a job that deletes is refused where a schema or catalog above its table has gc.enabled=false', async () => {
  const { server, dryRun } = await start();
  for (const name of ['db', 'db:in.ner']) {
    const path = ['default', 'main', ...name.split(':')];
    await server.catalog.containers.create(caller, { name: { kind: 'schema', path } });
    await server.services.iceberg.register(caller, { kind: 'table', path: [...path, 't'] }, newTable().save());
  }
  await dryRun('expire-snapshots', required);
  await server.request('PATCH', '/warden/v1/schemas/db', { set: { 'gc.enabled': 'false' } });

  const elsewhere = { warehouse_location: '/lake/of/another/catalog' };
  for (const spelling of [
    {},
    { table_identifier: 'lake.`db`.t', warehouse_location: '' },
    { table_identifier: 'db.`in.ner`.t', warehouse_location: 'default.main' },
    { ...elsewhere, spark_conf: '{"spark.sql.catalog.lake.warehouse":"main"}' },
  ]) {
    const jobConf = { ...required, ...spelling };
    await expect(dryRun('expire-snapshots', jobConf)).rejects.toThrow('gc.enabled=false');
    await expect(dryRun('remove-orphan-files', { ...jobConf, dry_run: 'false' })).rejects.toThrow('gc.enabled=false');
    await dryRun('remove-orphan-files', jobConf);
  }
  await dryRun('expire-snapshots', { ...required, ...elsewhere });
  const submitted = server.client.runJob({ template: 'builtin-iceberg-expire-snapshots', jobConf: required });
  await expect(submitted).rejects.toThrow('gc.enabled=false');
});

test.each([
  ['db.t', 'db.t'],
  ['a:b.`it``s.x`', 'a.b.`it``s.x`'],
  ['2026.my-table', '`2026`.`my-table`'],
  ['lakewarden:b.t', 'lakewarden.lakewarden.b.t'],
])('the table %s is %s to Spark', (name, identifier) => {
  expect(connectionKeys(parseName('table', name), '').table_identifier).toBe(identifier);
});
