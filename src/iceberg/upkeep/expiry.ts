// Snapshot expiry inside the server: plan, prove which files are free, then commit both at once.

import { visitFreedFiles } from '../../formats/iceberg/files/freed.js';
import type { FileKind } from '../../formats/iceberg/files/reachable.js';
import { type Expiry, planExpiry, type Retention } from '../../formats/iceberg/files/retention.js';
import { pointerOf } from '../../formats/iceberg/kinds.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import type { TableUpdate } from '../../formats/iceberg/updates.js';
import type { Draft } from '../../ledger/gate/deletions.js';
import type { Caller } from '../../model/caller.js';
import { blocksDeletion, disablesGc, type Table } from '../../model/entity.js';
import { conflict, invalid } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { liesBelow } from '../../storage/file-set.js';
import { FileCount } from '../../support/file-count.js';
import { plural } from '../../support/plural.js';
import { readMetadataOf } from '../current-metadata.js';
import { type Iceberg, type LoadedTable, StaleBase } from '../iceberg.js';
import type { IcebergCore } from '../services.js';

type Services = Pick<IcebergCore, 'catalog' | 'storage'> & { readonly iceberg: Iceberg };
type Result = Readonly<Record<string, number | boolean>>;

const MAX_PLANS = 10;

interface ExpiryRequest {
  readonly table: Table;
  readonly retention: Retention;
  /** Ages are counted from here in every plan. */
  readonly now: number;
  readonly dryRun: boolean;
  /** Throws while nothing may be deleted. It is asked just before the commit. */
  checkMayDelete(): Promise<void>;
  log(line: string): void;
}

interface Plan {
  readonly table: Table;
  readonly expiry: Expiry;
  readonly draft: Draft;
  /** The freed files in the table's locations. */
  readonly inside: FileCount;
  readonly outside: FileCount;
  /** Of those inside. */
  readonly kinds: ReadonlyMap<FileKind, number>;
}

export function gcDisabled(table: Table): Error {
  return invalid(
    `The snapshots of ${formatName(table.name)} cannot expire: gc.enabled=false forbids deleting its files`,
  );
}

/** One run's expiry of one table. */
export class SnapshotExpiry {
  readonly #services: Services;
  readonly #caller: Caller;
  readonly #request: ExpiryRequest;

  constructor(services: Services, caller: Caller, request: ExpiryRequest) {
    this.#services = services;
    this.#caller = caller;
    this.#request = request;
  }

  async run(): Promise<Result> {
    const { table, dryRun, log } = this.#request;
    for (let attempt = 1; attempt <= MAX_PLANS; attempt++) {
      const plan = await this.#plan();
      if (dryRun || plan.expiry.snapshots.length + plan.expiry.refs.length === 0) return this.#report(plan);
      if (!(await this.#commit(plan))) {
        log('The table changed meanwhile. Planning again');
        continue;
      }
      const result = this.#report(plan);
      const { heldUp, kept } = await this.#services.catalog.deletions.wait(plan.draft.id, this.#caller.signal);
      if (kept > 0) log(`Kept ${plural(kept, 'file')} that the table has taken up again`);
      if (heldUp) log(`The deletion is held up, and will be tried again until it is done: ${heldUp}`);
      return {
        ...result,
        ...(kept > 0 && { keptFiles: kept }),
        ...(heldUp !== undefined && { deletionPending: true }),
      };
    }
    throw conflict(`What ${formatName(table.name)} retains changed ${MAX_PLANS} times meanwhile. Nothing was expired`);
  }

  #expiryOf(table: Table, metadata: TableMetadata): Expiry {
    const { retention, now, table: asked } = this.#request;
    if (table.id !== asked.id) throw conflict(`${formatName(table.name)} has been replaced by another table`);
    if (blocksDeletion(table) || disablesGc(metadata.properties)) throw gcDisabled(table);
    return planExpiry(metadata, retention, now);
  }

  async #plan(): Promise<Plan> {
    const { catalog, storage } = this.#services;
    const { signal } = this.#caller;
    const table = await catalog.entities.resolveTable(this.#caller, this.#request.table.name, 'write');
    const metadata = await readMetadataOf(storage, table, signal);
    const expiry = this.#expiryOf(table, metadata);
    const directories = (await catalog.tables.locations(table)).map(({ resolved }) => resolved);
    const draft = catalog.deletions.draft(this.#caller, table, 'expiry');
    const [inside, outside] = [new FileCount(), new FileCount()];
    const kinds = new Map<FileKind, number>();
    await visitFreedFiles(storage, metadata, expiry.snapshots, { signal }, async (files) => {
      const own = files.filter((file) => {
        const isOwn = directories.some((directory) => liesBelow(directory, file.location));
        (isOwn ? inside : outside).add(file.location);
        if (isOwn) kinds.set(file.kind, (kinds.get(file.kind) ?? 0) + 1);
        return isOwn;
      });
      if (!this.#request.dryRun) await draft.add(own);
    });
    return { table, expiry, draft, inside, outside, kinds };
  }

  /**
   * Whether all that was planned may still go from a newer version. Its new snapshots are not read here, so that
   * frequent writers cannot outrun a long expiry: the gate keeps any file that they have taken up again.
   */
  #stillHolds({ expiry }: Plan, { entity, metadata }: LoadedTable): boolean {
    const latest = this.#expiryOf(entity, metadata);
    const expired = new Set(latest.snapshots);
    return (
      JSON.stringify(expiry.refs) === JSON.stringify(latest.refs) && expiry.snapshots.every((id) => expired.has(id))
    );
  }

  /** Returns false if the plan no longer holds. */
  async #commit(plan: Plan): Promise<boolean> {
    const { table, expiry, draft } = plan;
    await this.#request.checkMayDelete();
    const updates: TableUpdate[] = [
      ...expiry.refs.map((name) => ({ action: 'remove-snapshot-ref' as const, 'ref-name': name })),
      { action: 'remove-snapshots', 'snapshot-ids': [...expiry.snapshots] },
    ];
    try {
      await this.#services.iceberg.commitExact(this.#caller, table.name, {
        base: pointerOf(table).metadataLocation,
        updates,
        rebase: async (newer) => this.#stillHolds(plan, newer),
        inTransaction: async (tx) => {
          this.#caller.signal.throwIfAborted();
          await draft.queue(tx, { withCommit: true });
        },
      });
      return true;
    } catch (error) {
      if (error instanceof StaleBase) return false;
      throw error;
    }
  }

  #report({ expiry, inside, outside, kinds: counts }: Plan): Result {
    const { dryRun, log } = this.#request;
    const { snapshots, refs } = expiry;
    const andRefs = refs.length > 0 ? ` and the refs ${refs.join(', ')}` : '';
    const verb = dryRun ? 'Would expire' : 'Expired';
    log(`${verb} ${plural(snapshots.length, 'snapshot')}${andRefs}, freeing ${plural(inside.files, 'file')}`);
    if (dryRun) inside.list('Would delete', log);
    outside.list("Kept, as it lies outside the table's locations", log);

    const count = (...kinds: FileKind[]): number => kinds.reduce((sum, kind) => sum + (counts.get(kind) ?? 0), 0);
    return {
      expiredSnapshots: snapshots.length,
      expiredRefs: refs.length,
      dataFiles: count('data'),
      deleteFiles: count('position-deletes', 'equality-deletes'),
      manifests: count('manifest'),
      manifestLists: count('manifest-list'),
      statisticsFiles: count('statistics'),
      filesOutside: outside.files,
      ...(dryRun && { dryRun }),
    };
  }
}
