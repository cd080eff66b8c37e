import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { caller } from '../support/server.js';
import { setLocation, setProperties } from './samples.js';
import { filesIn, nameOf, outcome, put, startLake } from './support.js';

/** A lake with the files of a table that was dropped without purge. */
async function startWithDropped(options) {
  const lake = await startLake(options);
  const { 'metadata-location': file, metadata } = await lake.create('t');
  await lake.drop('t');
  return { ...lake, file, metadata, text: await readFile(file, 'utf8') };
}

test('a drop without purge leaves the table registrable, within the retention too', async () => {
  const lake = await startWithDropped({ properties: { 'drop-retention': '1h' } });
  expect(await lake.ok(lake.register('u', lake.file))).toMatchObject({
    'metadata-location': lake.file,
    metadata: lake.metadata,
  });
  expect(filesIn(lake.root)).toEqual([lake.file]);
  expect(outcome(await lake.register('u', lake.file))).toBe('409 AlreadyExistsException: Table already exists: db.u');
  await expect(lake.catalog.dropped.undrop(caller, nameOf('t'))).rejects.toThrow();
});

test('a file reads the same however it was saved', async () => {
  const lake = await startWithDropped();
  const pretty = JSON.stringify(lake.metadata, null, 2).replaceAll('\n', '\r\n');
  for (const [name, content] of Object.entries({
    'v3.metadata.json': `\ufeff${pretty}\r\n`,
    'v4.metadata.json.gz': gzipSync(lake.text),
    'v5.gz.metadata.json': gzipSync(lake.text),
    'v6.metadata.json': Buffer.from(`\ufeff${pretty}`, 'utf16le'),
  })) {
    await lake.ok(
      lake.register('t', `file://${await put(join(lake.metadata.location, 'metadata', name), content)}`, {
        overwrite: true,
      }),
    );
    expect((await lake.load('t')).metadata).toEqual(lake.metadata);
  }
});

test('a broken file is a 400 that names it and the cause, and changes nothing', async () => {
  const lake = await startWithDropped();
  const view = await lake.ok(lake.createView('v'));
  const before = await lake.ledger();
  const saved = (name, content) => put(lake.at(name), content);
  for (const [file, cause] of [
    [await saved('cut.json', lake.text.slice(0, -40)), 'is malformed'],
    [await saved('empty.json', ''), 'is malformed'],
    [await saved('cut.json.gz', gzipSync(lake.text).subarray(0, -9)), 'unexpected end of file'],
    [await saved('binary.json', Buffer.from([0x4f, 0x62, 0x6a, 0x01, 0xc3, 0x28])), 'cannot be read as JSON text'],
    [
      await saved('odd.json', JSON.stringify({ ...lake.metadata, 'current-schema-id': 3 })),
      'Cannot find the current schema',
    ],
    [view['metadata-location'], '["last-updated-ms"] is missing'],
    [lake.at('none.json'), 'There is no metadata file'],
    [lake.metadata.location, 'There is no metadata file'],
    [join(lake.settings.dataDir, 'server.lock'), "lies in the server's data directory"],
  ]) {
    const refusal = outcome(await lake.register('t', file));
    expect(refusal).toMatch(/^400 /);
    for (const part of [file, cause]) expect(refusal).toContain(part);
  }
  expect([await lake.ledger(), (await lake.db('HEAD', '/tables/t')).status]).toEqual([before, 404]);
});

test('a file outside the storage roots is not read', async () => {
  const outside = await startWithDropped();
  const lake = await startLake({
    settings: { storage: { roots: [outside.at('allowed')] } },
    properties: { location: outside.at('allowed') },
  });
  expect(outcome(await lake.register('t', outside.file))).toContain(
    `403 ForbiddenException: The location ${outside.file} lies outside`,
  );
});

test('a path that comes back with other content is read again', async () => {
  const lake = await startWithDropped();
  const first = await lake.register('t', lake.file);
  await put(lake.file, JSON.stringify({ ...lake.metadata, properties: { fresh: 'yes' } }));
  await lake.ok(lake.register('t', lake.file, { overwrite: true }));
  const { body } = await lake.db('GET', '/tables/t', undefined, { 'if-none-match': first.headers.get('etag') });
  expect(body.metadata.properties).toEqual({ fresh: 'yes' });
});

test("an overwrite with another table's file keeps the files of the replaced one", async () => {
  const lake = await startWithDropped();
  await lake.create('u');
  expect((await lake.ok(lake.register('u', lake.file, { overwrite: true }))).metadata).toEqual(lake.metadata);
  expect([await lake.ledger(), filesIn(lake.root).length]).toEqual([
    ['kept root/db/u', 'live root/db/t', 'released root/db/t'],
    2,
  ]);
});

test('a table that had moved gets all its locations back', async () => {
  const lake = await startLake();
  await lake.create('t');
  await lake.update('t', setLocation(lake.at('moved')), setProperties({ 'write.data.path': lake.at('data') }));
  const last = await lake.ok(lake.db('POST', '/tables/t/unregister'));
  await lake.ok(lake.register('t', last['metadata-location']));
  expect((await lake.ledger()).filter((row) => !row.startsWith('released'))).toEqual([
    'live data',
    'live moved',
    'live root/db/t',
  ]);
});

test("the purge of a registered table deletes only what is provably the table's", async () => {
  const lake = await startWithDropped();
  const stranger = await put(join(lake.metadata.location, 'data/notes.txt'));
  const [inside, outside] = [await put(join(lake.metadata.location, 'a.stats')), await put(lake.at('b.stats'))];
  await lake.ok(lake.register('t', lake.file));
  const statistics = (path, id) => ({
    action: 'set-partition-statistics',
    'partition-statistics': { 'snapshot-id': id, 'statistics-path': path, 'file-size-in-bytes': 4 },
  });
  await lake.update('t', ...[inside, outside].map(statistics));
  await lake.drop('t', true);
  await expect.poll(() => filesIn(lake.lake)).toEqual([outside, stranger]);
  expect(lake.logs).toContainEqual(expect.objectContaining({ examples: [outside] }));
});

test('a table that had moved into a folder of its own location gets that location back', async () => {
  const lake = await startLake();
  await lake.create('t', { location: lake.at('t') });
  const { 'metadata-location': file } = await lake.update('t', setLocation(lake.at('t/v2')));
  await lake.drop('t');
  await lake.ok(lake.register('t', file));
  expect(await lake.ledger()).toEqual(['live t', 'released t']);
});

test('a copy does not take the kept location of the table that its log names', async () => {
  const lake = await startWithDropped();
  const log = [{ 'timestamp-ms': 1, 'metadata-file': lake.file }];
  const copy = { ...lake.metadata, 'table-uuid': crypto.randomUUID(), location: lake.at('copy'), 'metadata-log': log };
  await lake.ok(lake.register('copy', await put(lake.at('copy/metadata/1.metadata.json'), JSON.stringify(copy))));
  expect(await lake.ledger()).toEqual(['kept root/db/t', 'live copy']);
});
