import { withParents } from '../../db/entity-rows.js';
import { readFlag } from '../../db/flags.js';
import { ICEBERG, pointerOf } from '../../formats/iceberg/kinds.js';
import { findNewerMetadata } from '../../formats/iceberg/newer-metadata.js';
import { measure, type Size } from '../../ledger/measure.js';
import { contextOf, RESERVING_STATES } from '../../ledger/rows.js';
import type { Caller } from '../../model/caller.js';
import { isTable, lineage, type Table } from '../../model/entity.js';
import { hasType, messageOf } from '../../model/errors.js';
import { contains, joinLocation, parentLocation, selfAndAncestors } from '../../model/location.js';
import type { Name } from '../../model/names.js';
import { forEachInParallel } from '../../support/parallel.js';
import type { CatalogServices } from '../services.js';
import type { LedgerEntry, LedgerFilter, LedgerReader } from './reader.js';

export interface Finding {
  readonly problem: 'stuck' | 'kept' | 'missing' | 'outdated' | 'unclaimed' | 'unreadable';
  readonly location: string;
  readonly id?: string;
  readonly table?: string;
  readonly detail?: string;
  readonly size?: Size;
}

/** Milliseconds that one check spends on sizes. */
const SIZE_BUDGET = 60_000;
const PARALLEL = 16;

/** Compares the ledger with the storage. It only reads. */
export class StorageCheck {
  readonly #services: CatalogServices;
  readonly #reader: LedgerReader;
  readonly #caller: Caller;
  readonly #catalog: Name | undefined;
  readonly #deadline = performance.now() + SIZE_BUDGET;
  readonly #findings: Finding[] = [];

  constructor(services: CatalogServices, reader: LedgerReader, caller: Caller, catalog: Name | undefined) {
    this.#services = services;
    this.#reader = reader;
    this.#caller = caller;
    this.#catalog = catalog;
  }

