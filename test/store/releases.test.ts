import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { backUp } from '../../src/server/backup.js';
import { tempFolder } from '../support/database.js';
import { startTestServer } from '../support/server.js';
import { fillStore, timeless, views } from './sample-store.js';

const fixtures = join(import.meta.dirname, 'fixtures');

/** A store as a backup, which can delete nothing, with the replies that it gave when it was made. */
async function makeFixture(dataDir: string, lake: string) {
  const server = await startTestServer({ ...timeless, dataDir });
  const token = await fillStore(server.url, lake);
  const replies = {};
  for (const path of views) replies[path] = (await server.request('GET', path)).body;
  await server.stop();
  return { store: readFileSync(await backUp({ overrides: { dataDir } }, await tempFolder())), token, replies };
}

async function expectWhole({ store, token, replies }) {
  const dataDir = await tempFolder();
  writeFileSync(join(dataDir, 'lakewarden.db'), store);
  const { client, request, settings, stop } = await startTestServer({ ...timeless, dataDir });
  // A later release may add fields, and must keep these.
  for (const [path, reply] of Object.entries(replies)) {
    expect(reply).not.toHaveProperty('error');
    expect((await request('GET', path)).body, path).toMatchObject(reply);
  }
  await client.undropTable({ name: 'sales.eu.dropped' });
  expect((await client.listPartitions({ name: 'sales.eu.dropped' })).items).toHaveLength(2);
  await stop();

  const { url } = await startTestServer({ ...settings, auth: { enabled: true } });
  expect((await createClient({ url, token }).listTables({})).items).toHaveLength(4);
}

test('a store made now opens whole', async () => {
  // To keep it for a release: SAVE_STORE_FIXTURE=<version> npx vitest run test/store
  const release = process.env.SAVE_STORE_FIXTURE;
  const folder = await tempFolder();
  const fixture = await makeFixture(join(folder, 'data'), join(folder, 'lake'));
  await expectWhole(fixture);
  if (!release) return;
  const { store, ...rest } = fixture;
  mkdirSync(join(fixtures, release));
  writeFileSync(join(fixtures, release, 'lakewarden.db.gz'), gzipSync(store));
  writeFileSync(join(fixtures, release, 'replies.json'), `${JSON.stringify(rest, null, 1)}\n`);
});

test.each(readdirSync(fixtures))('the store of release %s opens whole', async (release) => {
  const read = (file: string) => readFileSync(join(fixtures, release, file));
  await expectWhole({ store: gunzipSync(read('lakewarden.db.gz')), ...JSON.parse(read('replies.json')) });
});
