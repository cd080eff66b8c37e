// The fixture has the rows that release 0.1.0 held for two drops within their retention and an expiry that was stuck.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { Database } from '../../../src/db/database.js';
import { migrate } from '../../../src/db/migrate.js';
import { postgresBackend } from '../../../src/db/postgres/driver.js';
import { sqliteBackend } from '../../../src/db/sqlite.js';
import { put } from '../../catalog/fixture.js';
import { filesBelow, TableBuilder } from '../../maintenance/table-builder.js';
import { tempFolder, testDatabase } from '../../support/database.js';
import { startTestServer } from '../../support/server.js';

function writeFiles(lake, rows) {
  const lent = put(lake, 'own/s/owned/lent');
  put(lake, 'own/s/owned/a');
  const [purged, expired, borrower] = ['purged', 'expired', 'borrower'].map(
    (name) => new TableBuilder(join(lake, name)),
  );
  purged.commit({ add: ['a'] });
  purged.write('notes.txt');
  purged.save();
  expired.commit({ add: ['a', 'b'] });
  expired.commit({ remove: ['a'] });
  expired.metadata.snapshots.shift();
  expired.metadata['snapshot-log'].shift();
  expired.write(JSON.parse(rows.entities.find(({ name }) => name === 'expired').data).metadataLocation, expired.text());
  borrower.commit({ add: [{ name: 'lent', path: lent }] });
  borrower.save();
}

test('the deletions that release 0.1.0 had pending are done, and spare what its tables borrow', async () => {
  const root = await tempFolder();
  const [lake, dataDir] = [join(root, 'lake'), join(root, 'data')];
  const rows = JSON.parse(
    readFileSync(join(import.meta.dirname, 'fixtures/0.1.0.json'), 'utf8').replaceAll('{root}', root),
  );
  writeFiles(lake, rows);
  mkdirSync(dataDir);
  const database = await testDatabase();
  const db = new Database(database ? postgresBackend(database, 60_000) : sqliteBackend(join(dataDir, 'lakewarden.db')));
  await migrate(db, 7);
  for (const [table, values] of Object.entries(rows)) await db.sql.insertInto(table).values(values).execute();
  if (database)
    for (const table of ['tasks', 'entities'])
      await sql`select setval(pg_get_serial_sequence(${table}, 'id'), 100)`.execute(db.sql);
  await db.sql.updateTable('tasks').set({ due_at: 1 }).execute();
  await db.close();

  const { client } = await startTestServer({ dataDir, database });
  const left = () => filesBelow(lake).filter((file) => !file.startsWith('borrower/') && !/^expired.*json$/.test(file));
  await expect
    .poll(left)
    .toEqual([
      'expired/data/b',
      'expired/metadata/list-2.avro',
      'expired/metadata/manifest-2.avro',
      'own/s/owned/lent',
      'purged/notes.txt',
    ]);
  const reasons = async () =>
    (await client.searchAudit({ action: 'files.delete' })).items.map(({ detail }) => JSON.parse(detail));
  await expect
    .poll(async () => (await reasons()).map(({ reason, files }) => `${reason} ${files}`).sort())
    .toEqual(['drop 1', 'drop 4', 'expiry 3']);
});
