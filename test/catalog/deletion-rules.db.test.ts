import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { caller } from '../support/server.js';
import { exists, intercept, put, startCatalog, table } from './fixture.js';

describe('rule 1: only owned locations of managed tables are deleted by a drop', () => {
  test('a location that was empty is owned, and goes with its table', async () => {
    const { client, createFilled, entry } = await startCatalog();
    const { location } = await createFilled('lake.s.t');
    expect((await client.dropTable({ name: 'lake.s.t' })).locations).toMatchObject([{ location, files: 'deleted' }]);
    expect(exists(location)).toBe(false);
    expect(await entry('lake.s.t')).toMatchObject({ state: 'released', dataDeleted: true });
  });

  test.each([
    ['adopted', { before: true }, {}],
    ['adopted', { existingData: true }, {}],
    ['external', { properties: { external: 'TRUE' } }, {}],
    ['requested', {}, { files: 'keep' }],
    ['gc-disabled', { properties: { 'gc.enabled': 'no' } }, {}],
    ['gc-disabled', { properties: { 'gc.enabled': 'false' } }, { files: 'purge' }],
  ])('files are kept as %s: %j, %j', async (keptBecause, request, drop) => {
    const { client, createFilled, entry, lake } = await startCatalog();
    if (request.before) put(join(lake, 't'), 'deep/old.bin');
    const { file } = await createFilled('lake.s.t', { location: join(lake, 't'), ...request });
    const { locations } = await client.dropTable({ name: 'lake.s.t', ...drop });
    expect(locations).toMatchObject([{ files: 'kept', keptBecause }]);
    expect((await entry('lake.s.t')).state).toBe('kept');
    expect(exists(file)).toBe(true);
  });

  test('gc.enabled=false on a catalog blocks a cascade, and a later reclaim', async () => {
    const { client, createFilled, entry } = await startCatalog();
    const { file } = await createFilled('lake.s.t');
    await client.alterCatalog({ name: 'lake', set: { 'gc.enabled': 'false' } });
    await client.dropCatalog({ name: 'lake', cascade: true, files: 'purge' });
    await expect(client.reclaimLocation({ id: (await entry('lake.s.t')).id })).rejects.toThrow('gc.enabled=false');
    expect(exists(file)).toBe(true);
  });

  test('gc.enabled=false that is set after the drop still stops the deletion', async () => {
    const { client, createFilled, entry } = await startCatalog();
    await client.alterCatalog({ name: 'lake', set: { 'drop-retention': '1h' } });
    const { file } = await createFilled('lake.s.t');
    await client.dropTable({ name: 'lake.s.t' });
    await client.alterSchema({ name: 'lake.s', set: { 'gc.enabled': 'false' } });
    await client.reclaimLocation({ id: (await entry('lake.s.t')).id });
    await expect.poll(async () => (await entry('lake.s.t')).lastError).toContain('schema s now has gc.enabled=false');
    expect(exists(file)).toBe(true);
    await client.alterSchema({ name: 'lake.s', unset: ['gc.enabled'] });
    await expect.poll(() => exists(file)).toBe(false);
  });

  test('a listing that fails claims nothing', async () => {
    const fail = () => Promise.reject(new Error('listing failed'));
    const { create, ledger } = await startCatalog({}, { wrapStorage: intercept({ isEmpty: fail }) });
    await expect(create('lake.s.t')).rejects.toThrow('listing failed');
    expect(await ledger()).toEqual([]);
  });
});

