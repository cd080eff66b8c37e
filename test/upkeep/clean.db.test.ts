import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { unavailable } from '../../src/model/errors.js';
import { parseName } from '../../src/model/names.js';
import { newTable } from '../maintenance/built-table.js';
import { filesBelow } from '../maintenance/table-builder.js';
import { caller } from '../support/server.js';
import { backdateAll, startUpkeep, writeOld } from './support.js';

const apply = { dryRun: false };

/** Two snapshots, of which the second replaces `a` with `b`, and one orphan. All its files are ten days old. */
async function start(more = {}) {
  const server = await startUpkeep();
  const folder = await server.create('t', more);
  await server.write('t', ['a']);
  await server.write('t', ['b'], { remove: ['a'] });
  backdateAll(folder);
  return { server, folder, orphan: writeOld(join(folder, 'data/lost'), 'abc') };
}

test('previews, and then deletes exactly what is old and reached by nothing', async () => {
  const { server, folder, orphan } = await start({ properties: { 'write.metadata.previous-versions-max': '1' } });
  writeOld(join(folder, 'data/young'), 'x', 2.9);
  for (const hidden of ['_SUCCESS', 'data/.staging/x', 'metadata/version-hint.text']) writeOld(join(folder, hidden));
  const before = filesBelow(folder);
  const first = before.find((file) => file.startsWith('metadata/00000-'));

  const preview = await server.cli('table', 'clean', 't');
  expect(preview.stdout).toContain(`Would delete: ${orphan}\nWould delete: ${join(folder, first)}\nKept, as a writer`);
  expect(preview.stderr).toContain('add --apply');
  expect(filesBelow(folder)).toEqual(before);

  expect((await server.cli('table', 'clean', 't', '--apply')).stderr).toMatch(/orphanFiles=2 .*deletedFiles=2/);
  expect(filesBelow(folder)).toEqual(before.filter((file) => file !== 'data/lost' && file !== first));
  expect((await server.clean('t', apply)).result).toMatchObject({ orphanFiles: 0, deletedFiles: 0 });
});

test('an age under an hour needs force, which still keeps the metadata file of a commit under way', async () => {
  const { server, folder } = await start();
  const [fresh, next] = ['data/fresh', 'metadata/00003-x.metadata.json'].map((file) =>
    writeOld(join(folder, file), 'x', 0.001),
  );
  for (const olderThan of ['59m', new Date().toISOString()]) {
    await expect(server.clean('t', { olderThan, ...apply })).rejects.toThrow('--force');
  }
  await expect(server.clean('t', { olderThan: '2999-01-01', force: true })).rejects.toThrow('in the future');
  await server.clean('t', { olderThan: '1h', ...apply });
  expect(existsSync(fresh)).toBe(true);
  await server.clean('t', { olderThan: '0', force: true, ...apply });
  expect([fresh, next].map(existsSync)).toEqual([false, true]);
});

test('keeps what a tag, a branch or a snapshot that is staged and on no branch needs', async () => {
  const server = await startUpkeep();
  const table = newTable();
  table.ref('v1', table.commit({ add: ['tagged'] }));
  table.commit({ add: ['on-branch'], branch: 'audit' });
  table.commit({ add: ['staged'], branch: null });
  table.statistics(table.commit({ add: ['live'], remove: ['tagged'] }), 'stats.puffin');
  await server.register('t', table);
  const before = backdateAll(table.location);
  writeOld(join(table.location, 'data/lost'));
  await server.clean('t', { includeAdopted: true, ...apply });
  expect(backdateAll(table.location)).toEqual(before);
});

