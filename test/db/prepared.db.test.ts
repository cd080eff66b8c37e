import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { readPath, readPaths } from '../../src/db/entity-paths.js';
import { onPostgres, openTestDatabase } from '../support/database.js';

test('a name is read by a prepared statement, which survives a new column', async () => {
  const { db } = await openTestDatabase();
  const row = { parent_id: 0, is_relation: 0, properties: '{}', created_by: 'ada', created_at: 1 };
  await db.sql
    .insertInto('entities')
    .values({ ...row, kind: 'metalake', name: 'lake' })
    .execute();
  await db.transaction(async (tx) => {
    const find = async (name) => (onPostgres ? (await readPaths(tx, [name]))[0] : readPath(tx, name));
    const read = async (name: string) => (await find({ kind: 'metalake', path: [name] }))?.name.path;
    for (let i = 0; i < 10; i++) expect([await read('lake'), await read('other')]).toEqual([['lake'], undefined]);
    await sql`alter table entities add column later text`.execute(tx.sql);
    expect(await read('lake')).toEqual(['lake']);
    if (!onPostgres) return;
    const uses = sql`select generic_plans + custom_plans as uses from pg_prepared_statements where name like 'select_e_id%'`;
    const { rows } = await uses.execute(tx.sql);
    expect(rows).toEqual([{ uses: 21 }]);
  });
});
