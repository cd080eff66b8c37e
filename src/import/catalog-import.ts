// The command's side of importing another catalog: it reads the source with the user's own credentials, which the
// server never sees, and hands the server one table at a time.
import type { Client } from '../client/client.js';
import type { ImportItem, TableDefinition } from '../client/endpoints/import.js';
import { conflict, hasType, messageOf } from '../model/errors.js';
import { isLocation, normalizeLocation, selfAndAncestors } from '../model/location.js';
import { containerName, formatName, leafOf, type Name, parseName } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { plural } from '../support/plural.js';
import type { HivePartition } from '../thrift/structs.js';
import { copyPartitions, type PartitionCounts, PartitionsDigest } from './copy-partitions.js';
import type { Selection } from './selection.js';
import type { Levels, SourceCatalog } from './sources/source.js';

interface CatalogRequest {
  /** The source's label. */
  readonly source: string;
  readonly catalog: Name;
  /** Only this schema, with those below it. */
  readonly schema?: Levels;
  readonly selection: Selection;
  readonly apply: boolean;
  readonly takeOver: boolean;
  report(item: ImportItem): void;
  progress(done: number, total: number, note?: string): void;
}

type Imported = Awaited<ReturnType<Client['importTable']>>;

const AT_ONCE = 8;
/** After this many tables in a row that the source did not answer for, the rest would only wait in turn. */
const MAX_OUTAGES = 16;

function keyOf(levels: Levels): string {
  return levels.join('\0');
}

function describeCounts({ added, updated, removed }: PartitionCounts): string[] {
  const counts = { new: added, changed: updated, removed };
  return Object.entries(counts).flatMap(([word, count]) => (count > 0 ? plural(count, `${word} partition`) : []));
}

export class CatalogImport {
  readonly #client: Client;
  readonly #source: SourceCatalog;
  readonly #request: CatalogRequest;
  /** In a plan, nothing stops a second table at a location but these: who would lie at or below each path. */
  readonly #planned = { at: new Map<string, string>(), below: new Map<string, string>() };
  readonly #vacated: string[] = [];
  #done = 0;
  #total = 0;
  #outages = 0;

  constructor(client: Client, source: SourceCatalog, request: CatalogRequest) {
    this.#client = client;
    this.#source = source;
    this.#request = request;
  }

  async run(): Promise<void> {
    const { schema: only, selection } = this.#request;
    const inSource = (await this.#source.schemas()).filter((schema) => this.#covers(schema));
    if (only && inSource.length === 0) throw conflict(`The source has no schema ${only.join(':')}`);
    // A schema that could not be listed is left out, and keeps its mirrors.
    const tables = new Map<string, ReadonlySet<string>>();
    const unread = new Set<string>();
    for (const schema of inSource) {
      try {
        tables.set(
          keyOf(schema),
          new Set((await this.#source.names(schema)).filter((name) => selection.has(schema, name)).sort()),
        );
        this.#total += tables.get(keyOf(schema))?.size ?? 0;
      } catch (error) {
        unread.add(keyOf(schema));
        this.#fail(this.#nameOf(schema), error);
      }
    }
    // First, since a table that the source has renamed needs the location of its old mirror.
    await this.#removeMirrors((schema, name) => unread.has(keyOf(schema)) || tables.get(keyOf(schema))?.has(name));

    const imported = new Set<string>();
    for (const schema of inSource.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))) {
      const names = tables.get(keyOf(schema));
      if (!names || (names.size === 0 && !selection.has(schema))) continue;
      for (const levels of schema.map((_, i) => schema.slice(0, i + 1))) {
        if (!imported.has(keyOf(levels))) await this.#importSchema(levels, tables.has(keyOf(levels)));
        imported.add(keyOf(levels));
      }
      for (const some of chunks([...names], AT_ONCE)) {
        await this.#importTables(schema, some);
        if (this.#outages < MAX_OUTAGES) continue;
        throw conflict(`The source no longer answers, with ${plural(this.#total - this.#done, 'table')} to go`);
      }
    }
  }

  #covers(schema: Levels): boolean {
    const { schema: only = [], selection } = this.#request;
    return only.every((level, i) => schema[i] === level) && !selection.excludes(schema);
  }

  #nameOf(schema: Levels, table?: string): Name {
    const path = [...this.#request.catalog.path, ...schema];
    return table === undefined ? containerName(path) : { kind: 'table', path: [...path, table] };
  }

  #fail(name: Name, error: unknown): void {
    const kind = name.kind === 'schema' ? 'schema' : 'table';
    this.#request.report({ action: 'fail', kind, name: formatName(name), detail: messageOf(error) });
  }