describe('paths are compared where they lead', () => {
  test('under any spelling, and through a linked directory', async () => {
    const { server, folder } = await start();
    const files = ['uri', 'slashes', 'dots', 'real/linked'].map((name) => writeOld(join(folder, 'data', name)));
    symlinkSync(join(folder, 'data/real'), join(folder, 'data/link'));
    const paths = [
      `file:${files[0]}`,
      `file://${folder}//data/slashes`,
      `${folder}/metadata/../data/dots`,
      `${folder}/data/link/linked`,
    ];
    await server.write(
      't',
      paths.map((path) => ({ path })),
    );
    const { result } = await server.clean('t', { olderThan: '0', force: true, ...apply });
    expect([result.deletedFiles, ...[...files, paths[3]].map(existsSync)]).toEqual([1, true, true, true, true, true]);
  });

  test('a file is kept if the table names one like it somewhere that may be another way to it', async () => {
    const { server, folder } = await start();
    const twins = ['mounted', 'foreign'].map((name) => writeOld(join(folder, 'data', name)));
    await server.write('t', [{ path: `${folder}-as-mounted/data/mounted` }, { path: 'hdfs://nn/t/data/foreign' }]);
    expect((await server.clean('t', apply)).result.deletedFiles).toBe(1);
    expect(twins.map(existsSync)).toEqual([true, true]);
  });

  test('the file behind a link that the table needs is not taken for an orphan', async () => {
    const { server, folder, orphan } = await start();
    renameSync(join(folder, 'data/b'), join(folder, 'data/moved'));
    symlinkSync(join(folder, 'data/moved'), join(folder, 'data/b'));
    expect((await server.clean('t', apply)).reason).toContain('which is a link to');
    expect([orphan, join(folder, 'data/b')].map(existsSync)).toEqual([true, true]);
  });
});

describe('nothing is deleted', () => {
  test.each([
    ['missing', (file) => rmSync(file)],
    ['cut short', (file) => writeFileSync(file, readFileSync(file).subarray(0, -30))],
  ])('if a manifest of an old snapshot is %s', async (_, damage) => {
    const server = await startUpkeep();
    const folder = await server.create('t');
    await server.write('t', ['a']);
    const manifest = filesBelow(folder).find((file) => file.endsWith('-m0.avro'));
    await server.write('t', ['b'], { remove: ['a'] });
    damage(join(folder, manifest));
    writeOld(join(folder, 'data/lost'));
    const before = backdateAll(folder);
    expect(await server.clean('t', apply)).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('Nothing was deleted'),
    });
    expect(backdateAll(folder)).toEqual(before);
    const { storage, advice } = await server.client.getTableHealth({ name: 't', storage: true });
    expect([storage, advice.at(-1).obstacle]).toEqual([undefined, expect.stringContaining(manifest)]);
  });

  test.each([
    ['fails after more than a batch', unavailable('The listing broke off')],
    ['ends without a file that is known to be there', undefined],
  ])('if the listing %s', async (_, error) => {
    const { server, folder } = await start();
    const orphans = Array.from({ length: 1100 }, (_, i) => writeOld(join(folder, `data/lost-${i}`)));
    server.watch.walk = async function* () {
      yield orphans.map((location) => ({ location, size: 1, modifiedAt: 0 }));
      if (error) throw error;
    };
    expect(await server.clean('t', apply)).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('listing'),
    });
    expect(orphans.every(existsSync)).toBe(true);
    server.watch.walk = undefined;
    expect((await server.clean('t', apply)).result.deletedFiles).toBe(1101);
  });

  test('in an adopted location, unless all of it is said to be the table’s', async () => {
    const server = await startUpkeep();
    const table = newTable();
    table.commit({ add: ['a'] });
    await server.register('t', table);
    const notes = writeOld(join(table.location, 'notes.txt'));
    await expect(server.clean('t', apply)).rejects.toThrow(/was adopted.*include-adopted/);
    expect(await server.log(await server.clean('t'))).toMatch(/Would delete: .*notes.txt\n.*would be refused/);
    await server.govern('tidy', 'orphans');
    expect(await server.plan()).toMatchObject([{ action: 'skip', reason: expect.stringContaining('was adopted') }]);
    expect(existsSync(notes)).toBe(true);
    await server.cli('table', 'clean', 't', '--include-adopted', '--apply');
    expect(existsSync(notes)).toBe(false);
  });

  test('under gc.enabled=false, or while deletions are paused', async () => {
    const { server, orphan } = await start();
    await server.client.alterSchema({ name: 'default', set: { 'gc.enabled': 'false' } });
    await expect(server.clean('t', apply)).rejects.toThrow('gc.enabled=false');
    await server.client.alterSchema({ name: 'default', unset: ['gc.enabled'] });
    await server.request('PUT', '/warden/v1/deletions', { paused: true });
    await expect(server.clean('t', apply)).rejects.toThrow('paused');
    expect(existsSync(orphan)).toBe(true);
  });
});

