// The life of a table: create, rename, drop and undrop.
import { type Client, icebergPath, type Request, WARDEN } from './client.js';
import { ICEBERG_SCHEMA, ICEBERG_SPEC, OLD_DAY } from './iceberg-files.js';
import { liesIn, overlap, type Table } from './model.js';
import { prefixOf } from './store.js';

export const PARQUET = { format: 'parquet', columns: 'id long, day date, hour int', partitionBy: 'day, hour' };
/** The suite's Parquet reader lacks zstd, which a compaction writes by default. */
const CODEC = { 'write.parquet.compression-codec': 'snappy' };
/** The model sorts partitions as text, and the server sorts hours as numbers. */
const SIX_DIGITS = 100_000;
const SHORT_LOG = { 'write.metadata.delete-after-commit.enabled': 'true', 'write.metadata.previous-versions-max': '2' };

/** Few names, so that they collide and paths are issued again. */
export function someName(client: Client): string {
  return `${client.random.pick(client.schemaNames)}.t${client.random.between(0, 3)}`;
}

/** Mostly a name that a create can have. */
export function likelyName(client: Client): string {
  const isFree = (name) => client.schemas.has(schemaOf(name)) && !client.live.some((table) => table.name === name);
  return Array.from({ length: 4 }, () => someName(client)).find(isFree) ?? someName(client);
}

export const schemaOf = (name: string) => name.slice(0, name.lastIndexOf('.'));

/** All clients ask for the same few nested paths, in several spellings. Kept files pile up, so the place moves on. */
function disputedLocation({ random, world }: Client): string {
  const path = `disputed/${Math.floor(Date.now() / 3000)}/${random.pick(['a', 'a/b', 'a/b/c', 'ab'])}`;
  return `${random.pick(world.cluster.store.roots)}/${path}${random.pick(['', '/'])}`;
}

export async function createSchema(client: Client): Promise<void> {
  const name = client.schemaNames.find((schema) => !client.schemas.has(schema));
  if (!name) return;
  const isThere = async () => (await client.view()).schemas.includes(name);
  if (await client.change('create schema', ['POST', `${WARDEN}/schemas`, { name }], isThere)) client.schemas.add(name);
}

export function icebergDefinition({ random }: Client, name: string) {
  const properties = { ...CODEC, ...(random.chance(0.3) && SHORT_LOG) };
  return { name: name.split('.')[2], schema: ICEBERG_SCHEMA, 'partition-spec': ICEBERG_SPEC, properties };
}

export async function create(client: Client, given?: Table['format']): Promise<Table | undefined> {
  const { random } = client;
  const name = given ? likelyName(client) : someName(client);
  const format = given ?? random.pick(['parquet', 'iceberg'] as const);
  const external = format === 'parquet' && random.chance(0.15);
  // The allocator refuses a location, which is worth a few tries too.
  const location = random.chance(client.catalog.allocated ? 0.1 : 0.5) ? disputedLocation(client) : undefined;
  const request: Request =
    format === 'iceberg'
      ? ['POST', icebergPath(schemaOf(name)), icebergDefinition(client, name)]
      : ['POST', `${WARDEN}/tables`, { name, ...PARQUET, location, properties: { external: String(external) } }];
  const table = await add(client, 'create', request, { name, format, external });
  if (table?.format !== 'parquet') return table;
  // An empty folder that an earlier table left there would count as a partition.
  if (table.owned) client.world.cluster.store.removeFolders?.(table.places[0].prefix);
  for (let i = random.between(0, 4); i > 0; i--) await writePlain(client, table);
  return table;
}

/** Sends a request that makes a table, and takes that into the model if it did. */
export async function add(
  client: Client,
  operation: string,
  request: Request,
  fields: Partial<Table>,
): Promise<Table | undefined> {
  const occupant = client.live.find(({ name }) => name === fields.name)?.id;
  const isThere = async () => (await client.idAt(fields.name)) !== occupant;
  if (!(await client.change(operation, request, isThere))) return undefined;
  const empty = { files: new Set(), leaving: new Set(), partitions: [], rows: [], lockedUntil: 0 };
  const table: Table = { format: 'iceberg', external: false, live: true, ...empty, ...fields };
  await locate(client, table);
  client.tables.push(table);
  client.model.tables.push(table);
  if (table.format === 'iceberg') await client.checkFiles(table);
  return table;
}

/** Learns the id and the locations of a table that is new, or has moved or come back. */
export async function locate(client: Client, table: Table): Promise<void> {
  const { model, world } = client;
  const { id, location } = await client.read(`${WARDEN}/tables/${table.name}`);
  const rows = await world.cluster.query(
    "select id, location, owned from ledger where table_id = $1 and state = 'live' order by created_at",
    [Number(id)],
  );
  table.id = id;
  table.places = rows.map((row) => ({ id: row.id, prefix: prefixOf(row.location) }));
  table.owned = rows.every(({ owned }) => Number(owned) === 1);
  model.check(2, 'the ledger has the location of a table', liesIn(table, prefixOf(location)), { location, table });
  const meets = (other: Table) => other.places.some((a) => table.places.some((b) => overlap(a.prefix, b.prefix)));
  const rival = model.tables.find((other) => other !== table && !other.ending && meets(other));
  model.check(3, 'a new or restored table overlaps no live one', !rival, { table, rival });
}

