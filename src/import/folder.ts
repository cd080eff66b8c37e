import { Adopter } from '../adopt/adopter.js';
import { siblingName } from '../adopt/commands.js';
import { below, type Source } from '../adopt/folder.js';
import { checkNewName } from '../catalog/entity-writes.js';
import type { FolderEvent, ImportItem } from '../client/endpoints/import.js';
import { checkOutsideDataDirectory, checkWithinRoots } from '../ledger/claims.js';
import { findOverlaps } from '../ledger/overlaps.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { conflict, invalid, LakewardenError } from '../model/errors.js';
import { checkLocation, contains, normalizeLocation } from '../model/location.js';
import { containerName, DEFAULT_SCHEMA, formatName, leafOf, type Name } from '../model/names.js';
import { whyUnmanaged } from '../partitions/managed.js';
import { chunks } from '../support/chunks.js';
import { plural } from '../support/plural.js';
import { refuseCaseClash } from './letter-case.js';
import { findOccupant, nameTaken } from './mirrors.js';
import { currentMetadata, type Found, searchFolder } from './search.js';
import type { Selection } from './selection.js';
import { admitImport, asImporter, type ImportServices } from './services.js';

interface FolderRequest {
  readonly location: string;
  readonly catalog: Name;
  /** The levels of the schema for all datasets. */
  readonly schema?: readonly string[];
  readonly selection: Selection;
  readonly apply: boolean;
}

interface Dataset extends Found {
  readonly name: Name;
}

type Outcome = Omit<ImportItem, 'kind' | 'name'>;

const AT_ONCE = 16;

/** One search of a folder, and the adding of what it finds. It never writes there. */
export class FolderImport {
  readonly #services: ImportServices;
  readonly #caller: Caller;
  readonly #request: FolderRequest;
  readonly #source: Source;
  readonly #root: string;
  readonly #schemas = new Set<string>();

  constructor(services: ImportServices, caller: Caller, request: FolderRequest) {
    const { storage, boundaries } = services;
    checkLocation(request.location);
    this.#services = services;
    this.#caller = caller;
    this.#request = request;
    this.#root = normalizeLocation(request.location);
    this.#source = { storage, signal: caller.signal, hidden: new Set([boundaries.dataDirectory]) };
  }

