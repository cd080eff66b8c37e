// The life of a table: create, rename, commit, drop and undrop.
import { type Client, icebergPath, type Request, WARDEN } from './client.js';
import { prefixOf } from './cluster.js';
import { overlap, type Table } from './model.js';

export const ICEBERG_SCHEMA = { type: 'struct', fields: [{ id: 1, name: 'id', type: 'long', required: false }] };
export const PARQUET = { format: 'parquet', columns: 'id long, day int, hour int', partitionBy: 'day, hour' };

/** Few names, so that they collide and paths are issued again. */
function someName(client: Client): string {
  return `${client.random.pick(client.schemaNames)}.t${client.random.between(0, 3)}`;
}

const schemaOf = (name: string) => name.slice(0, name.lastIndexOf('.'));
const idAt = async (client: Client, name: string) => (await client.view()).tables.find(([at]) => at === name)?.[1];

/** All clients ask for the same few nested paths, in several spellings. Kept files pile up, so the place moves on. */
function disputedLocation({ random, world }: Client): string {
  const path = `disputed/${Math.floor(Date.now() / 3000)}/${random.pick(['a', 'a/b', 'a/b/c', 'ab'])}`;
  return `${random.pick(['s3', 's3a'])}://${world.cluster.bucket}/${path}${random.pick(['', '/'])}`;
}

export async function createSchema(client: Client): Promise<void> {
  const name = client.schemaNames.find((schema) => !client.schemas.has(schema));
  if (!name) return;
  const isThere = async () => (await client.view()).schemas.includes(name);
  if (await client.change('create schema', ['POST', `${WARDEN}/schemas`, { name }], isThere)) client.schemas.add(name);
}

export async function create(client: Client): Promise<void> {
  const { random, model } = client;
  const name = someName(client);
  const format = random.pick(['parquet', 'iceberg'] as const);
  const external = format === 'parquet' && random.chance(0.15);
  // The allocator refuses a location, which is worth a few tries too.
  const location = random.chance(client.catalog.allocated ? 0.1 : 0.5) ? disputedLocation(client) : undefined;
  const request: Request =
    format === 'iceberg'
      ? ['POST', icebergPath(schemaOf(name)), { name: name.split('.')[2], schema: ICEBERG_SCHEMA }]
      : ['POST', `${WARDEN}/tables`, { name, ...PARQUET, location, properties: { external: String(external) } }];
  const occupant = client.live.find((table) => table.name === name)?.id;
  if (!(await client.change('create', request, async () => (await idAt(client, name)) !== occupant))) return;

  const { id, owned, location: given } = await client.read(`${WARDEN}/tables/${name}`);
  const prefix = prefixOf(given);
  const table = {
    id,
    name,
    format,
    prefix,
    owned,
    external,
    live: true,
    lockedUntil: 0,
    files: new Set<string>(),
    partitions: [],
  };
  admit(client, table);
  client.tables.push(table);
  model.tables.push(table);
  if (format === 'iceberg') await checkSnapshot(client, table);
  else for (let i = random.between(0, 4); i > 0; i--) await write(client, table);
}

function admit({ model }: Client, table: Table): void {
  const rival = model.tables.find((other) => other !== table && !other.ending && overlap(other.prefix, table.prefix));
  model.check(3, 'a new or restored table overlaps no live one', !rival, { table, rival });
}

/** Writes as an engine does, straight to the storage. */
export async function write(client: Client, table: Table): Promise<string> {
  const { random, model, world } = client;
  const folder = table.format === 'iceberg' ? 'data' : `day=${random.between(1, 3)}/hour=${random.between(1, 3)}`;
  const key = `${table.prefix}${folder}/${client.name}-${client.serial()}`;
  await world.cluster.put(key);
  model.addFile(table, key);
  model.count('files written');
  return key;
}

export async function rename(client: Client, table: Table): Promise<void> {
  const name = someName(client);
  if (name === table.name) return;
  const identifier = (of: string) => ({ namespace: [of.split('.')[1]], name: of.split('.')[2] });
  const request: Request =
    table.format === 'iceberg'
      ? [
          'POST',
          `/iceberg/v1/${client.catalog.name}/tables/rename`,
          { source: identifier(table.name), destination: identifier(name) },
        ]
      : ['PATCH', `${WARDEN}/tables/${table.name}`, { newName: name }];
  if (await client.change('rename', request, async () => (await idAt(client, name)) === table.id)) table.name = name;
}