describe('rule 2: only an owned prefix is deleted wholesale', () => {
  test("a purge of an adopted location deletes the table's own files, and reports those outside", async () => {
    const { client, create, lake } = await startCatalog();
    const location = join(lake, 'lot');
    const [own, stranger, outside] = [put(location, 'a/own'), put(location, 'a/stranger'), put(lake, 'lot2/own')];
    const files = JSON.stringify([`file://${own}`, outside, `${location}/../lot2/own`, 'hdfs://bucket/x', location]);
    await create('lake.s.t', { format: 'listed', location, existingData: true, properties: { files } });
    const reply = await client.dropTable({ name: 'lake.s.t', files: 'purge' });
    expect(reply).toMatchObject({ outsideFileCount: 4, locations: [{ files: 'deleted' }] });
    expect([own, stranger, outside].map((file) => exists(file))).toEqual([false, true, true]);
  });

  test.each([
    ['plain', 'proves which files'],
    ['listed', 'cannot be listed'],
  ])('a purge that %s cannot prove is refused before anything changes', async (format, cause) => {
    const { client, create, entry, lake } = await startCatalog();
    const file = put(join(lake, 'old'));
    await create('lake.s.t', { format, location: join(lake, 'old'), properties: { files: 'damaged' } });
    await expect(client.dropTable({ name: 'lake.s.t', files: 'purge' })).rejects.toThrow(cause);
    expect((await entry('lake.s.t')).state).toBe('live');
    expect(exists(file)).toBe(true);
  });

  test('kept files of an adopted location cannot be reclaimed', async () => {
    const { client, create, entry, lake } = await startCatalog();
    const file = put(join(lake, 'old'));
    await create('lake.s.t', { location: join(lake, 'old') });
    await client.dropTable({ name: 'lake.s.t' });
    await expect(client.reclaimLocation({ id: (await entry('lake.s.t')).id })).rejects.toThrow('was adopted');
    expect(exists(file)).toBe(true);
  });
});

describe('rule 3: transitions are committed before their effects', () => {
  test('the table is gone and the row is reclaiming when the first file is deleted', async () => {
    const seen = [];
    const deleteFiles = async () =>
      seen.push([
        await server.catalog.entities.find(caller, table('lake.s.t'), 'read'),
        (await server.entry('lake.s.t')).state,
      ]);
    const server = await startCatalog({}, { wrapStorage: intercept({ deleteFiles }) });
    await server.createFilled('lake.s.t');
    await server.client.dropTable({ name: 'lake.s.t' });
    await expect.poll(() => seen).toEqual([[undefined, 'reclaiming']]);
  });

  test('only a pending row is abandoned', async () => {
    const { catalog, client, create, entry } = await startCatalog();
    const id = await catalog.tables.stage(caller, { name: table('lake.s.t'), format: 'plain' }, 60_000);
    const file = put((await create('lake.s.t', {}, { stagedAs: id })).location);
    await expect(create('lake.s.t', {}, { stagedAs: id })).rejects.toThrow('already exists');
    await expect(client.abandonLocation({ id })).rejects.toThrow('is live');
    expect((await entry('lake.s.t')).state).toBe('live');
    expect(exists(file)).toBe(true);
  });

  test('a create that lost on overlap deletes nothing, and is released', async () => {
    const { create, createFilled, provider } = await startCatalog();
    const { location, file } = await createFilled('rec.s.winner');
    await expect(create('rec.s.loser', { location })).rejects.toThrow('overlaps');
    await expect
      .poll(() => provider.released)
      .toMatchObject([{ reason: 'abandoned', purge: false, dataDeleted: false }]);
    expect(exists(file)).toBe(true);
  });
});

describe('rule 4: claims and parents are checked inside the transaction', () => {
  test('of creates at nested paths at once, one succeeds, and the losers are released', async () => {
    const { create, provider, lake } = await startCatalog();
    const paths = ['a', 'a/b', 'a/b/c', 'a/b/c/d', 'a/b', 'a'];
    const results = await Promise.allSettled(
      paths.map((path, i) => create(`rec.s.t${i}`, { location: join(lake, path) })),
    );
    expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
    await expect.poll(() => provider.released.length).toBe(paths.length - 1);
  });

  test('no create or rename slips into a schema that is being dropped', async () => {
    const { catalog, client, create, ledger } = await startCatalog();
    for (let round = 0; round < 4; round++) {
      const schema = `lake.r${round}`;
      await client.createSchema({ name: schema });
      await create(`lake.s.moved${round}`);
      await Promise.allSettled([
        ...[1, 2, 3, 4].map((i) => create(`${schema}.t${i}`)),
        catalog.tables.alter(caller, table(`lake.s.moved${round}`), () => ({ name: table(`${schema}.moved`) })),
        sleep(round * 8).then(() => client.dropSchema({ name: schema, cascade: true })),
      ]);
    }
    const listed = (await client.listTables({})).items.map(({ name }) => name).sort();
    const reserved = async () =>
      (await ledger())
        .filter(({ state }) => state !== 'released')
        .map((row) => row.table)
        .sort();
    await expect.poll(reserved).toEqual(listed);
  });
});

