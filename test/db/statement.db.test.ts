import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { statement } from '../../src/db/statement.js';
import { onPostgres, openTestDatabase } from '../support/database.js';

async function withFlags() {
  const { db } = await openTestDatabase();
  const insert = statement((db, row) => db.sql.insertInto('flags').values(row));
  for (const name of ['a', 'b', "c'); --"]) await insert(db, { name, value: `${name}?$1` });
  return db;
}

test('a statement is built once for each shape, and gets the values of each call', async () => {
  const db = await withFlags();
  let builds = 0;
  const read = statement((db, { names, except }) => {
    builds++;
    return db.sql
      .selectFrom('flags')
      .select('value')
      .where('name', 'in', names)
      .$if(except !== undefined, (query) => query.where('name', '!=', except))
      .orderBy('name');
  });
  const values = async (given) => (await read(db, given)).rows.map(({ value }) => value);
  expect(await values({ names: ['a', 'b'] })).toEqual(['a?$1', 'b?$1']);
  expect(await values({ names: ["c'); --", 'x'], except: undefined })).toEqual(["c'); --?$1"]);
  expect(builds).toBe(1);
  expect(await values({ names: ['a', 'b'], except: 'a' })).toEqual(['b?$1']);
  expect(await values({ names: ['b'] })).toEqual(['b?$1']);
  expect(builds).toBe(3);
});

test('lists of ever more lengths still work, and leave only so many plans', async () => {
  const db = await withFlags();
  const read = statement((db, { names }) => db.sql.selectFrom('flags').select('name').where('name', 'in', names));
  await db.transaction(async (tx) => {
    for (let length = 1; length <= 100; length++) {
      expect((await read(tx, { names: Array(length).fill('b') })).rows).toEqual([{ name: 'b' }]);
    }
    if (!onPostgres) return;
    const { rows } = await sql`select name from pg_prepared_statements where name like 'select_name%'`.execute(tx.sql);
    expect(rows).toHaveLength(64);
  });
});

test('a statement that computes with a value fails, since the result would be kept for other values', async () => {
  const db = await withFlags();
  const read = statement((db, { name }) => db.sql.selectFrom('flags').select('name').where('name', '=', `${name}x`));
  await expect(read(db, { name: 'a' })).rejects.toThrow('may only pass its values on');
});
