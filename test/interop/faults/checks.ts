// Checks that go round the servers during the run: as a deletion or a release is sent, and in the database.
import type { World } from './client.js';
import { CLOCK_SLACK_MS, overlap, type Table } from './model.js';
import type { Message } from './proxies.js';
import { prefixOf } from './store.js';

export const NEEDED = 'no file goes that a live or restorable table needs';
export const DROP_FIRST = 'the drop commits before a file goes';

async function isLive({ cluster }: World, table: Table): Promise<boolean> {
  const live = await cluster.query('select 1 from entities where id = $1 and drop_id is null', [Number(table.id)]);
  return live.length > 0;
}

/**
 * What each live or restorable Iceberg table needs now. Only the pointers come from the database, so that commits whose
 * answer is still to come count. The references that the servers keep are not looked at.
 */
export async function currentNeeds({ cluster, model, files }: World): Promise<{ id: string; keys: Set<string> }[]> {
  const rows = await cluster.query(
    "select id, data from entities where format = 'iceberg' and (drop_id is null or restorable_until > $1)",
    [Date.now() + CLOCK_SLACK_MS],
  );
  const replaced = new Set(model.tables.flatMap(({ id, registered }) => (registered === 'done' ? id : [])));
  return Promise.all(
    rows
      .filter(({ id }) => !replaced.has(String(id)))
      .map(async ({ id, data }) => ({ id: String(id), keys: await files.needs(JSON.parse(data).metadataLocation) })),
  );
}

async function witnessDeletion(world: World, keys: string[]): Promise<void> {
  const { model } = world;
  const now = Date.now() + CLOCK_SLACK_MS;
  model.count('files deleted by servers', keys.length);
  const isDue = ({ ending }: Table) => Boolean(ending?.deletes && now >= ending.notBefore);
  const early = keys.flatMap((key) => {
    const { time = 0, trimmedFrom } = model.dueAt.get(key) ?? {};
    // A drop that skips the retention takes the whole location, and so also what a trim has left there for later.
    return now >= time || (trimmedFrom && isDue(trimmedFrom)) ? [] : { key, tooEarlyBy: time - now, trimmedFrom };
  });
  model.check(1, 'the files of a trim or an unfinished create outlast the retention', early.length === 0, early);
  if (model.restoredAt) {
    const older = keys.filter((key) => (model.writtenAt.get(key) ?? 0) < model.restoredAt);
    model.check(1, 'a restored server deletes nothing until it is resumed', older.length === 0, older);
  }
  const owners = new Set(keys.flatMap((key) => model.ownerOfFile.get(key) ?? []));
  for (const table of owners) {
    model.check(1, 'only a drop that deletes, and is due, deletes', isDue(table), { keys, table });
    model.check(6, 'a reclaim waits for the lock', now >= table.lockedUntil, table);
    model.check(1, DROP_FIRST, !(await isLive(world, table)), table);
  }

  const needs = await currentNeeds(world);
  const losses = needs.flatMap(({ id, keys: needed }) => keys.flatMap((key) => (needed.has(key) ? { id, key } : [])));
  model.check(1, NEEDED, losses.length === 0, losses);
  for (const table of owners) {
    const spares = [...table.files].some((key) => needs.some((each) => each.keys.has(key)));
    if (spares && !table.ending?.spared) model.count('purges that had to spare borrowed files');
    if (spares && table.ending) table.ending.spared = true;
  }
}

async function witnessRelease(world: World, { allocationId, dataDeleted }): Promise<void> {
  const { model, cluster } = world;
  model.check(1, 'a restored server releases nothing until it is resumed', !model.restoredAt, allocationId);
  const table = model.tables.findLast(({ places }) => places.some(({ id }) => id === allocationId));
  if (!table) return;
  const { ending, places, files, registered } = table;
  // A table that takes the path of a kept one ends that one's retention.
  const due = registered || Date.now() + CLOCK_SLACK_MS >= (ending?.notBefore ?? Number.POSITIVE_INFINITY);
  model.check(1, 'a location is released only when due', due && !(await isLive(world, table)), table);
  const { prefix } = places.find(({ id }) => id === allocationId);
  const left = dataDeleted ? (await cluster.store.list(prefix)).filter((key) => files.has(key)) : [];
  const isTrue = dataDeleted === ending?.deletes && left.length === 0;
  model.check(2, 'a release tells the truth about the files', isTrue, { dataDeleted, left, table });
}

/** Sees every write, deletion and release just before it takes effect. */
export async function witness(world: World, { kind, keys, body }: Message): Promise<void> {
  if (kind === 'write') for (const key of keys) world.model.writtenAt.set(key, Date.now());
  if (kind === 'release') await witnessRelease(world, JSON.parse(body));
  if (kind === 'delete' && keys.length > 0) await witnessDeletion(world, keys);
}

/** One statement, and so one state of the database. A table without a ledger row comes with a null state. */
const OPEN_ROWS = `
  select l.id, l.state, l.resolved, l.location, e.id as table_id,
    case when l.state = 'pending' then l.expires_at is not null and exists (select 1 from tasks where kind = 'location.expire')
      else exists (select 1 from tasks where key = l.id and kind in ('location.delete', 'location.release')) end as has_task
  from (
    select * from ledger
    where state in ('pending', 'live', 'restorable', 'reclaiming') or (provider is not null and told = 0)
  ) l full join (select * from entities where is_relation = 1 and drop_id is null) e on e.id = l.table_id`;

const DELETIONS_WITHOUT_TASK = `
  select id, reason from deletions where state in ('queued', 'begun') and ledger_id is null
  and not exists (select 1 from tasks where key = deletions.id and kind = 'location.delete')`;

/** Returns the ledger rows that still have a duty. */
export async function auditLedger({ cluster, model }: World) {
  const rows = await cluster.query(OPEN_ROWS);
  const owing = rows.filter(({ state }) => state !== 'live');
  const torn = rows.filter(({ state, table_id }) => (state === 'live') !== (table_id !== null));
  model.check(2, 'a table and its ledger row end together', torn.length === 0, torn);
  const forgotten = [...owing.filter(({ has_task }) => !has_task), ...(await cluster.query(DELETIONS_WITHOUT_TASK))];
  model.check(2, 'every duty has its task', forgotten.length === 0, forgotten);
  const claimed = rows
    .filter(({ state, resolved }) => resolved && state !== 'kept' && state !== 'released')
    .map(({ location, resolved }) => prefixOf(location ?? resolved))
    .sort();
  const nested = claimed.filter((prefix, i) => i > 0 && overlap(prefix, claimed[i - 1]));
  model.check(3, 'no two claims overlap', nested.length === 0, nested);
  return owing;
}