describe('rule 5: paths are compared and deleted in their resolved form', () => {
  test('no spelling of a taken path is free', async () => {
    const { create, lake } = await startCatalog();
    await create('lake.s.t', { location: `file://${lake}/t` });
    symlinkSync(join(lake, 't'), join(lake, 'link'));
    for (const location of [
      `${lake}/t/`,
      `file:${lake}/t`,
      `${lake}//x/../t/.`,
      `${lake}/link`,
      `${lake}/link/inner`,
    ]) {
      await expect(create('lake.s.other', { location })).rejects.toThrow('overlaps');
    }
  });

  test('a link inside a table is removed, and not followed', async () => {
    const { client, create, lake } = await startCatalog();
    const { location } = await create('lake.s.t');
    const precious = put(join(lake, 'precious'));
    symlinkSync(join(lake, 'precious'), join(location, 'link'));
    await client.dropTable({ name: 'lake.s.t' });
    await expect.poll(() => exists(location)).toBe(false);
    expect(exists(precious)).toBe(true);
  });

  test('a path that now leads elsewhere is stuck', async () => {
    const { client, create, entry, lake } = await startCatalog();
    await create('lake.s.t', { location: join(lake, 't') });
    const precious = put(join(lake, 'precious'));
    rmSync(join(lake, 't'), { recursive: true });
    symlinkSync(join(lake, 'precious'), join(lake, 't'));
    await client.dropTable({ name: 'lake.s.t' });
    await expect.poll(async () => (await entry('lake.s.t')).lastError).toContain('now leads to');
    expect(exists(precious)).toBe(true);
  });

  test('a missing root is stuck until the storage is back', async () => {
    const { client, createFilled, entry, lake } = await startCatalog();
    const { file } = await createFilled('lake.s.t');
    renameSync(join(lake, 'chain'), join(lake, 'unmounted'));
    await client.dropTable({ name: 'lake.s.t' });
    await expect.poll(async () => (await entry('lake.s.t')).lastError).toContain('is missing');
    renameSync(join(lake, 'unmounted'), join(lake, 'chain'));
    await expect.poll(async () => (await entry('lake.s.t')).state).toBe('released');
    expect(exists(file)).toBe(false);
  });
});

describe('rule 6: a location holds nothing but its table', () => {
  test("it cannot be or contain the data directory, a root, or a container's location", async () => {
    const { client, create, lake, settings, warehouse, ledger } = await startCatalog();
    await client.createSchema({ name: 'lake.placed', properties: { location: join(lake, 'outer', 'placed') } });
    const { dataDir } = settings;
    for (const [location, cause] of [
      ['/', 'all of /'],
      [dataDir, 'data directory'],
      [join(dataDir, '..'), 'data directory'],
      [join(dataDir, 'jobs'), 'data directory'],
      [warehouse, 'storage root'],
      [join(lake, 'chain'), "a catalog's location"],
      [join(lake, 'outer'), "a schema's location"],
    ]) {
      await expect(create('lake.s.t', { location })).rejects.toThrow(cause);
    }
    expect(await ledger()).toEqual([]);
  });

  test("a schema cannot be placed in a table's location", async () => {
    const { client, create } = await startCatalog();
    const { location } = await create('lake.s.t');
    const properties = { location: join(location, 'inner') };
    await expect(client.createSchema({ name: 'lake.inner', properties })).rejects.toThrow('lies in');
    await expect(client.alterSchema({ name: 'lake.s', set: { location } })).rejects.toThrow('lies in');
  });
});

