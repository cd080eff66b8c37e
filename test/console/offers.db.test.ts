import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { allPages } from '../../src/client/pages.js';
import { tree } from '../adopt/support.js';
import { put } from '../catalog/fixture.js';
import { writeSample } from '../lance/samples.js';
import { TableBuilder } from '../maintenance/table-builder.js';
import { startTestServer } from '../support/server.js';

test('the server foresees what a drop does, by default and when asked to delete', async () => {
  const { client, lake, request } = await startTestServer();
  await client.createSchema({ name: 'guarded', properties: { 'gc.enabled': 'false' } });
  const create = (name, properties) => client.createTable({ name, format: 'csv', columns: 'id long', properties });
  const iceberg = new TableBuilder(join(lake, 'events'));
  iceberg.commit({ add: ['a'] });
  const schema = { type: 'struct', fields: [{ id: 1, name: 'id', required: false, type: 'long' }] };
  await create('owned');
  await create('external', { external: 'true' });
  await create('no_gc', { 'gc.enabled': 'false' });
  await create('guarded.below');
  await client.createTable({ name: 'owned_lance', format: 'lance', columns: 'id long' });
  await request('POST', '/iceberg/v1/main/namespaces/default/tables', { name: 'owned_iceberg', schema });
  await client.addTable({ name: 'adopted', location: tree({ 'a.csv': 'id\n1\n' }) });
  await client.addTable({ name: 'adopted_iceberg', location: iceberg.save() });
  await client.addTable({ name: 'adopted_lance', location: writeSample('history', join(lake, 'vectors')) });

  const deletes = async (name, files) => {
    const reply = await client.dropTable({ name, files }).catch((error) => {
      expect(error.type).toBe('unsupported');
    });
    if (!reply) return false;
    await client.undropTable({ name });
    return reply.locations[0].files === 'scheduled';
  };
  const { items } = await client.listTables({});
  expect(items).toHaveLength(9);
  for (const { name } of items) {
    const { actions, drop } = await client.getTableActions({ name });
    expect
      .soft([drop.deletesByDefault, !actions.dropWithFiles.obstacle], name)
      .toEqual([await deletes(name), await deletes(name, 'purge')]);
  }
});

test('a restore is offered just where it works', async () => {
  const { client, lake } = await startTestServer();
  for (const name of ['free', 'renamed', 'taken', 'nested']) {
    put(join(lake, name, 'files'), 'a.csv', 'id\n1\n');
    await client.addTable({ name, location: join(lake, name, 'files') });
    await client.dropTable({ name });
  }
  await client.createTable({ name: 'renamed', format: 'csv', columns: 'id long' });
  await client.addTable({ name: 'heir', location: join(lake, 'taken', 'files') });
  await client.createTable({
    name: 'inner',
    format: 'csv',
    columns: 'id long',
    location: join(lake, 'nested', 'files', 'x'),
  });
  const outcomes = [];
  for (const { name, actions, nameTaken } of (await client.listDroppedTables({ actions: true })).items) {
    const refusal = await client.undropTable({ name, as: nameTaken ? 'other' : undefined }).then(
      () => undefined,
      (error) => error.message,
    );
    expect(actions.restore.obstacle).toBe(refusal && 'Its location has been given to another table');
    outcomes.push([name.split('.').at(-1), nameTaken, !refusal]);
  }
  expect(outcomes.sort()).toEqual([
    ['free', false, true],
    ['nested', false, false],
    ['renamed', true, true],
    ['taken', false, false],
  ]);
});

test('exact matches come first at every size of page, and each table comes once', async () => {
  const { client } = await startTestServer();
  await client.createSchema({ name: 'z' });
  for (const name of ['a_säles', 'säles', 'säles_b', 'z.a_säles', 'z.SÄLES', 'z.other']) {
    await client.createTable({ name, format: 'csv', columns: 'id long' });
  }
  for (const limit of [1, 2, 3, 9]) {
    const found = await allPages((pageToken) =>
      client.listTables({ search: 'säles', exactFirst: true, limit, pageToken }),
    );
    expect(found.map(({ name }) => name.replace(/^default\.main\.(default\.)?/, ''))).toEqual([
      'säles',
      'z.SÄLES',
      'a_säles',
      'säles_b',
      'z.a_säles',
    ]);
  }
});

test('a repair with a plan makes those changes or none, and only to that table', async () => {
  const { client } = await startTestServer();
  const location = tree({ 'k=1/a.csv': 'id\n1\n', 'k=2/a.csv': 'id\n1\n', 'k=3/a.csv': 'id\n1\n' });
  await client.addTable({ name: 't', location });
  const repair = (more) => client.repairPartitions({ name: 't', mode: 'SYNC', ...more });
  rmSync(join(location, 'k=1'), { recursive: true });
  const { plan } = await repair({});
  put(join(location, 'k=1'), 'a.csv');
  rmSync(join(location, 'k=2'), { recursive: true });
  await expect(repair({ plan, dryRun: false })).rejects.toMatchObject({ type: 'conflict' });
  await expect(repair({ id: '999', dryRun: false })).rejects.toThrow('belongs to another table');
  expect((await client.listPartitions({ name: 't' })).items).toHaveLength(3);
  expect((await repair({ plan: (await repair({})).plan, dryRun: false })).totals.dropped).toBe(1);
});

test('a stray beside CSV data is not measured, and CSV in files of other names is', async () => {
  const { client } = await startTestServer();
  const location = tree({ 'k=1/a.csv': 'id\n1\n' });
  await client.addTable({ name: 't', location });
  for (const file of ['k=1/notes.txt', 'k=1/README.md', 'k=1/part-0.c000', 'k=2/a.txt', 'k=2/000000_0'])
    put(location, file);
  await client.repairPartitions({ name: 't', dryRun: false });
  const { warnings } = await client.repairPartitions({ name: 't', target: 'STATISTICS', dryRun: false });
  expect(warnings).toEqual([expect.stringMatching(/^Not csv data, and not counted in k=1: 2 files, such as /)]);
  expect((await client.listPartitions({ name: 't' })).items.map(({ files }) => files)).toEqual([2, 2]);
});

test('a protected table is offered no drop, in the words of the refusal', async () => {
  const { client } = await startTestServer();
  await client.createTable({ name: 't', format: 'csv', columns: 'id long' });
  await client.protectTable({ name: 't' });
  const { obstacle } = (await client.getTableActions({ name: 't' })).actions.drop;
  await expect(client.dropTable({ name: 't' })).rejects.toMatchObject({ message: obstacle });
});

test('the parser says which statements unregister partitions', async () => {
  const { client } = await startTestServer();
  const sync = "CALL sys.sync_format_table_metadata(table => 't'";
  for (const [statement, unregisters] of [
    ["ALTER TABLE t DROP PARTITION (k = 'a')", true],
    ['MSCK REPAIR TABLE t SYNC PARTITIONS', true],
    [`${sync}, mode => 'sync', dry_run => false)`, true],
    [`${sync}, mode => 'sync')`, false],
    [`${sync}, dry_run => false)`, false],
    ["ALTER TABLE sync ADD PARTITION (k = 'drop')", false],
  ]) {
    expect(await client.checkSql({ statement }), statement).toEqual({ unregisters });
  }
});