  async run(): Promise<Finding[]> {
    await this.#forEach({ stuck: true }, async (entry) => {
      const detail = `${entry.duty?.phase} failed ${entry.duty?.attempts} times: ${entry.duty?.lastError}`;
      this.#report(entry, 'stuck', detail, entry.resolved ? await this.#measure(entry.resolved) : undefined);
    });
    const paused = await readFlag(this.#services.db, 'deletions-paused');
    for (const state of paused === undefined ? [] : (['restorable', 'reclaiming'] as const)) {
      await this.#forEach({ state }, async (entry) => {
        if (entry.duty?.attempts !== 0 || entry.duty.dueAt > Date.now() || !entry.purge || entry.data_deleted) return;
        this.#report(
          entry,
          'stuck',
          'is deleted as soon as deletions resume',
          await this.#measure(entry.resolved ?? ''),
        );
      });
    }
    await this.#forEach({ state: 'kept' }, async (entry) => {
      const byHand = entry.owned ? contextOf(entry).deletionBlocked && 'gc.enabled=false' : 'adopted';
      const detail = byHand ? `${byHand}: delete it by hand, if at all` : 'owned: `location reclaim` deletes it';
      this.#report(entry, 'kept', detail, await this.#measure(entry.resolved ?? ''));
    });
    const folders = new Set(await this.#containerLocations());
    await this.#forEach({ state: 'live' }, async (entry) => {
      // A provider's own area is known only from what it has issued.
      const parent = entry.provider !== null && entry.owned ? parentLocation(entry.resolved ?? '') : undefined;
      if (parent) folders.add(parent);
      await this.#checkPresence(entry);
    });
    await this.#findUnclaimed(folders);
    const order = ['stuck', 'missing', 'outdated', 'unreadable', 'unclaimed', 'kept'];
    return this.#findings.sort(
      (a, b) => order.indexOf(a.problem) - order.indexOf(b.problem) || a.location.localeCompare(b.location),
    );
  }

  /** Only the Iceberg tables and views that are outdated, or of which that cannot be told. */
  async icebergOnly(): Promise<Finding[]> {
    await this.#forEach({ state: 'live' }, async (entry) => {
      if (contextOf(entry).format === ICEBERG) await this.#checkPresence(entry);
    });
    return this.#findings;
  }

  #measure(location: string): Promise<Size> {
    return measure(this.#services.storage, location, this.#deadline, this.#caller.signal);
  }

  async #forEach(filter: LedgerFilter, visit: (entry: LedgerEntry) => Promise<void>): Promise<void> {
    for (let after: string | undefined; ; ) {
      const page = await this.#reader.list(this.#caller, { ...filter, catalog: this.#catalog, after });
      await forEachInParallel(page, PARALLEL, visit);
      after = page.at(-1)?.id;
      if (!after) return;
    }
  }

  #report(entry: LedgerEntry, problem: Finding['problem'], detail: string, size?: Size): void {
    this.#findings.push({
      problem,
      location: entry.location ?? '',
      id: entry.id,
      table: entry.table_name,
      detail,
      size,
    });
  }

  async #checkPresence(entry: LedgerEntry): Promise<void> {
    const { storage } = this.#services;
    const location = entry.location ?? '';
    try {
      const resolved = await storage.resolve(location);
      if (resolved !== entry.resolved) this.#report(entry, 'missing', `now leads to ${resolved}`);
      else if (!(await storage.directoryExists(resolved, this.#caller))) {
        const onS3 = resolved.startsWith('s3:');
        this.#report(
          entry,
          'missing',
          onS3 ? 'no object has this prefix; it may never have been written' : 'no such directory',
        );
      } else if (contextOf(entry).format === ICEBERG) await this.#checkMetadata(entry, resolved);
    } catch (error) {
      this.#caller.signal.throwIfAborted();
      this.#report(entry, 'unreadable', messageOf(error));
    }
  }

  /** After a restore from a backup, a table points at its metadata of that time, and later files look like orphans. */
  async #checkMetadata(entry: LedgerEntry, resolved: string): Promise<void> {
    const { storage } = this.#services;
    const table = await this.#tableOf(entry);
    if (!table) return;
    const { metadataLocation, stamp } = pointerOf(table);
    const current = await storage.resolve(metadataLocation);
    if (!contains(resolved, current)) return;
    const newer = await findNewerMetadata(storage, current, table.name.kind === 'view', this.#caller);
    // A commit writes its file before it moves the pointer.
    if (!newer || (await this.#tableOf(entry))?.data.stamp !== stamp) return;
    this.#report(entry, 'outdated', `has newer metadata than the catalog points at: ${newer}`);
  }

  async #tableOf({ table_id }: LedgerEntry): Promise<Table | undefined> {
    const entity = table_id === null ? undefined : await this.#services.entities.byId(this.#caller, table_id, 'read');
    return entity && isTable(entity) ? entity : undefined;
  }

  async #containerLocations(): Promise<string[]> {
    const { db, entities } = this.#services;
    const scope = this.#catalog && (await entities.resolve(this.#caller, this.#catalog, 'admin'));
    const query = db.sql.selectFrom('entities').selectAll().where('base', 'is not', null).where('drop_id', 'is', null);
    const rows = await query.execute();
    const containers = await withParents(db, rows);
    const inScope = (id: number): boolean =>
      !scope || lineage(containers.get(id)).some((above) => above.id === scope.id);
    return rows.flatMap(({ id, base }) => (base !== null && inScope(id) ? base : []));
  }

  async #readClaimed(): Promise<Set<string>> {
    const rows = this.#services.db.sql
      .selectFrom('ledger')
      .select('resolved')
      .where('state', 'in', [...RESERVING_STATES, 'kept']);
    return new Set((await rows.execute()).flatMap(({ resolved }) => resolved ?? []));
  }

  /** Descends only where a claim lies below, so that each unclaimed tree is reported once, at its top. */
  async #findUnclaimed(folders: Set<string>): Promise<void> {
    const { storage, boundaries } = this.#services;
    const claimed = await this.#readClaimed();
    const onTheWay = new Set([...claimed, ...folders].flatMap(selfAndAncestors));
    const isOurs = (path: string): boolean =>
      contains(boundaries.dataDirectory, path) && !contains(boundaries.warehouse, path);
    const unclaimed: string[] = [];
    for (const folder of folders) {
      if (selfAndAncestors(folder).some((path) => claimed.has(path))) continue;
      try {
        for (const { name, kind } of await storage.list(folder, this.#caller)) {
          const path = joinLocation(folder, name);
          if (kind !== 'directory' || claimed.has(path) || isOurs(path)) continue;
          if (onTheWay.has(path)) folders.add(path);
          else unclaimed.push(path);
        }
      } catch (error) {
        this.#caller.signal.throwIfAborted();
        if (!hasType(error, 'not-found'))
          this.#findings.push({ problem: 'unreadable', location: folder, detail: messageOf(error) });
      }
    }
    // Tables may have been created while the folders were listed.
    const claimedSince = new Set([...(await this.#readClaimed())].flatMap(selfAndAncestors));
    for (const location of unclaimed.filter((path) => !claimedSince.has(path))) {
      const size = await this.#measure(location);
      if (size.files > 0 || !size.complete) this.#findings.push({ problem: 'unclaimed', location, size });
    }
  }
}