  async *run(): AsyncGenerator<FolderEvent> {
    await admitImport(this.#services, this.#caller, this.#request.catalog);
    await this.#checkRoot();
    const datasets: Dataset[] = [];
    for await (const some of searchFolder(this.#source, this.#root)) {
      for (const found of some) {
        const name = this.#nameOf(found.path);
        if (this.#request.selection.has(name.path.slice(2, -1), leafOf(name))) datasets.push({ ...found, name });
      }
      yield { event: 'progress', phase: 'search', done: datasets.length, total: datasets.length };
    }
    let done = 0;
    for (const some of chunks(withoutNamesakes(datasets), AT_ONCE)) {
      for (const { name, problem } of some) if (!problem) yield* this.#addSchemas(name);
      for (const item of await Promise.all(some.map((dataset) => this.#item(dataset))))
        yield { event: 'item', ...item };
      done += some.length;
      yield { event: 'progress', phase: 'import', done, total: datasets.length };
    }
    yield { event: 'end' };
  }

  async #checkRoot(): Promise<void> {
    const { db, storage, boundaries } = this.#services;
    const resolved = await storage.resolve(this.#root);
    checkWithinRoots(boundaries, resolved);
    checkOutsideDataDirectory(boundaries, resolved);
    const around = (await findOverlaps(db, resolved, '')).find(
      ({ what, path }) => what === 'reserved' && path !== resolved && contains(path, resolved),
    );
    if (around) throw conflict(`${this.#root} lies inside ${around.path}, the location of a table`);
    if (!(await storage.directoryExists(this.#root, this.#caller))) {
      throw invalid(`${this.#root} is not a folder, as far as the server can see`);
    }
  }

  /**
   * `Sales/Orders` is `sales.orders`, `sales/eu/orders` is `sales.eu_orders`, and `orders` is `default.orders`. Lower case
   * is how engines list them, so one spelling works there and in the command.
   */
  #nameOf(path: readonly string[]): Name {
    const { catalog, schema } = this.#request;
    const word = (parts: readonly string[]): string => leafOf(siblingName(catalog, parts)).toLowerCase();
    const ownSchema = !schema && path.length > 1;
    const levels = schema ?? [ownSchema ? word(path.slice(0, 1)) : DEFAULT_SCHEMA];
    const rest = path.length === 0 ? this.#root.split('/').slice(-1) : path.slice(ownSchema ? 1 : 0);
    return { kind: 'table', path: [...catalog.path, ...levels, word(rest)] };
  }

  async *#addSchemas({ path }: Name): AsyncGenerator<FolderEvent> {
    const { entities, containers } = this.#services.catalog;
    for (let depth = 3; depth < path.length; depth++) {
      const name = containerName(path.slice(0, depth));
      if (this.#schemas.has(formatName(name))) continue;
      this.#schemas.add(formatName(name));
      if (await entities.find(this.#caller, name, 'see')) continue;
      const outcome = await this.#attempt(async () => {
        checkNewName(name);
        await refuseCaseClash(this.#services, this.#caller, name);
        if (this.#request.apply) await containers.create(this.#caller, { name });
        return { action: 'add' };
      });
      yield { event: 'item', kind: 'schema', name: formatName(name), ...outcome };
    }
  }

  async #item(dataset: Dataset): Promise<ImportItem> {
    const location = below(this.#root, dataset.path);
    const outcome = dataset.problem ?? (await this.#attempt(() => this.#add(dataset, location)));
    return { kind: 'table', name: formatName(dataset.name), location, ...outcome };
  }

  async #attempt(work: () => Promise<Outcome>): Promise<Outcome> {
    try {
      return await work();
    } catch (error) {
      this.#caller.signal.throwIfAborted();
      if (!(error instanceof LakewardenError) || error.type === 'internal') throw error;
      return { action: 'fail', detail: error.message };
    }
  }

  async #add({ name, isIceberg }: Dataset, location: string): Promise<Outcome> {
    const { storage, iceberg } = this.#services;
    checkNewName(name);
    const present = await findOccupant(this.#services, this.#caller, name);
    if (present) {
      if ((await storage.resolve(present.location)) !== (await storage.resolve(location))) throw nameTaken(present);
      return this.#follow(present);
    }
    const resolved = await storage.resolve(location);
    const overlaps = await findOverlaps(this.#services.db, resolved, '');
    if (overlaps.some(({ kind, path }) => kind === 'live' && path === resolved)) {
      return { action: 'skip', detail: 'It is a table already, under another name' };
    }
    await refuseCaseClash(this.#services, this.#caller, name);
    let target = location;
    if (isIceberg) {
      const current = await currentMetadata(this.#source, location);
      if ('doubt' in current) return { action: 'skip', format: 'iceberg', detail: current.doubt };
      const named = (await iceberg.tables.store.readForeign(current.file)).metadata.location;
      if ((await storage.resolve(named).catch(() => named)) !== resolved) {
        return { action: 'skip', format: 'iceberg', detail: `It is a copy, whose metadata still leads to ${named}` };
      }
      target = current.file;
    }
    const importer = asImporter(this.#caller, { source: this.#root, mirror: false });
    const request = { name, location: target, dryRun: !this.#request.apply };
    const added = await new Adopter(this.#services).adopt(importer, request, { nameChecked: true });
    const { format, layout, partitions, skipped, skippedCount } = added;
    const counts = [plural(layout.columns.length, 'column'), ...(partitions ? [plural(partitions, 'partition')] : [])];
    const left = skipped
      .slice(0, 1)
      .map(({ path, reason }) => `${plural(skippedCount, 'path')} skipped, such as ${path}: ${reason}`);
    const warnings = [...added.warnings, ...left];
    return { action: 'add', format, detail: counts.join(', '), warnings: warnings.length > 0 ? warnings : undefined };
  }

  /** Its columns may have been corrected by hand, so only new partitions are brought in. */
  async #follow(table: Table): Promise<Outcome> {
    const { name, format, origin } = table;
    if (origin?.mirror) return { action: 'skip', format, detail: `It is a mirror of a table in ${origin.source}` };
    // The directories of a table from elsewhere may be those of partitions that were dropped on purpose.
    if (whyUnmanaged(table) || origin?.digest !== undefined || !origin) return { action: 'unchanged', format };
    const repair = (dryRun: boolean) => this.#services.partitions.repair(this.#caller, name, { dryRun, onRows() {} });
    let { added } = (await repair(true)).totals;
    if (added > 0 && this.#request.apply) added = (await repair(false)).totals.added;
    if (added === 0) return { action: 'unchanged', format };
    return { action: 'update', format, detail: plural(added, 'new partition') };
  }
}

/** Sorts by name. Of two folders such as `a-b` and `a_b`, the same one gets the name in every run. */
function withoutNamesakes(datasets: readonly Dataset[]): Dataset[] {
  const keyed = datasets.map((dataset) => ({ dataset, key: [...dataset.name.path, ...dataset.path].join('\0') }));
  let holder: Dataset | undefined;
  return keyed
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ dataset }) => {
      if (dataset.problem) return dataset;
      if (holder && formatName(holder.name) === formatName(dataset.name)) {
        const detail = `The name is taken by the folder ${holder.path.join('/')}. Add this one under another name, with lakewarden table add`;
        return { ...dataset, problem: { action: 'fail', detail } };
      }
      holder = dataset;
      return dataset;
    });
}
