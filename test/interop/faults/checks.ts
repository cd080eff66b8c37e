// Checks that go round the servers: at the proxies, in the database, in the bucket and in the allocator's journal.
import { setTimeout as sleep } from 'node:timers/promises';
import { listKeys } from '../../support/interop.js';
import type { World } from './client.js';
import { prefixOf } from './cluster.js';
import { CLOCK_SLACK_MS, overlap, type Table } from './model.js';
import type { Message } from './proxies.js';

async function isLive({ cluster }: World, table: Table): Promise<boolean> {
  return (await cluster.query('select 1 from entities where id = $1 and drop_id is null', [table.id])).length > 0;
}

async function witnessDeletion(world: World, keys: string[]): Promise<void> {
  const { model } = world;
  const now = Date.now() + CLOCK_SLACK_MS;
  model.count('files deleted by servers', keys.length);
  for (const table of new Set(keys.flatMap((key) => model.ownerOfFile.get(key) ?? []))) {
    const { ending } = table;
    model.check(
      1,
      'only a drop that deletes, and is due, deletes',
      Boolean(ending?.deletes && now >= ending.notBefore),
      table,
    );
    model.check(6, 'a reclaim waits for the lock', now >= table.lockedUntil, table);
    model.check(1, 'the drop commits before a file goes', !(await isLive(world, table)), table);
  }
}

async function witnessRelease(world: World, { allocationId, dataDeleted }): Promise<void> {
  const { model, cluster } = world;
  const table = model.tables.findLast(({ prefix }) => prefix.includes(allocationId));
  if (!table) return;
  const due = Date.now() + CLOCK_SLACK_MS >= (table.ending?.notBefore ?? Number.POSITIVE_INFINITY);
  model.check(1, 'a location is released only when due', due && !(await isLive(world, table)), table);
  const left = dataDeleted ? (await listKeys(cluster.bucket, table.prefix)).filter((key) => table.files.has(key)) : [];
  model.check(
    2,
    'a release tells the truth about the files',
    dataDeleted === table.ending?.deletes && left.length === 0,
    { dataDeleted, left, table },
  );
}

/** Sees every write, deletion and release just before it takes effect. */
export async function witness(world: World, { kind, path, body }: Message): Promise<void> {
  const key = decodeURIComponent(path.replace(/^\/[^/?]+\/?|\?.*/g, ''));
  if (kind === 'write') world.model.serverWrites.set(key, Date.now());
  if (kind === 'release') await witnessRelease(world, JSON.parse(body));
  if (kind === 'delete') await witnessDeletion(world, key ? [key] : (body.match(/(?<=<Key>)[^<]+/g) ?? []));
}

/** One statement, and so one state of the database. A table without a ledger row comes with a null state. */
const OPEN_ROWS = `
  select l.id, l.state, l.resolved, e.id as table_id, e.location,
    exists (select 1 from tasks where key = l.id and kind in ('location.expire', 'location.delete', 'location.release')) as has_task
  from (
    select * from ledger
    where state in ('pending', 'live', 'restorable', 'reclaiming') or (provider is not null and told = 0)
  ) l full join (select * from entities where is_relation = 1 and drop_id is null) e on e.id = l.table_id`;

/** Returns the ledger rows that still have a duty. */
export async function auditLedger({ cluster, model }: World): Promise<unknown[]> {
  const rows = await cluster.query(OPEN_ROWS);
  const owing = rows.filter(({ state }) => state !== 'live');
  const torn = rows.filter(({ state, table_id }) => (state === 'live') !== (table_id !== null));
  model.check(2, 'a table and its ledger row end together', torn.length === 0, torn);
  const forgotten = owing.filter(({ has_task }) => !has_task);
  model.check(2, 'every duty has its task', forgotten.length === 0, forgotten);
  const claimed = rows
    .filter(({ state, resolved }) => resolved && state !== 'kept' && state !== 'released')
    .map(({ location, resolved }) => prefixOf(location ?? resolved))
    .sort();
  const nested = claimed.filter((prefix, i) => i > 0 && overlap(prefix, claimed[i - 1]));
  model.check(3, 'no two claims overlap', nested.length === 0, nested);
  return owing;
}

/** A server that was frozen, or whose request was delayed, can write a metadata file after its location has ended. */
async function cameLate({ cluster, model }: World, key: string): Promise<boolean> {
  const [{ ended_at }] = await cluster.query(
    "select max(ended_at) as ended_at from ledger where starts_with($1, resolved || '/')",
    [`s3://${cluster.bucket}/${key}`],
  );
  return ended_at !== null && (model.serverWrites.get(key) ?? 0) >= Number(ended_at) - CLOCK_SLACK_MS;
}

/** For when the faults and the clients have stopped. `sharedPrefixes` are of live tables that the model lacks. */
export async function checkEndState(world: World, sharedPrefixes: string[]): Promise<void> {
  const { cluster, model } = world;
  let owing = await auditLedger(world);
  for (const deadline = Date.now() + 90_000; owing.length > 0 && Date.now() < deadline; await sleep(200)) {
    owing = await auditLedger(world);
  }
  model.check(2, 'every duty is done in the end', owing.length === 0, owing);

  const keys = new Set(await listKeys(cluster.bucket));
  for (const table of model.tables) {
    const wrong = [...table.files].filter((key) => keys.has(key) === Boolean(table.ending?.deletes));
    if (table.ending?.deletes) model.check(2, 'the files of a drop are gone', wrong.length === 0, { wrong, table });
    else model.check(1, 'a live or kept table has its files', wrong.length === 0, { wrong, table });
  }
  // A create whose server died keeps its files, on record, at a location that the client chose.
  const unfinished = await cluster.query(
    "select location from ledger where reason = 'abandoned' and purge = 0 and owned = 1 and resolved is not null",
  );
  const staying = [
    ...sharedPrefixes,
    ...unfinished.map(({ location }) => prefixOf(location)),
    ...model.tables.filter(({ ending }) => !ending?.deletes).map(({ prefix }) => prefix),
  ];
  for (const key of keys) {
    if (staying.some((prefix) => key.startsWith(prefix))) continue;
    const late = await cameLate(world, key);
    if (late) model.count('metadata files that came after their location ended');
    model.check(7, 'no file belongs to nothing', late, key);
  }

  const outstanding = new Set(cluster.allocator.outstanding().map(({ location }) => prefixOf(location ?? '')));
  for (const { prefix } of model.tables.filter(({ live, prefix }) => live && prefix.startsWith('allocated/'))) {
    model.check(1, 'a live table has its allocation', outstanding.delete(prefix), prefix);
  }
  model.check(2, 'every other allocation is released', outstanding.size === 0, outstanding);
  model.count('releases delivered', cluster.allocator.releases().length);
}