/** Writes a row as an engine does, straight to the storage. Returns the key. */
export async function writeRow({ model, world, name }: Client, folder: string, old: boolean): Promise<string> {
  const row = model.newRow(old);
  const key = `${folder}${name}-${row}.parquet`;
  await world.files.writeRow(key, row);
  model.count('data files written by clients');
  return key;
}

/** Each old row has a partition of its own, since nobody may write to one that has been trimmed. */
export async function writePlain(client: Client, table: Table, old = false): Promise<void> {
  const { random, model } = client;
  const [day, hour] = old
    ? [OLD_DAY, SIX_DIGITS + client.serial()]
    : [`2099-01-0${random.between(1, 3)}`, random.between(1, 3)];
  model.addFile(table, await writeRow(client, `${table.places[0].prefix}day=${day}/hour=${hour}/`, old));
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
  if (await client.change('rename', request, async () => (await client.idAt(name)) === table.id)) table.name = name;
}

/** Deletion rules 1 and 2, stated again for the tables that this suite makes. */
function deletesFiles(table: Table, files: string, cascade: boolean): boolean {
  if (files === 'keep') return false;
  if (!table.owned) return table.format === 'iceberg' && files === 'purge' && !cascade;
  if (table.external) return files === 'purge' && !cascade;
  return files === 'purge' || table.format === 'parquet';
}

/** From here on, the files that a table has in its own locations go or stay as `ending` says. */
export async function beginEnding(client: Client, table: Table, ending: Table['ending']): Promise<void> {
  // Whatever was lost while it lived must show before the drop excuses it.
  const needed = await client.checkFiles(table);
  for (const key of [...needed].filter((each) => liesIn(table, each))) client.model.addFile(table, key);
  // A drop suspends the deletions that upkeep has queued.
  table.leaving.clear();
  table.ending = ending;
}

async function backToLife(client: Client, table: Table): Promise<void> {
  Object.assign(table, { live: true, ending: undefined, registered: undefined });
  if (table.format === 'iceberg') for (const key of table.files) client.model.removeFile(table, key);
  await client.checkFiles(table);
}

interface DropOptions {
  files?: 'auto' | 'purge' | 'keep';
  now?: boolean;
  /** Drops the table's schema. */
  cascade?: boolean;
}

/** What `options` leaves open is chosen at random. Returns whether it happened. */
export async function drop(client: Client, table: Table, options: DropOptions = {}): Promise<boolean> {
  const { random, catalog } = client;
  const { cascade = false, files = random.pick(['auto', 'auto', 'purge', 'purge', 'keep']) } = options;
  const { now = random.chance(0.2) } = options;
  const schema = schemaOf(table.name);
  const tables = cascade ? client.live.filter(({ name }) => schemaOf(name) === schema) : [table];
  const throughIceberg = !cascade && !now && table.format === 'iceberg' && files !== 'keep' && random.chance(0.5);
  const target = cascade ? `schemas/${schema}?cascade=true&` : `tables/${table.name}?`;
  const path = throughIceberg
    ? `${icebergPath(table.name)}?purgeRequested=${files === 'purge'}`
    : `${WARDEN}/${target}files=${files}&now=${now}`;
  for (const each of tables) await beginEnding(client, each, { deletes: deletesFiles(each, files, cascade) });
  for (const { ending } of tables) ending.notBefore = Date.now() + (now ? 0 : catalog.retention);

  const isGone = async () => (await client.idAt(table.name)) === undefined;
  const dropped = await client.change(cascade ? 'drop cascade' : `drop ${files}`, ['DELETE', path], isGone);
  if (dropped && cascade) client.schemas.delete(schema);
  for (const each of tables) {
    if (dropped) each.live = false;
    else await backToLife(client, each);
  }
  return dropped;
}

/** Without a table it takes a recent one, whose retention may be ending just now. */
export async function undrop(client: Client, given?: Table, as?: string): Promise<void> {
  const recent = client.tables.filter(({ ending }) => ending && ending.notBefore > Date.now() - 500);
  const table = given ?? client.random.pick(recent);
  if (!table) return;
  const name = as ?? (client.random.chance(0.3) ? someName(client) : table.name);
  const request: Request = ['POST', `${WARDEN}/dropped-tables/${table.name}/undrop`, { id: table.id, as: name }];
  if (!(await client.change('undrop', request, async () => (await client.idAt(name)) === table.id))) return;
  table.name = name;
  client.schemas.add(schemaOf(name));
  await backToLife(client, table);
  await locate(client, table);
}
