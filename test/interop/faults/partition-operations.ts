import { isDeepStrictEqual } from 'node:util';
import { type Client, WARDEN } from './client.js';
import { CLOCK_SLACK_MS, type Table } from './model.js';
import { writePlain } from './table-operations.js';

const PAGE_SIZE = 2;

export const partitionOf = (table: Table, key: string) =>
  key.slice(table.places[0].prefix.length, key.lastIndexOf('/'));

async function removePartition({ model, world }: Client, table: Table, partition: string): Promise<void> {
  const keys = [...table.files].filter((file) => partitionOf(table, file) === partition);
  for (const key of keys.filter((file) => !model.lent.has(file))) {
    model.removeFile(table, key);
    await world.cluster.store.remove(key);
  }
}

export async function registered(client: Client, table: Table): Promise<string[]> {
  return (await client.read(`${WARDEN}/tables/${table.name}/partitions`)).items.map(({ name }) => name);
}

/** Changes the directories, then repairs. An adopted location holds the files of others, which the model lacks. */
export async function repair(client: Client, table: Table, given?: string): Promise<void> {
  const { random, model } = client;
  if (!table.owned) return;
  await client.checkFiles(table);
  if (random.chance(0.5)) await removePartition(client, table, random.pick(table.partitions));
  if (random.chance(0.7)) await writePlain(client, table);

  const mode = given ?? random.pick(['SYNC', 'SYNC', 'ADD', 'DROP']);
  const stored = new Set([...table.files].map((key) => partitionOf(table, key)));
  const before = table.partitions;
  const staying = before.filter((name) => mode === 'ADD' || stored.has(name));
  const after = [...new Set([...staying, ...(mode === 'DROP' ? [] : stored)])].sort();
  const path = `${WARDEN}/tables/${table.name}/partitions/repair`;
  const reply = await client.attempt('repair', 'POST', path, { mode, dryRun: false });
  const answeredAt = Date.now();
  const found = await registered(client, table);
  const detail = { table: table.name, mode, reply, before, after, found };

  model.check(
    4,
    'a partition with files stays',
    staying.every((name) => found.includes(name)),
    detail,
  );
  if (reply.outcome === 'acknowledged') {
    model.check(7, 'a repair is whole', isDeepStrictEqual(found, after), detail);
    model.check(6, 'a repair waits for the lock', answeredAt + CLOCK_SLACK_MS >= table.lockedUntil, detail);
  } else if (reply.outcome === 'refused') {
    model.check(7, 'a refusal changes nothing', isDeepStrictEqual(found, before), detail);
  } else {
    model.check(
      7,
      'a repair invents nothing',
      found.every((name) => before.includes(name) || after.includes(name)),
      detail,
    );
    if (!isDeepStrictEqual(found, before)) model.record('repair', 'appliedUnknown');
  }
  table.partitions = found;
}

/** Each page may come from another server, and with `disturb` a repair may come between two. */
export async function page(client: Client, table: Table, disturb = true): Promise<void> {
  let [last, token, changed] = ['', '', false];
  do {
    const query = `limit=${PAGE_SIZE}${token && `&pageToken=${token}`}`;
    const reply = await client.insist('GET', `${WARDEN}/tables/${table.name}/partitions?${query}`);
    const rest = table.partitions.filter((name) => name > last);
    if (reply.status === 409 && changed) return client.model.count('page tokens refused after a change');
    const found = reply.body.items?.map(({ name }) => name);
    token = reply.body.nextPageToken;
    const right = isDeepStrictEqual(found, rest.slice(0, PAGE_SIZE)) && Boolean(token) === rest.length > PAGE_SIZE;
    client.model.check(5, 'a page is right', right, { table: table.name, last, rest, reply });
    last = found?.at(-1);
    changed = Boolean(token) && disturb && client.random.chance(0.4);
    if (changed) await repair(client, table);
  } while (token);
}
