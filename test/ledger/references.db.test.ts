import { existsSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { addReferences, removeEndedBorrowings, removeReferences } from '../../src/ledger/references/borrowings.js';
import { unavailable } from '../../src/model/errors.js';
import { parseName } from '../../src/model/names.js';
import { put, recorder, startCatalog } from '../catalog/fixture.js';
import { startMaintained } from '../maintenance/maintained.js';
import { filesBelow, TableBuilder } from '../maintenance/table-builder.js';
import { caller } from '../support/server.js';

const BORROWER = 'default.main.default.borrower';

/** A managed Parquet table `source` with two files, and an Iceberg table `borrower` that has taken one of them. */
async function startBorrowing({ settings = {}, spell = (file) => file } = {}) {
  const server = await startMaintained(settings);
  const { client, warehouse } = server;
  const source = await client.createTable({ name: 'source', format: 'parquet', columns: 'id long' });
  const [lent, other] = ['lent', 'other'].map((name) => put(source.location, `${name}.parquet`));
  const table = new TableBuilder(join(warehouse, 'volume/borrower'));
  table.commit({ add: ['own'], daysAgo: 20 });
  await server.register('borrower', table);
  await server.append('borrower', table.commit({ add: [{ name: 'lent', path: spell(lent, server) }], daysAgo: 10 }));
  const row = async (name = 'source') => (await client.listLocations({ table: name })).items.at(-1);
  const findings = async () =>
    (await client.checkLocations({})).items.map(({ problem, table, detail }) => `${problem} ${table}: ${detail}`);
  const deletions = async () =>
    (await client.searchAudit({ action: 'files.delete' })).items.map(({ detail }) => JSON.parse(detail)).reverse();
  return { ...server, source, lent, other, table, row, findings, deletions };
}

test.each([
  ['a plain path', (file) => file],
  ['a URI', (file) => `file:${file}`],
  [
    'a link',
    (file, { lake, warehouse }) => {
      symlinkSync(warehouse, join(lake, 'link'));
      return file.replace(warehouse, join(lake, 'link'));
    },
  ],
])('a file that another table names by %s outlives a drop, and goes when that table lets go', async (_, spell) => {
  const { client, lent, other, table, source, row, findings, deletions, append, expire } = await startBorrowing({
    spell,
  });
  expect(await findings()).toEqual([`borrowed default.main.default.source: holds files for ${BORROWER}`]);

  const reply = await client.dropTable({ name: 'source', now: true });
  expect(reply.locations).toMatchObject([{ files: 'deleting', neededBy: [{ name: BORROWER, dropped: false }] }]);
  await expect.poll(deletions).toMatchObject([{ reason: 'drop', files: 1, bytes: 4, spared: 1 }]);
  expect([lent, other].map(existsSync)).toEqual([true, false]);
  expect(await client.getLocation({ id: (await row()).id })).toMatchObject({
    state: 'reclaiming',
    attempts: 0,
    neededBy: [{ name: BORROWER }],
  });

  // An older snapshot still names it.
  await append('borrower', table.commit({ remove: ['lent'] }));
  expect((await client.getLocation({ id: (await row()).id })).neededBy).toHaveLength(1);
  expect((await expire('borrower')).result).toMatchObject({ expiredSnapshots: 2, filesOutside: 1 });
  await expect.poll(async () => (await row()).state).toBe('released');
  expect(existsSync(source.location)).toBe(false);
  expect((await deletions()).filter(({ reason }) => reason === 'drop')).toMatchObject([
    { files: 1 },
    { files: 1, spared: 0 },
  ]);
});

test('a dropped borrower keeps the file for as long as it can be restored', async () => {
  const { client, lent, row, services } = await startBorrowing();
  await client.dropTable({ name: 'borrower' });
  const reply = await client.dropTable({ name: 'source', now: true });
  expect(reply.locations[0].neededBy).toEqual([{ name: BORROWER, dropped: true }]);
  await client.undropTable({ name: 'borrower' });
  expect(existsSync(lent)).toBe(true);

  await client.dropTable({ name: 'borrower', now: true });
  await expect.poll(async () => (await row()).state).toBe('released');
  expect(existsSync(lent)).toBe(false);
  const { db } = services;
  await expect
    .poll(() => removeEndedBorrowings(db).then(() => db.sql.selectFrom('borrowed_files').selectAll().execute()))
    .toEqual([]);
});

test('a table that was dropped and registered again is not held up by its old record', async () => {
  const { client, table, services, request } = await startBorrowing();
  const file = (await request('GET', '/iceberg/v1/main/namespaces/default/tables/borrower')).body['metadata-location'];
  await client.dropTable({ name: 'borrower' });
  await services.iceberg.register(caller, parseName('table', 'again'), file);
  await client.dropTable({ name: 'again', files: 'purge', now: true });
  await expect.poll(() => existsSync(table.location)).toBe(false);
});

test("the lender's administrator can force the deletion without seeing the borrower, and the check shows the loss", async () => {
  const server = await startBorrowing({ settings: { auth: { enabled: true } } });
  const { client, catalog, services, url, warehouse, table, append, findings } = server;
  await client.createCatalog({ name: 'team', properties: { location: join(warehouse, 'team') } });
  await client.createSchema({ name: 'team.s' });
  const lent = put((await client.createTable({ name: 'team.s.t', format: 'parquet', columns: 'id long' })).location);
  await append('borrower', table.commit({ add: [{ name: 'theirs', path: lent }] }));
  const as = async (role) => {
    await catalog.roles.grant(caller, { principal: role, role, name: parseName('catalog', 'team') });
    return createClient({ url, token: (await services.tokens.create(caller, { principal: role })).secret });
  };
  const [writer, admin] = [await as('writer'), await as('admin')];

  const [{ id, neededBy }] = (await writer.dropTable({ name: 'team.s.t' })).locations;
  expect(neededBy).toEqual([{ dropped: false }]);
  await expect(writer.reclaimLocation({ id, force: true })).rejects.toMatchObject({ type: 'forbidden' });
  await admin.reclaimLocation({ id });
  expect(existsSync(lent)).toBe(true);
  await admin.reclaimLocation({ id, force: true });
  await expect.poll(() => existsSync(lent)).toBe(false);
  expect(await findings()).toContain(`missing ${BORROWER}: lacks 1 file that it needs, such as ${lent}`);
});

test("a table that was registered from a file in another's folder stays whole when that one is purged", async () => {
  const { client, services, warehouse, register, metadata } = await startMaintained();
  const first = new TableBuilder(join(warehouse, 'a'));
  first.commit({ add: ['shared'] });
  const elsewhere = first.text().replace(`"location":"${first.location}"`, `"location":"${warehouse}/b"`);
  const file = first.write('metadata/00001-b.metadata.json', elsewhere);
  first.commit({ add: ['only-a'] });
  await register('a', first);
  await services.iceberg.register(caller, parseName('table', 'b'), file);

  await client.dropTable({ name: 'a', files: 'purge', now: true });
  const needed = ['data/shared', 'metadata/00001-b.metadata.json', 'metadata/list-1.avro', 'metadata/manifest-1.avro'];
  await expect.poll(() => filesBelow(first.location)).toEqual(needed);
  expect((await metadata('b')).snapshots).toHaveLength(1);
});

test('an expiry spares a file that another table needs, and a forced reclaim of the live table deletes only that', async () => {
  const { client, warehouse, table, register, append, expire, log, row } = await startBorrowing();
  const lender = new TableBuilder(join(warehouse, 'lender'));
  lender.commit({ add: ['a', 'b', 'c'], daysAgo: 10 });
  lender.commit({ remove: ['a', 'b'] });
  await register('lender', lender);
  await append('borrower', table.commit({ add: [{ name: 'a', path: join(lender.location, 'data/a') }] }));

  const run = await expire('lender');
  expect(await log(run)).toContain('other tables need 1 file');
  expect(filesBelow(join(lender.location, 'data'))).toEqual(['a', 'c']);
  await client.reclaimLocation({ id: (await row('lender')).id, force: true });
  await expect.poll(() => filesBelow(join(lender.location, 'data'))).toEqual(['c']);
  expect((await row('lender')).state).toBe('live');
});

test('only tables that have changed are read, and only their new manifests', async () => {
  const { client, watch, table, append } = await startBorrowing();
  const dropOne = async () => {
    const file = put((await client.createTable({ name: 'x', format: 'parquet', columns: 'id long' })).location);
    watch.calls.length = 0;
    await client.dropTable({ name: 'x', now: true });
    await expect.poll(() => existsSync(file)).toBe(false);
    return watch.calls
      .flatMap(([method, path]) => (method === 'read' && path.endsWith('.avro') ? path.split('/').at(-1) : []))
      .sort();
  };
  expect(await dropOne()).toEqual(['list-1.avro', 'list-2.avro', 'manifest-1.avro', 'manifest-2.avro']);
  expect(await dropOne()).toEqual([]);
  await append('borrower', table.commit({ add: ['new'] }));
  expect(await dropOne()).toEqual(['list-3.avro', 'manifest-3.avro']);
});

test.each([
  ['missing', (file) => rmSync(file), 'missing'],
  ['damaged', (file) => writeFileSync(file, readFileSync(file).subarray(0, 50)), 'unreadable'],
])(
  'a table with a %s manifest list keeps its references, holds up nothing, and is reported',
  async (_, harm, problem) => {
    const { client, lent, other, table, append, commit, findings } = await startBorrowing();
    await client.checkLocations({});
    const earlier = table.metadata.snapshots.map((snapshot) => snapshot['snapshot-id']);
    const snapshot = table.commit({ add: ['more'] });
    await append('borrower', snapshot);
    await commit('borrower', { action: 'remove-snapshots', 'snapshot-ids': earlier });
    harm(snapshot['manifest-list']);

    await client.dropTable({ name: 'source', now: true });
    await expect.poll(() => [lent, other].map(existsSync)).toEqual([true, false]);
    expect(await findings()).toContainEqual(expect.stringMatching(`^${problem} ${BORROWER}: .*list-3.avro`));
  },
);

test('manifests outside the roots are not read, and hold up nothing', async () => {
  const { client, lake, watch, other, table, append, findings } = await startBorrowing({
    settings: { storage: { roots: [] } },
  });
  await append('borrower', { ...table.commit({ add: ['more'] }), 'manifest-list': put(lake, 'list.avro') });
  await client.dropTable({ name: 'source', now: true });
  await expect.poll(() => existsSync(other)).toBe(false);
  expect(await findings()).toContainEqual(
    expect.stringMatching(`^unreadable ${BORROWER}: .*outside the server's storage.roots`),
  );
  expect(watch.calls.filter(([, path]) => path.startsWith(lake))).toEqual([]);
});

test('a table on storage that is down postpones the deletion, whose error names it, until it is forced', async () => {
  const { client, watch, lent, other, row } = await startBorrowing();
  watch.before = (method, path) => {
    if (method === 'read' && path.includes('borrower')) throw unavailable('S3 did not answer');
  };
  const reply = await client.dropTable({ name: 'source', now: true });
  expect(reply.neededByUnsure).toContain(BORROWER);
  await expect
    .poll(async () => (await row()).lastError)
    .toBe(`Cannot tell which files ${BORROWER} needs: S3 did not answer`);
  expect([lent, other].map(existsSync)).toEqual([true, true]);
  await client.reclaimLocation({ id: (await row()).id, force: true });
  await expect.poll(() => [lent, other].map(existsSync)).toEqual([false, false]);
});

test('a table whose volume is away counts as down, not as one that needs nothing', async () => {
  const { client, warehouse, lent, other, row } = await startBorrowing();
  renameSync(join(warehouse, 'volume'), join(warehouse, 'away'));
  await client.dropTable({ name: 'source', now: true });
  await expect.poll(async () => (await row()).lastError).toContain(`Cannot tell which files ${BORROWER} needs`);
  renameSync(join(warehouse, 'away'), join(warehouse, 'volume'));
  await expect.poll(() => [lent, other].map(existsSync)).toEqual([true, false]);
});

test('a reference to a directory spares all that is in it', async () => {
  const { client, services, create, createFilled, entry } = await startCatalog();
  const lender = await createFilled('lake.s.lender');
  const inside = put(lender.location, 'dt=1/deep/part');
  const beside = put(lender.location, 'dt=10/part');
  const { id } = await create('lake.s.borrower');
  await services.db.transaction((tx) =>
    addReferences(tx, id, [{ source: 'dt=1', directory: join(lender.location, 'dt=1') }]),
  );
  await client.dropTable({ name: 'lake.s.lender' });
  await expect.poll(() => [lender.file, inside, beside].map(existsSync)).toEqual([false, true, false]);
  await services.db.transaction((tx) => removeReferences(tx, id, ['dt=1']));
  await expect.poll(async () => (await entry('lake.s.lender')).state).toBe('released');
});

test('a provider that deletes by itself is told nothing while a file there is needed', async () => {
  const { client, services, provider, create, createFilled } = await startCatalog(
    {},
    { provider: recorder({ deletesData: true }) },
  );
  const lender = await createFilled('rec.s.lender');
  const { id } = await create('lake.s.borrower');
  await services.db.transaction((tx) => addReferences(tx, id, [{ source: 'p', directory: lender.location }]));
  await client.dropTable({ name: 'rec.s.lender' });
  expect(provider.released).toEqual([]);
  await client.dropTable({ name: 'lake.s.borrower' });
  await expect.poll(() => provider.released).toMatchObject([{ purge: true }]);
  await expect
    .poll(async () => (await client.searchAudit({ action: 'files.delete' })).items)
    .toMatchObject([{ detail: expect.stringContaining('"byProvider":"recorder"') }]);
});

test('the command says who needs the files, and how to override that', async () => {
  const { cli, lent } = await startBorrowing();
  const { stdout } = await cli('table', 'drop', 'source', '--now');
  expect(stdout).toContain(`Files there are still needed by ${BORROWER}. Those stay`);
  expect((await cli('location', 'show', 'source')).stdout).toMatch(new RegExp(`Needed by:? +${BORROWER}`));
  expect((await cli(...stdout.match(/lakewarden (location reclaim --force \S+)/)[1].split(' '))).code).toBe(0);
  await expect.poll(() => existsSync(lent)).toBe(false);
});
