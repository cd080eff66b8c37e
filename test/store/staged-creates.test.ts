import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { newTable } from '../../src/formats/iceberg/commit.js';
import { finishStaged, SCHEMA } from '../iceberg/samples.js';
import { outcome, put } from '../iceberg/support.js';
import { tempFolder } from '../support/database.js';
import { startTestServer } from '../support/server.js';
import { timeless } from './sample-store.js';

/** Adds the rows that 0.1.0 wrote for a staged create, and returns the metadata that it gave the client. */
function stageIn(store, lake, table, { owned, expired }) {
  const [id, location] = [randomUUID(), join(lake, table)];
  const context = {
    tableIdentifier: { metalake: 'default', catalog: 'main', schema: ['default'], table },
    format: 'iceberg',
    tableProperties: { location },
    schemaProperties: {},
    catalogProperties: {},
    existingData: false,
    principal: 'anonymous',
    deletionBlocked: false,
  };
  store
    .prepare(`insert into ledger (id, state, table_name, catalog_id, context, location, resolved, root, owned, created_at)
      select ?, 'pending', ?, id, ?, ?, ?, ?, ?, 1 from entities where kind = 'catalog' and name = 'main'`)
    .run(id, `default.main.default.${table}`, JSON.stringify(context), `${location}/`, location, lake, Number(owned));
  store
    .prepare("insert into tasks (kind, key, payload, due_at) values ('location.expire', ?, 'null', ?)")
    .run(id, expired ? 1 : Date.now() + 3_600_000);
  const uuid = owned ? id : `${id.slice(0, 14)}8${id.slice(15)}`;
  return { ...newTable({ schema: SCHEMA }, { now: 1, uuid }), location };
}

test('creates that release 0.1.0 staged commit, or expire, after the upgrade', async () => {
  const [dataDir, lake] = [await tempFolder(), await tempFolder()];
  const file = join(dataDir, 'lakewarden.db');
  writeFileSync(file, gunzipSync(readFileSync(join(import.meta.dirname, 'fixtures/0.1.0/lakewarden.db.gz'))));
  const store = new Sqlite(file);
  // The fixture is a backup, and its own rows name folders of the machine that made it.
  store.exec(
    "delete from tasks; delete from ledger_files; delete from ledger; delete from flags where name = 'deletions-paused'",
  );
  const cases = [true, false].flatMap((owned) => [true, false].map((expired) => ({ owned, expired })));
  const staged = cases.map((each, i) => stageIn(store, lake, `t${i}`, each));
  store.close();
  const files = await Promise.all(staged.map(({ location }) => put(join(location, 'data/a.parquet'))));

  const { client, request } = await startTestServer({ ...timeless, dataDir });
  for (const [i, { owned, expired }] of cases.entries()) {
    const rows = async () => (await client.listLocations({ path: staged[i].location })).items;
    if (expired) await expect.poll(rows).toMatchObject([{ state: 'kept' }]);
    const [{ id }] = await rows();
    const reply = await request('POST', `/iceberg/v1/main/namespaces/default/tables/t${i}`, finishStaged(staged[i]));
    expect(outcome(reply)).toMatch(expired ? /^409 .*has expired/ : /^200$/);
    expect(await rows()).toMatchObject([{ id, owned, state: expired ? 'kept' : 'live' }]);
  }
  expect(files.map(existsSync)).toEqual(cases.map(() => true));
});
