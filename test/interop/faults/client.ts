// A client that knows what it was told. It has two schemas to itself, so its own tables have one history.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Cluster, type Member, type Reply, send } from './cluster.js';
import type { IcebergFiles } from './iceberg-files.js';
import { liesIn, type Model, type Outcome, type Table } from './model.js';
import type { Random } from './random.js';

export interface World {
  readonly cluster: Cluster;
  readonly members: Member[];
  readonly model: Model;
  readonly files: IcebergFiles;
}

export type Request = [method: string, path: string, body?: unknown];

/** What the servers show of a client's schemas. */
export interface View {
  schemas: string[];
  /** Pairs of name and id. */
  tables: string[][];
}

export const WARDEN = '/warden/v1';
const PATIENCE_MS = 180_000;

export async function until<T>(what: string, attempt: () => T | Promise<T>, pause = 25): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(pause)) {
    const result = await attempt();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export function outcomeOf({ status }: Reply): Outcome {
  if (status >= 200 && status < 300) return 'acknowledged';
  return status >= 400 && status < 500 ? 'refused' : 'unknown';
}

export function icebergPath(name: string): string {
  const [catalog, schema, table] = name.split('.');
  return `/iceberg/v1/${catalog}/namespaces/${schema}/tables${table ? `/${table}` : ''}`;
}

const short = ({ name }) => name.replace(/^default\./, '');

export class Client {
  readonly tables: Table[] = [];
  readonly schemas = new Set<string>();
  readonly schemaNames: string[];
  readonly model: Model;
  #serial = 0;

  constructor(
    readonly world: World,
    readonly name: string,
    readonly catalog: { name: string; allocated: boolean; retention: number },
    readonly random: Random,
  ) {
    this.model = world.model;
    this.schemaNames = ['a', 'b'].map((suffix) => `${catalog.name}.${name}${suffix}`);
  }

  get live(): Table[] {
    return this.tables.filter((table) => table.live);
  }

  serial(): number {
    return ++this.#serial;
  }

  async send(...request: Request): Promise<Reply> {
    const { members } = this.world;
    const order = this.random.chance(0.5) ? members : members.toReversed();
    const reply = await send(await until('a server', () => order.find(({ url }) => url)), ...request);
    const isBug = ['internal', 'ServiceFailureException'].includes(reply.body?.error?.type);
    this.model.check(0, 'a server answers in time, and reports no bug', !isBug && !reply.timedOut, { request, reply });
    return reply;
  }

  /** Asks until a server gives an answer that is no 5xx. */
  insist(...request: Request): Promise<Reply> {
    return until(`an answer to ${request[1]}`, async () => {
      const reply = await this.send(...request);
      return outcomeOf(reply) !== 'unknown' && reply;
    });
  }

  async read(path: string) {
    const reply = await this.insist('GET', path);
    if (reply.status !== 200) throw new Error(`${path} is refused: ${JSON.stringify(reply)}`);
    return reply.body;
  }

  /** Sends a change once. When this returns, the change has happened or never will. */
  async attempt(operation: string, ...request: Request): Promise<Reply & { outcome: Outcome }> {
    const reply = await this.send(...request);
    const outcome = outcomeOf(reply);
    this.model.record(operation, outcome);
    if (outcome === 'unknown') await this.outwaitTransactions();
    return { ...reply, outcome };
  }

  /** Whether a change happened. An unknown one may go either way, and `isThere` finds out which. */
  async change(operation: string, request: Request, isThere: () => Promise<boolean>): Promise<boolean> {
    const reply = await this.attempt(operation, ...request);
    if (reply.outcome === 'acknowledged') return true;
    const happened = await isThere();
    if (reply.outcome === 'refused') this.model.check(7, 'a refusal changes nothing', !happened, { request, reply });
    else if (happened) this.model.record(operation, 'appliedUnknown');
    return happened;
  }

  /** Pages through the whole catalog, which other clients change meanwhile. False if the list must start again. */
  async #listTables(): Promise<{ name: string; id: string }[] | false> {
    const tables = [];
    let token: string | undefined;
    do {
      const path = `${WARDEN}/tables?catalog=${this.catalog.name}&limit=5${token ? `&pageToken=${token}` : ''}`;
      const reply = await this.insist('GET', path);
      // The next page starts in the schema of the last table, which only another client can have dropped by now.
      if (reply.status === 409 && token && !this.#owns(short(tables.at(-1)))) {
        this.model.count('page tokens refused after a change');
        return false;
      }
      if (reply.status !== 200) throw new Error(`${path} is refused: ${JSON.stringify(reply)}`);
      tables.push(...reply.body.items);
      token = reply.body.nextPageToken;
    } while (token);
    return tables;
  }

  #owns(table: string): boolean {
    return this.schemaNames.some((schema) => table.startsWith(`${schema}.`));
  }

  async view(): Promise<View> {
    const { items } = await this.read(`${WARDEN}/schemas?parent=${this.catalog.name}`);
    const tables = (await until('a whole list', () => this.#listTables())).map((table) => [short(table), table.id]);
    return {
      schemas: items
        .map(short)
        .filter((name) => this.schemaNames.includes(name))
        .sort(),
      tables: tables.filter(([name]) => this.#owns(name)).sort(),
    };
  }

  async idAt(name: string): Promise<string | undefined> {
    const reply = await this.insist('GET', `${WARDEN}/tables/${name}`);
    if (reply.status !== 200 && reply.status !== 404) throw new Error(`${name} is refused: ${JSON.stringify(reply)}`);
    return reply.body.id;
  }

  async checkNames(): Promise<void> {
    const expected = { schemas: [...this.schemas].sort(), tables: this.live.map(({ name, id }) => [name, id]).sort() };
    const found = await this.view();
    this.model.check(7, 'the catalog lists what was acknowledged', isDeepStrictEqual(found, expected), {
      found,
      expected,
    });
  }

  /** Asks the servers for an Iceberg table's current metadata file, and reads that from the storage. */
  async load(table: Table) {
    table.pointer = (await this.read(icebergPath(table.name)))['metadata-location'];
    const metadata = await this.world.files.read(table.pointer);
    if (!metadata) throw new Error(`${table.name} has lost ${table.pointer}`);
    return metadata;
  }

  /** Looks for every file that a live table needs, wherever it lies, and returns their keys. */
  async checkFiles(table: Table): Promise<Set<string>> {
    const { cluster, files } = this.world;
    if (table.format === 'iceberg') await this.checkRows(table);
    const needed = table.format === 'iceberg' ? await files.needs(table.pointer) : table.files;
    const listed = new Set((await Promise.all(table.places.map(({ prefix }) => cluster.store.list(prefix)))).flat());
    const lost = [];
    for (const key of needed)
      if (!(liesIn(table, key) ? listed.has(key) : await cluster.store.get(key))) lost.push(key);
    this.model.check(1, 'a live table has its files', lost.length === 0, { table: table.name, lost });
    return needed;
  }

  async readRows(table: Table): Promise<number[]> {
    const { files } = this.world;
    return (await files.rowsIn((await files.current(await this.load(table))).files)).sort();
  }

  async checkRows(table: Table): Promise<void> {
    const found = await this.readRows(table);
    const same = isDeepStrictEqual(found, table.rows.toSorted());
    this.model.check(7, 'a table has the rows that were committed', same, { found, table });
  }

  /** A commit may still be on its way to the database. It has been sent by now, so it can be waited for. */
  async outwaitTransactions(): Promise<void> {
    const { openTransactions } = this.world.cluster.database;
    const ids = await openTransactions();
    if (ids.length === 0) return;
    await until('transactions to end', async () => !(await openTransactions()).some((id) => ids.includes(id)), 50);
  }
}
