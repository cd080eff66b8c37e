import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { checkBase, checkClaim, checkSoleClaim } from '../../src/ledger/claims.js';
import { onPostgres, openTestDatabase } from '../support/database.js';

const boundaries = { dataDirectory: '/data', warehouse: '/data/warehouse', roots: undefined };
const deep = `/lake${'/d'.repeat(40)}`;

const sole = (path) => (tx, id) => checkSoleClaim(tx, boundaries, id, path, undefined).then(() => path);
const general = (path) => (tx, id) => checkClaim(tx, boundaries, id, path).then(() => path);
const base = (path) => (tx) => checkBase(tx, boundaries, path);

/** Starts the second claim between the first one's check and its row. Returns how the second ended, and if it waited. */
async function race(first, second) {
  const { db } = await openTestDatabase();
  let outcome: string | undefined;
  let ended: Promise<unknown> | undefined;
  let waited = true;
  await db.transaction(async (tx) => {
    const resolved = await first(tx, 'first');
    ended = db
      .transaction((other) => second(other, 'second'))
      .then(
        () => 'granted',
        ({ type }) => type,
      )
      .then((result) => (outcome = result));
    if (onPostgres) {
      const blocked = sql`select 1 from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))`;
      await expect.poll(async () => outcome ?? (await blocked.execute(tx.sql)).rows[0]).toBeDefined();
      waited = outcome === undefined;
    }
    const row = { id: 'first', state: 'pending', table_name: 't', catalog_id: 1, context: '{}', created_at: 1 };
    await tx.sql
      .insertInto('ledger')
      .values({ ...row, resolved })
      .execute();
  });
  await ended;
  return { outcome, waited };
}

test.each([
  ['the same path', sole('/lake/a'), sole('/lake/a')],
  ['a path below', sole('/lake/a'), sole('/lake/a/b/c')],
  ['a path above', sole('s3://lake/a/b/c'), sole('s3://lake/a')],
  ['a path far below', sole('/lake/d'), sole(deep)],
  ['a path above, deeper than the locks go', sole(`${deep}/e`), sole(deep)],
  ['an undrop above', sole('/lake/a/b'), general('/lake/a')],
  ['a create below an undrop', general('/lake/a'), sole('/lake/a/b')],
  ["a schema's location below", sole('/lake/a'), base('/lake/a/b')],
])('a claim under way makes %s wait, and then refuses it', async (_what, first, second) => {
  expect(await race(first, second)).toEqual({ outcome: 'conflict', waited: true });
});

test.each(['/lake/b', '/lake/ab', '/lake/a-b/c'])('a claim of /lake/a does not hold up one of %s', async (path) => {
  // SQLite has one writer.
  expect(await race(sole('/lake/a'), sole(path))).toEqual({ outcome: 'granted', waited: !onPostgres });
});
