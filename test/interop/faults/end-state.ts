// Checks for when the faults and the clients have stopped.
import { setTimeout as sleep } from 'node:timers/promises';
import { auditLedger, currentNeeds } from './checks.js';
import type { World } from './client.js';
import { CLOCK_SLACK_MS } from './model.js';
import { prefixOf } from './store.js';

const PATIENCE_MS = 120_000;

/** What is still to be done, apart from deleting the files that a table borrows. */
async function findOwed(world: World) {
  const { cluster, model } = world;
  const needs = (await currentNeeds(world)).flatMap(({ keys }) => [...keys]);
  const needed = new Set(needs);
  const isHeldUp = ({ state, resolved }) =>
    state === 'reclaiming' && resolved && needs.some((key) => key.startsWith(prefixOf(resolved)));
  const rows = (await auditLedger(world)).filter((row) => !isHeldUp(row));
  const there = new Set(await cluster.store.list());
  const going = model.tables.flatMap(({ ending, files, leaving }) => [...(ending?.deletes ? files : leaving)]);
  return { rows, files: going.filter((key) => there.has(key) && !needed.has(key)) };
}

/** Waits until every duty is done that no borrower holds up. */
export async function checkDuties(world: World): Promise<void> {
  let owed = await findOwed(world);
  for (const latest = Date.now() + PATIENCE_MS; owed.rows.length + owed.files.length > 0 && Date.now() < latest; ) {
    await sleep(400);
    owed = await findOwed(world);
  }
  world.model.check(2, 'every duty is done in the end', owed.rows.length === 0, owed.rows);
  world.model.check(2, 'what a drop or upkeep was to delete is gone', owed.files.length === 0, owed.files);
}

/** A server that was frozen, a request that was delayed, or a slow client can write after a location has ended. */
async function cameLate({ cluster, model }: World, key: string): Promise<boolean> {
  const [{ ended_at }] = await cluster.query(
    "select max(ended_at) as ended_at from ledger where substr($1, 1, length(resolved) + 1) = resolved || '/'",
    [`${cluster.store.roots[0]}/${key}`],
  );
  return ended_at !== null && (model.writtenAt.get(key) ?? 0) >= Number(ended_at) - CLOCK_SLACK_MS;
}

/** For when no table borrows any more. `sharedPrefixes` are of live tables that the model lacks. */
export async function checkEndState(world: World, sharedPrefixes: string[]): Promise<void> {
  const { cluster, model } = world;
  const keys = new Set(await cluster.store.list());
  for (const table of model.tables.filter(({ ending }) => !ending?.deletes)) {
    const lost = [...table.files].filter((key) => !keys.has(key));
    model.check(1, 'a live or kept table has its files', lost.length === 0, { lost, table });
  }
  // An unfinished create keeps its files, on record, at a location that the client chose or after a restore.
  const unfinished = await cluster.query(`select location from ledger
    where reason = 'abandoned' and purge = 0 and (owned = 1 or in_doubt = 1) and resolved is not null`);
  // The purge of an adopted location leaves the files that the table's metadata does not name.
  const keeping = model.tables.filter(({ ending, owned }) => !ending?.deletes || !owned);
  const staying = [
    ...sharedPrefixes,
    ...unfinished.map(({ location }) => prefixOf(location)),
    ...keeping.flatMap(({ places }) => places.map(({ prefix }) => prefix)),
  ];
  for (const key of keys) {
    if (staying.some((prefix) => key.startsWith(prefix))) continue;
    const late = await cameLate(world, key);
    if (late) model.count('files that came after their location ended');
    model.check(7, 'no file belongs to nothing', late, key);
  }

  const outstanding = new Set(cluster.allocator.outstanding().map(({ allocationId }) => allocationId));
  for (const { id, prefix } of model.tables.flatMap(({ live, places }) => (live ? places : []))) {
    if (prefix.startsWith('allocated/'))
      model.check(1, 'a live table has its allocation', outstanding.delete(id), prefix);
  }
  model.check(2, 'every other allocation is released', outstanding.size === 0, outstanding);
  model.count('releases delivered', cluster.allocator.releases().length);
}
