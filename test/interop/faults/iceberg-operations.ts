// What only an Iceberg table does: commit, borrow files, move, and begin as a staged create or by being registered.
import { type Client, icebergPath, outcomeOf, type Request } from './client.js';
import { ICEBERG_SCHEMA, ICEBERG_SPEC } from './iceberg-files.js';
import { liesIn, type Table } from './model.js';
import { keyOf, prefixOf } from './store.js';
import { add, icebergDefinition, likelyName, locate, schemaOf, writeRow } from './table-operations.js';

interface CommitOptions {
  /** Whether each new row is old. */
  ages?: boolean[];
  /** The locations of other tables' files, which it adds in place of new ones. */
  borrowed?: string[];
  overwrite?: boolean;
}

function writeRows(client: Client, { location }, ages: boolean[]): Promise<string[]> {
  const [root] = client.world.cluster.store.roots;
  return Promise.all(ages.map(async (old) => `${root}/${await writeRow(client, `${prefixOf(location)}data/`, old)}`));
}

/** Returns whether it happened. A job may commit at the same time, so the rows are not checked here. */
export async function commit(client: Client, table: Table, options: CommitOptions = {}): Promise<boolean> {
  const { random, world } = client;
  const { ages = [false, random.chance(0.5)], borrowed, overwrite = false } = options;
  const metadata = await client.load(table);
  const id = client.serial();
  const files = borrowed ?? (await writeRows(client, metadata, ages));
  const updates = await world.files.writeSnapshot(metadata, id, files, overwrite);
  const base = random.chance(0.1) ? id : (metadata.refs?.main?.['snapshot-id'] ?? null);
  const requirements = [{ type: 'assert-ref-snapshot-id', ref: 'main', 'snapshot-id': base }];
  const isThere = async () => (await client.load(table)).snapshots.some((each) => each['snapshot-id'] === id);
  const request: Request = ['POST', icebergPath(table.name), { requirements, updates }];
  if (!(await client.change(borrowed ? 'borrow' : 'commit', request, isThere))) return false;
  table.rows = [...(overwrite ? [] : table.rows), ...(await world.files.rowsIn(files))];
  return true;
}

/**
 * Adds files of another table as they lie, like Spark's `add_files`. It takes only those that the lender uses now, in
 * its own locations: any other may be on its way out, and no promise covers a commit that starts to borrow those.
 */
export async function borrow(client: Client, table: Table, lender: Table): Promise<boolean> {
  const { random, model, world } = client;
  const inUse =
    lender.format === 'iceberg'
      ? (await world.files.current(await client.load(lender))).files.map(keyOf)
      : lender.files;
  const borrowed = [];
  for (const key of [...inUse].filter((each) => liesIn(lender, each))) {
    const isNew = (await world.files.rowsIn([key])).every((row) => !table.rows.includes(row));
    if (!isNew || (borrowed.length > 0 && random.chance(0.5))) continue;
    model.lent.add(key);
    borrowed.push(`${random.pick(world.cluster.store.roots)}/${key}`);
  }
  return borrowed.length > 0 && commit(client, table, { borrowed });
}

/** Its files stay where they are. The model has one kind of location for a table, so an adopted one stays put. */
export async function move(client: Client, table: Table): Promise<void> {
  if (!table.owned) return;
  const location = `${client.world.cluster.store.roots[0]}/moved/${client.name}-${client.serial()}`;
  const request: Request = ['POST', icebergPath(table.name), { updates: [{ action: 'set-location', location }] }];
  if (!(await client.change('move', request, async () => (await client.load(table)).location === location))) return;
  const before = table.places.length;
  await locate(client, table);
  client.model.check(2, 'a table that moves keeps its locations', table.places.length === before + 1, table);
  await commit(client, table);
}

/** Stages a create and writes its files, like `CREATE TABLE AS SELECT`. Returns what commits it. */
export async function stage(client: Client, name = likelyName(client)) {
  const { model, world, catalog } = client;
  const definition = icebergDefinition(client, name);
  const sentAt = Date.now();
  const reply = await client.attempt('stage', 'POST', icebergPath(schemaOf(name)), {
    ...definition,
    'stage-create': true,
  });
  if (outcomeOf(reply) !== 'acknowledged') return undefined;
  const { metadata } = reply.body;
  const files = await writeRows(client, metadata, [false, true]);
  const firstSnapshot = await world.files.writeSnapshot(metadata, client.serial(), files);
  const list = firstSnapshot[0].snapshot['manifest-list'];
  const keys = [...files, list, (await world.files.read(list))[0].manifest_path].map(keyOf);
  for (const key of keys) {
    model.writtenAt.set(key, Date.now());
    model.dueAt.set(key, { time: sentAt + catalog.retention });
  }
  const updates = [
    { action: 'assign-uuid', uuid: metadata['table-uuid'] },
    { action: 'upgrade-format-version', 'format-version': 2 },
    ...[
      { action: 'add-schema', schema: ICEBERG_SCHEMA },
      { action: 'set-current-schema', 'schema-id': -1 },
    ],
    ...[
      { action: 'add-spec', spec: ICEBERG_SPEC },
      { action: 'set-default-spec', 'spec-id': -1 },
    ],
    { action: 'add-sort-order', 'sort-order': { 'order-id': 0, fields: [] } },
    { action: 'set-default-sort-order', 'sort-order-id': -1 },
    { action: 'set-location', location: metadata.location },
    { action: 'set-properties', updates: definition.properties },
    ...firstSnapshot,
  ];
  return async (): Promise<Table | undefined> => {
    const request: Request = ['POST', icebergPath(name), { requirements: [{ type: 'assert-create' }], updates }];
    const table = await add(client, 'staged create', request, { name, rows: await world.files.rowsIn(files) });
    if (table) for (const key of keys) model.dueAt.delete(key);
    return table;
  };
}

export function registerRequest(name: string, file: string, overwrite = false): Request {
  const path = icebergPath(schemaOf(name)).replace(/tables$/, 'register');
  return ['POST', path, { name: name.split('.')[2], 'metadata-location': file, overwrite }];
}

/** Makes a new table of the files that a dropped one kept, unless it borrowed some, which may have gone since. */
export async function register(client: Client, dropped: Table, name = likelyName(client)): Promise<void> {
  const { model, world } = client;
  if (![...(await world.files.needs(dropped.pointer))].every((key) => dropped.files.has(key))) return;
  dropped.registered = 'asked';
  const table = await add(client, 'register', registerRequest(name, dropped.pointer), { name, rows: dropped.rows });
  if (!table) return;
  dropped.registered = 'done';
  for (const key of dropped.files) model.removeFile(dropped, key);
  // A log that is kept short may no longer tell where the table has been.
  if ((await client.load(table)).properties['write.metadata.previous-versions-max']) return;
  const keepsAll = dropped.places.every(({ prefix }) => liesIn(table, prefix));
  model.check(2, 'a table that is registered again has all its locations', keepsAll, { table, dropped });
}