  async #removeMirrors(isInSource: (schema: Levels, name: string) => boolean | undefined): Promise<void> {
    const { source, catalog, selection, apply, report } = this.#request;
    const mirrors = this.#client.streamMirrors({ catalog: formatName(catalog), source });
    for await (const { id, source: _, ...mirror } of mirrors) {
      const name = parseName('table', mirror.name);
      const [schema, leaf] = [name.path.slice(2, -1), leafOf(name)];
      if (!this.#covers(schema) || !selection.has(schema, leaf) || isInSource(schema, leaf)) continue;
      try {
        if (apply) await this.#client.dropTable({ name: mirror.name, id, files: 'keep', now: true });
        else if (mirror.location) this.#vacated.push(mirror.location);
        report({ ...mirror, action: 'remove', detail: 'gone from the source; its files are left alone' });
      } catch (error) {
        this.#fail(name, error);
      }
    }
  }

  /** The source may have a schema only as the parent of others. */
  async #importSchema(schema: Levels, isInSource: boolean): Promise<void> {
    const { source, apply, report } = this.#request;
    const name = this.#nameOf(schema);
    try {
      const described = isInSource ? await this.#source.schema(schema) : {};
      report(await this.#client.importSchema({ source, name: formatName(name), ...described, apply }));
    } catch (error) {
      this.#fail(name, error);
    }
  }

  /** Tables are read together and claim their locations in order, so of two at one place the same one always wins. */
  async #importTables(schema: Levels, names: readonly string[]): Promise<void> {
    const definitions = await Promise.allSettled(names.map((name) => this.#source.table(schema, name)));
    for (const [i, read] of definitions.entries()) {
      const leaf = names[i] ?? '';
      this.#outages = read.status === 'rejected' && hasType(read.reason, 'unavailable') ? this.#outages + 1 : 0;
      try {
        if (read.status === 'rejected') throw read.reason;
        this.#request.report(await this.#importTable(schema, leaf, read.value));
      } catch (error) {
        this.#fail(this.#nameOf(schema, leaf), error);
      }
      this.#request.progress(++this.#done, this.#total);
    }
  }

  async #importTable(schema: Levels, leaf: string, definition: TableDefinition): Promise<ImportItem> {
    const { source, apply, takeOver } = this.#request;
    const name = formatName(this.#nameOf(schema, leaf));
    const imported = await this.#client.importTable({ source, name, definition, vacated: this.#vacated, apply });
    const { isNew, partitioned, takenOver, ...item } = imported;
    if (!apply && item.action === 'add') this.#planLocation(item);
    const digest = partitioned && (takeOver || takenOver) ? new PartitionsDigest() : undefined;
    const counts = partitioned ? describeCounts(await this.#importPartitions(schema, leaf, imported, digest)) : [];
    if (takenOver) {
      if (digest && takenOver.partitionsDigest !== undefined && takenOver.partitionsDigest !== String(digest)) {
        throw conflict('The source has changed its partitions since it was taken over');
      }
      return item;
    }
    const detail = [...(item.detail ? [item.detail] : []), ...counts].join(', ') || undefined;
    if (!takeOver) return { ...item, action: item.action === 'unchanged' && detail ? 'update' : item.action, detail };
    if (apply) await this.#client.takeOverTable({ source, name, partitionsDigest: digest?.toString() });
    return { ...item, action: 'take-over', detail };
  }

  async #importPartitions(
    schema: Levels,
    leaf: string,
    { name, isNew, takenOver }: Imported,
    digest: PartitionsDigest | undefined,
  ): Promise<PartitionCounts> {
    const { source, apply, progress } = this.#request;
    const none = { added: 0, updated: 0, removed: 0 };
    const onlyCount = isNew && !apply;
    if (onlyCount && this.#source.countPartitions) {
      return { ...none, added: await this.#source.countPartitions(schema, leaf) };
    }
    let count = 0;
    const batches = this.#source.partitions?.(schema, leaf) ?? [];
    const tell = (): void => progress(this.#done, this.#total, `${leaf}: ${plural(count, 'partition')}`);
    async function* read(): AsyncGenerator<readonly HivePartition[]> {
      for await (const batch of batches) {
        digest?.add(batch);
        count += batch.length;
        tell();
        yield batch;
      }
    }
    if (takenOver || onlyCount) {
      for await (const _ of read());
      return { ...none, added: takenOver ? 0 : count };
    }
    return copyPartitions(this.#client, { source, name, apply, onlyNew: isNew }, read()).catch((error: unknown) => {
      throw apply ? conflict(`Its partitions are incomplete until an import succeeds: ${messageOf(error)}`) : error;
    });
  }

  #planLocation({ name, location }: ImportItem): void {
    if (location === undefined || !isLocation(location)) return;
    const { at, below } = this.#planned;
    const path = normalizeLocation(location);
    const around = selfAndAncestors(path);
    const other = below.get(path) ?? around.map((each) => at.get(each)).find(Boolean);
    if (other) throw conflict(`Its location ${path} overlaps that of ${other}`);
    at.set(path, name);
    for (const each of around) if (each !== path) below.set(each, name);
  }
}