async function currentSnapshot(client: Client, table: Table): Promise<number | undefined> {
  const loaded = await client.read(icebergPath(table.name));
  client.model.addFile(table, prefixOf(loaded['metadata-location']).slice(0, -1));
  return loaded.metadata.refs?.main?.['snapshot-id'];
}

export async function checkSnapshot(client: Client, table: Table): Promise<void> {
  const found = await currentSnapshot(client, table);
  client.model.check(7, 'a table is at its last commit', found === table.snapshotId, { found, table });
}

export async function commit(client: Client, table: Table): Promise<void> {
  const id = client.serial();
  const snapshot = {
    'snapshot-id': id,
    'parent-snapshot-id': table.snapshotId,
    'sequence-number': id,
    'timestamp-ms': Date.now(),
    'manifest-list': `s3://${client.world.cluster.bucket}/${await write(client, table)}`,
    summary: { operation: 'append' },
  };
  const base = client.random.chance(0.1) ? id : (table.snapshotId ?? null);
  const body = {
    requirements: [{ type: 'assert-ref-snapshot-id', ref: 'main', 'snapshot-id': base }],
    updates: [
      { action: 'add-snapshot', snapshot },
      { action: 'set-snapshot-ref', 'ref-name': 'main', type: 'branch', 'snapshot-id': id },
    ],
  };
  const isThere = async () => (await currentSnapshot(client, table)) === id;
  if (await client.change('commit', ['POST', icebergPath(table.name), body], isThere)) table.snapshotId = id;
  await checkSnapshot(client, table);
}

/** Deletion rule 1, stated again for the tables that this suite makes. */
function deletesFiles(table: Table, files: string, cascade: boolean): boolean {
  if (files === 'keep' || !table.owned) return false;
  if (table.external) return files === 'purge' && !cascade;
  return files === 'purge' || table.format === 'parquet';
}

/** Drops a table, or with `cascade` its schema. */
export async function drop(client: Client, table: Table, cascade = false): Promise<void> {
  const { random, catalog } = client;
  const schema = schemaOf(table.name);
  const tables = cascade ? client.live.filter(({ name }) => schemaOf(name) === schema) : [table];
  // Whatever was lost while they lived must show before the drop excuses it.
  for (const each of tables) await client.checkFiles(each);

  const files = random.pick(['auto', 'auto', 'purge', 'purge', 'keep']);
  const throughIceberg = !cascade && table.format === 'iceberg' && files !== 'keep' && random.chance(0.5);
  const now = !throughIceberg && random.chance(0.25);
  const target = cascade ? `schemas/${schema}?cascade=true&` : `tables/${table.name}?`;
  const path = throughIceberg
    ? `${icebergPath(table.name)}?purgeRequested=${files === 'purge'}`
    : `${WARDEN}/${target}files=${files}&now=${now}`;
  const sentAt = Date.now();
  for (const each of tables) {
    each.ending = {
      deletes: deletesFiles(each, files, cascade),
      sentAt,
      notBefore: sentAt + (now ? 0 : catalog.retention),
    };
  }
  const isGone = async () => (await idAt(client, table.name)) === undefined;
  const dropped = await client.change(cascade ? 'drop cascade' : `drop ${files}`, ['DELETE', path], isGone);
  if (dropped && cascade) client.schemas.delete(schema);
  for (const each of tables) {
    if (dropped) each.live = false;
    else {
      each.ending = undefined;
      await client.checkFiles(each);
    }
  }
  if (dropped && catalog.retention > 0 && random.chance(0.4)) await undrop(client, random.pick(tables));
}

/** Without a table it takes a recent one, whose retention may be ending just now. */
export async function undrop(client: Client, given?: Table): Promise<void> {
  const recent = client.tables.filter(({ ending }) => ending && ending.notBefore > Date.now() - 500);
  const table = given ?? client.random.pick(recent);
  if (!table) return;
  const name = client.random.chance(0.3) ? someName(client) : table.name;
  const request: Request = ['POST', `${WARDEN}/dropped-tables/${table.name}/undrop`, { id: table.id, as: name }];
  if (!(await client.change('undrop', request, async () => (await idAt(client, name)) === table.id))) return;
  Object.assign(table, { name, live: true, ending: undefined });
  client.schemas.add(schemaOf(name));
  admit(client, table);
  await client.checkFiles(table);
}
