import { existsSync } from 'node:fs';
import { rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parseName } from '../../src/model/names.js';
import { caller } from '../support/server.js';
import { partitionedTable, put, startPartitioned } from './partitioned.js';
import { failure } from './support.js';

async function start() {
  const server = await startPartitioned('p string');
  const { hive, at, partition } = server;
  return {
    ...server,
    drop: (p, table = at, deleteData = true) => hive.drop_partition({ ...table, values: [p], deleteData }),
    addAt: (p, path) => hive.add_partition({ partition: partition([p], { sd: { location: `file:${path}` } }) }),
  };
}

test('a dropped partition of a managed table has lost its files and its directory when the call returns', async () => {
  const { add, addAt, drop, root, at, client } = await start();
  await add(['a'], ['ab'], ['empty'], ['kept']);
  await addAt('own', `${root}/custom/x`);
  for (const path of ['p=a/1', 'p=a/_tmp/.2', 'p=ab/1', 'p=kept/1', 'custom/x/1', 'custom/1'])
    await put(join(root, path));
  for (const p of ['a', 'empty', 'own']) await drop(p);
  await drop('kept', at, false);
  const paths = ['p=a', 'p=empty', 'custom/x', 'p=ab/1', 'p=kept/1', 'custom/1'];
  expect(paths.filter((path) => existsSync(join(root, path)))).toEqual(['p=ab/1', 'p=kept/1', 'custom/1']);
  const { rows } = await client.repairPartitions({ name: 't' });
  expect(rows.filter(({ action }) => action === 'ADD').map(({ partition }) => partition)).toEqual(['p=kept']);
});

test('the files stay in an external, an adopted and a protected table', async () => {
  const { hive, drop, lake } = await start();
  await put(join(lake, 'adopted/p=a/1'));
  for (const [name, more] of Object.entries({
    external: { parameters: { EXTERNAL: 'TRUE' }, sd: { location: `file:${lake}/external` } },
    adopted: { sd: { location: `file:${lake}/adopted` } },
    protected: { parameters: { 'gc.enabled': 'false' } },
  })) {
    const t = await partitionedTable(hive, name, 'p string', more);
    await t.add(['a']);
    await put(join(t.root, 'p=a/1'));
    await drop('a', t.at);
    expect([await t.names(), existsSync(join(t.root, 'p=a/1'))], name).toEqual([[], true]);
  }
});

test('the files stay if they lie outside the table, behind a link, or in another partition', async () => {
  const { add, addAt, drop, root, lake } = await start();
  await add(['a'], ['b'], ['link']);
  await rm(join(root, 'p=link'), { recursive: true });
  const files = [`${lake}/far/1`, `${root}/p=a/1`, `${root}/p=b/sub/1`, `${root}/unregistered/1`];
  for (const file of [...files, `${root}/p=b/2`]) await put(file);
  await symlink(`${root}/unregistered`, join(root, 'p=link'));
  await addAt('far', `${lake}/far`);
  await addAt('alias', `${root}/p=a`);
  await addAt('whole', root);
  await drop('whole');
  await addAt('nested', `${root}/p=b/sub`);
  for (const p of ['far', 'alias', 'b', 'link']) await drop(p);
  expect(files.filter((file) => !existsSync(file))).toEqual([]);
  expect(existsSync(`${root}/p=b/2`)).toBe(false);
});

test("a partition in another table's location keeps those files until it lets go", async () => {
  const { hive, at, addAt, drop, client, partition } = await start();
  const owner = await partitionedTable(hive, 'owner', 'p string');
  const files = ['p=a/1', 'p=b/1', 'p=c/1'].map((path) => join(owner.root, path));
  for (const file of files) await put(file);
  await addAt('a', `${owner.root}/p=a`);
  await addAt('b', `${owner.root}/p=b`);
  await hive.rename_partition({ ...at, values: ['a'], partition: partition(['renamed']) });
  await client.dropTable({ name: 'owner', now: true });
  const left = (expected) => vi.waitFor(() => expect(files.map(existsSync)).toEqual(expected), 20_000);
  await left([true, true, false]);
  await drop('b');
  await left([true, false, false]);
  await client.runSql({ statement: `ALTER TABLE t PARTITION (p = 'renamed') SET LOCATION '${owner.root}-new'` });
  await left([false, false, false]);
});

test('while deletions are paused, an engine cannot bring the old rows back, but an operator can', async () => {
  const { add, drop, root, client, catalog } = await start();
  const { id } = await catalog.tables.load(caller, parseName('table', 't'));
  await add(['a'], ['b']);
  for (const path of ['p=a/old', 'p=b/old']) await put(join(root, path));
  await client.setDeletions({ paused: true });
  await drop('b');
  await drop('a');
  await put(join(root, 'p=a/new'));
  expect(await failure(add(['a']))).toMatch(/still holds the files of a dropped partition/);
  await client.runSql({ statement: "ALTER TABLE t ADD PARTITION (p = 'b')" });
  await client.setDeletions({ paused: false });
  await vi.waitFor(
    async () => expect(await catalog.deletions.firstPendingIn(id, 'partition-drop', [root])).toBeUndefined(),
    20_000,
  );
  await add(['a']);
  expect(['p=a/old', 'p=a/new', 'p=b/old'].map((path) => existsSync(join(root, path)))).toEqual([false, true, true]);
});
