import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { backUp } from '../../src/server/backup.js';
import { tempFolder } from '../support/database.js';
import { caller, startTestServer } from '../support/server.js';
import { finishStaged, setLocation, setProperties } from './samples.js';
import { expireReservations, put, restClient, startLake } from './support.js';

/** Makes a backup, and returns what stops the server and starts another from that backup. */
async function prepareRestore(lake) {
  const folder = await tempFolder();
  const { dataDir } = lake.settings;
  await backUp({ overrides: { dataDir } }, folder);
  return async () => {
    await lake.stop();
    const server = await startTestServer({ dataDir: folder });
    const { sql } = server.services.db;
    return {
      ...server,
      ...restClient(server),
      check: () => server.catalog.checkStorage(caller),
      resume: () => server.client.setDeletions({ paused: false }),
      expire: () => expireReservations(server),
      async ledger() {
        const rows = await sql.selectFrom('ledger').selectAll().where('state', '!=', 'released').execute();
        return rows.map((row) => `${row.state} ${row.resolved.slice(lake.lake.length + 1)}`).sort();
      },
    };
  };
}

describe('a create that was staged before a backup and committed after it', () => {
  async function restoreStaged(...updates) {
    const lake = await startLake();
    const staged = await lake.stage('t');
    const restore = await prepareRestore(lake);
    const data = await put(join(staged.location, 'data/a.parquet'));
    await lake.commit('t', finishStaged(staged));
    const { 'metadata-location': file } = await lake.update('t', ...updates.map((update) => update(lake)));
    return { server: await restore(), data, file, location: staged.location };
  }
  const unfinished = [{ problem: 'unfinished', table: 'default.lake.db.t', size: { files: 2 } }];

  test.each(['before', 'after'])('is reported and kept if it expires %s deletions resume', async (when) => {
    const { server, data, file } = await restoreStaged();
    expect(await server.check()).toMatchObject(unfinished);
    if (when === 'after') await server.resume();
    expect(await server.check()).toMatchObject(unfinished);
    await server.expire();
    await expect.poll(server.ledger).toEqual(['kept root/db/t']);
    await server.resume();
    expect(await server.check()).toMatchObject(unfinished);
    await server.ok(server.register('renamed', file));
    expect([await server.ledger(), await server.check(), existsSync(data)]).toEqual([['live root/db/t'], [], true]);
  });

  test('can be registered while it is still reserved, also after a move', async () => {
    const { server, file } = await restoreStaged((lake) => setLocation(lake.at('moved')));
    await server.ok(server.register('t', file));
    expect([await server.ledger(), await server.check()]).toEqual([['live moved', 'live root/db/t'], []]);
  });

  test('does not lose its files to the purge of a new table at its place', async () => {
    const { server, data, file, location } = await restoreStaged();
    await server.resume();
    await server.commit('t', finishStaged(await server.stage('t', { location })));
    await server.drop('t', true);
    await expect.poll(server.ledger).toEqual([]);
    expect([data, file].map(existsSync)).toEqual([true, true]);
  });
});

describe('a table that moved after a backup keeps its first location when it is registered', () => {
  const forgetful = {
    'write.metadata.delete-after-commit.enabled': 'true',
    'write.metadata.previous-versions-max': '1',
  };

  async function restoreMoved(properties, commits) {
    const lake = await startLake();
    await lake.create('t', { properties });
    const restore = await prepareRestore(lake);
    let last = await lake.update('t', setLocation(lake.at('moved')));
    for (let i = 0; i < commits; i++) last = await lake.update('t', setProperties({ i: `${i}` }));
    return { server: await restore(), file: last['metadata-location'] };
  }

  test.each([
    ['over itself', {}, 0],
    ['when its log no longer names that location', { 'write.metadata.previous-versions-max': '1' }, 2],
    ['when the file that the backup points at is gone', forgetful, 2],
  ])('%s', async (_, properties, commits) => {
    const { server, file } = await restoreMoved(properties, commits);
    const { id } = await server.client.getTable({ name: 'lake.db.t' });
    await server.ok(server.register('t', file, { overwrite: true }));
    expect([await server.ledger(), await server.check()]).toEqual([['live moved', 'live root/db/t'], []]);
    expect((await server.client.getTable({ name: 'lake.db.t' })).id).toBe(id);
  });

  test('after a drop, under another name', async () => {
    const { server, file } = await restoreMoved({}, 1);
    await server.drop('t');
    await server.ok(server.register('u', file));
    expect(await server.ledger()).toEqual(['live moved', 'live root/db/t']);
  });
});