describe('rule 7: a kept row ends when its path is claimed', () => {
  test('the old entry cannot reclaim or restore what a new table has', async () => {
    const { client, createFilled, entry } = await startCatalog();
    await client.alterCatalog({ name: 'lake', set: { 'drop-retention': '1h' } });
    const old = await createFilled('lake.s.t');
    await client.dropTable({ name: 'lake.s.t', files: 'keep' });
    const { id } = await entry('lake.s.t');
    rmSync(old.file);
    const { location, file } = await createFilled('lake.s.t');
    expect(location).toBe(old.location);
    await expect(client.reclaimLocation({ id })).rejects.toThrow('claimed by another table');
    // For good: also once the new table has gone.
    await client.dropTable({ name: 'lake.s.t', files: 'keep' });
    await expect(client.reclaimLocation({ id })).rejects.toThrow('claimed by another table');
    await expect(client.undropTable({ name: 'lake.s.t', id: String(old.id) })).rejects.toThrow(
      'given to another table',
    );
    expect(exists(file)).toBe(true);
  });

  test('reclaiming or restoring a kept row is a claim, which a pending create blocks', async () => {
    const { catalog, client, createFilled, entry } = await startCatalog();
    await client.alterCatalog({ name: 'lake', set: { 'drop-retention': '1h' } });
    const { location, file } = await createFilled('lake.s.t');
    await client.dropTable({ name: 'lake.s.t', files: 'keep' });
    const { id } = await entry('lake.s.t');
    const request = { name: table('lake.s.new'), format: 'plain', properties: {}, location, existingData: true };
    const pending = await catalog.tables.stage(caller, request, 60_000);
    await expect(client.reclaimLocation({ id })).rejects.toThrow('overlaps');
    await expect(client.undropTable({ name: 'lake.s.t' })).rejects.toThrow('overlaps');
    await client.abandonLocation({ id: pending });
    expect(exists(file)).toBe(true);
    await client.reclaimLocation({ id });
    await expect.poll(() => exists(file)).toBe(false);
  });
});

describe('rule 8: a worker deletes only the batch that it listed under its lease', () => {
  test('a worker that lost its lease stops, and the chain does not reissue the path', async () => {
    let stolen = false;
    const states = [];
    // Another server takes the task over just after this worker has checked the location.
    const rootExists = async () => {
      if (stolen) return;
      stolen = true;
      const due_at = Date.now() + 3_600_000;
      await services.db.sql
        .updateTable('tasks')
        .set({ lease: 'thief', due_at })
        .where('kind', '=', 'location.delete')
        .execute();
    };
    const wrapStorage = intercept({ rootExists, deleteFiles: () => states.push('deleting') });
    const { client, create, createFilled, entry, logs, services } = await startCatalog({}, { wrapStorage });
    const { location, file } = await createFilled('lake.s.t');
    await client.dropTable({ name: 'lake.s.t' });
    await expect.poll(() => logs.some(({ error }) => error?.includes('taken it over'))).toBe(true);
    expect(states).toEqual([]);
    expect(exists(file)).toBe(true);

    await services.db.sql.updateTable('tasks').set({ due_at: 0 }).where('lease', '=', 'thief').execute();
    await expect.poll(async () => (await entry('lake.s.t')).state).toBe('released');
    expect(exists(location)).toBe(false);
    expect((await create('lake.s.t')).location).toMatch(/\/s\/t-[0-9a-f]{8}\/$/);
  });

  test('nor does it reissue a path where a deletion went unanswered', async () => {
    const failures = [new Error('timed out')];
    const deleteFiles = () => failures.length > 0 && Promise.reject(failures.pop());
    const { client, create, createFilled, entry } = await startCatalog({}, { wrapStorage: intercept({ deleteFiles }) });
    const { location } = await createFilled('lake.s.t');
    await client.dropTable({ name: 'lake.s.t' });
    await expect.poll(async () => (await entry('lake.s.t')).state).toBe('released');
    expect((await create('lake.s.t')).location).not.toBe(location);
  });
});

test('rule 9: while deletions are paused no file goes and no provider is told', async () => {
  const { client, createFilled, entry, provider } = await startCatalog();
  const { file } = await createFilled('rec.s.t');
  await client.setDeletions({ paused: true });
  expect((await client.dropTable({ name: 'rec.s.t' })).locations).toMatchObject([{ files: 'deleting' }]);
  expect([exists(file), provider.released]).toEqual([true, []]);
  await client.setDeletions({ paused: false });
  await expect.poll(async () => (await entry('rec.s.t')).state).toBe('released');
  expect([exists(file), provider.released.length]).toEqual([false, 1]);
});