test('keeps a file that another table needs, until that table lets go', async () => {
  const { server, orphan } = await start();
  await server.create('borrower');
  await server.write('borrower', [{ path: orphan }]);
  expect(await server.log(await server.clean('t', apply))).toContain(`another table needs it: ${orphan}`);
  expect((await server.client.getTableHealth({ name: 't', storage: true })).storage.borrowed).toEqual({
    files: 1,
    bytes: 3,
  });
  expect(existsSync(orphan)).toBe(true);
  await server.client.dropTable({ name: 'borrower', now: true });
  await server.clean('t', apply);
  expect(existsSync(orphan)).toBe(false);
});

test('keeps an old file that is committed while the locations are listed', async () => {
  const { server, orphan } = await start();
  server.watch.walk = async function* (walk) {
    yield* walk;
    server.watch.walk = undefined;
    await server.write('t', [{ path: orphan }]);
  };
  expect((await server.clean('t', apply)).result).toMatchObject({ orphanFiles: 1, deletedFiles: 0 });
  expect(existsSync(orphan)).toBe(true);
});

test('waits for the lock that a compaction holds, and so keeps its output', async () => {
  const { server, orphan: output } = await start();
  const hold = { purpose: 'a compaction', waitMs: 0 };
  const run = await server.services.tableLocks.hold(caller, parseName('table', 't'), hold, async () => {
    const queued = (await server.client.cleanTable({ name: 't', ...apply })).run;
    await expect
      .poll(server.runs)
      .toMatchObject([{ status: 'queued', reason: expect.stringContaining('a compaction') }]);
    expect((await server.clean('t')).result).toMatchObject({ dryRun: true });
    await server.write('t', [{ path: output }]);
    return queued;
  });
  expect([(await server.ended(run)).result.orphanFiles, existsSync(output)]).toEqual([0, true]);
});

test('covers a folder that write.data.path names, and counts a location within another once', async () => {
  const { server, folder } = await start();
  const elsewhere = join(server.lake, 'elsewhere');
  mkdirSync(elsewhere);
  await server.client.alterTable({
    name: 't',
    set: { 'write.data.path': elsewhere, 'write.metadata.path': `${folder}/meta` },
  });
  const far = writeOld(join(elsewhere, 'lost'));
  writeOld(join(folder, 'meta/lost'));
  expect((await server.clean('t', apply)).result).toMatchObject({ orphanFiles: 3, deletedFiles: 3 });
  expect(existsSync(far)).toBe(false);
});

test('the orphans policy cleans by its own age, once in its interval, and a bare command takes that age', async () => {
  const { server, folder, orphan } = await start();
  const younger = writeOld(join(folder, 'data/younger'), 'x', 5);
  for (const content of [{ olderThan: '30m' }, { olderThan: 'soon' }, { includeAdopted: 'perhaps' }]) {
    await expect(server.client.createPolicy({ name: 'p', type: 'orphans', content })).rejects.toMatchObject({
      type: 'invalid',
    });
  }
  await server.govern('tidy', 'orphans', { olderThan: '7d' });
  await server.round();
  expect([orphan, younger].map(existsSync)).toEqual([false, true]);
  expect(await server.plan()).toMatchObject([{ action: 'wait', reason: expect.stringContaining('its interval ends') }]);
  expect((await server.clean('t', apply)).result.orphanFiles).toBe(0);
});
