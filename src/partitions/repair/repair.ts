import type { Database } from '../../db/database.js';
import { record } from '../../events/record.js';
import type { Caller } from '../../model/caller.js';
import { conflict, hasType, invalid, LakewardenError } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { Storage } from '../../storage/storage.js';
import { pacer } from '../../support/pacing.js';
import { type Selection, select } from '../listing.js';
import type { ManagedTable } from '../managed.js';
import { type PartialValues, parseScope, predicateOfValues, tokensOfValues } from '../spec.js';
import { readIdentities, readPartitions, revisionOf } from '../store.js';
import { skipTrimmed } from '../trim/trimmed.js';
import { MAX_REPAIR_ROWS, type RepairOptions, type RepairResult, type RepairRow } from '../types.js';
import { PartitionWriter } from '../writer.js';
import { applyChanges, type Change } from './change.js';
import { Diff } from './diff.js';
import { eventsOf, TOTALS } from './event.js';
import { PlanDigest } from './plan-digest.js';
import { type ScanOptions, scanPartitions } from './scan.js';
import { Measurement } from './statistics.js';
import { skipTaken, TakenDirectories } from './taken.js';

const STATUSES = { ADD: 'REGISTERED', DROP: 'UNREGISTERED', UPDATE: 'UPDATED', SKIP: 'SKIPPED' } as const;

/** One run of a repair. It lists all of its scope first, and only then changes anything. */
export class Repair {
  /** It has sent changes to be committed. */
  mayHaveChanged = false;
  readonly #db: Database;
  readonly #storage: Storage;
  readonly #caller: Caller;
  readonly #table: ManagedTable;
  readonly #options: RepairOptions;
  readonly #dryRun: boolean;
  readonly #selection: Selection;
  readonly #scope: PartialValues;
  readonly #totals = { found: 0, added: 0, dropped: 0, updated: 0, skipped: 0 };
  readonly #rows: RepairRow[] = [];
  readonly #warnings: string[] = [];
  #scannedAt = 0;
  #plan: string | undefined;

  constructor(db: Database, storage: Storage, caller: Caller, table: ManagedTable, options: RepairOptions) {
    const values = parseScope(table.scheme, options.scope ?? '');
    this.#db = db;
    this.#storage = storage;
    this.#caller = caller;
    this.#table = table;
    this.#options = options;
    this.#dryRun = options.dryRun ?? true;
    this.#selection = { table, predicate: predicateOfValues(table.scheme, values), signal: caller.signal };
    this.#scope = tokensOfValues(table.scheme, values);
  }

  async run(): Promise<RepairResult> {
    this.#scannedAt = await revisionOf(this.#db, this.#table.id);
    try {
      const root = await this.#storage.resolve(this.#table.location);
      await (this.#options.target === 'STATISTICS' ? this.#statistics(root) : this.#partitions(root));
    } catch (error) {
      throw this.#explain(error);
    }
    const { added, dropped, updated, skipped } = this.#totals;
    const total = added + dropped + updated + skipped;
    if (!this.#options.onRows && total > this.#rows.length) {
      this.#warnings.push(
        `Only the first ${this.#rows.length} of ${total} rows are shown: ${added} ADD, ${dropped} DROP, ${updated} UPDATE and ${skipped} SKIP in all. ` +
          '"lakewarden partition repair --all" streams every row',
      );
    }
    return { dryRun: this.#dryRun, plan: this.#plan, rows: this.#rows, totals: this.#totals, warnings: this.#warnings };
  }

  async #partitions(root: string): Promise<void> {
    const { scheme } = this.#table;
    const { signal } = this.#caller;
    const scan = await scanPartitions(this.#storage, root, scheme, this.#scanOptions());
    const taken = await TakenDirectories.read(this.#db, this.#table.id, root, pacer(signal));
    const newDiff = (): Diff => new Diff(scan, this.#options.mode ?? 'ADD', taken);
    const changesOf = (diff: Diff): AsyncIterable<Change[]> =>
      diff.changes(select(this.#db, readIdentities, this.#selection), scheme.keys.length, pacer(signal));
    // Both passes use one scan, so a folder that goes between them is not unregistered.
    if (this.#options.plan !== undefined) await this.#checkPlan(changesOf(newDiff()));
    const diff = newDiff();
    const plan = this.#dryRun ? new PlanDigest(this.#table.id) : undefined;
    for await (const changes of changesOf(diff)) {
      await this.#carryOut(root, changes, plan);
      this.#options.onProgress?.({ phase: 'compare', done: diff.found, total: scan.leafCount });
    }
    this.#plan = plan?.digest();
    this.#totals.found = diff.found;
    this.#warnings.push(...diff.warnings);
  }

  async #checkPlan(batches: AsyncIterable<Change[]>): Promise<void> {
    const plan = new PlanDigest(this.#table.id);
    for await (const changes of batches) plan.add(await skipTrimmed(this.#db, this.#table.id, changes));
    if (plan.digest() !== this.#options.plan) throw conflict('Storage or the catalog has changed since the preview');
  }

  async #statistics(root: string): Promise<void> {
    if (this.#options.plan !== undefined) throw invalid('A plan is for the target PARTITIONS');
    const measurement = new Measurement(this.#storage, this.#table, this.#scanOptions());
    await measurement.take(root, select(this.#db, readPartitions, this.#selection));
    this.#totals.found = measurement.count;
    for await (const changes of measurement.changes()) await this.#carryOut(root, changes);
    this.#warnings.push(...measurement.warnings);
  }

  #scanOptions(): ScanOptions {
    return {
      scope: this.#scope,
      signal: this.#caller.signal,
      onProgress: (done, total) => this.#options.onProgress?.({ phase: 'scan', done, total }),
    };
  }

  async #carryOut(root: string, found: readonly Change[], plan?: PlanDigest): Promise<void> {
    if (found.length === 0) return;
    const planned = await skipTrimmed(this.#db, this.#table.id, found);
    plan?.add(planned);
    const idle = this.#dryRun || planned.every(({ action }) => action === 'SKIP');
    const changes = idle ? planned : await this.#apply(root, planned);
    for (const { action } of changes) this.#totals[TOTALS[action]]++;
    const { onRows } = this.#options;
    const rows = (onRows ? changes : changes.slice(0, MAX_REPAIR_ROWS - this.#rows.length)).map(
      ({ name, action, detail }): RepairRow => ({
        partition: name,
        action,
        status: this.#dryRun ? 'DRY_RUN' : STATUSES[action],
        detail,
      }),
    );
    if (onRows) await onRows(rows);
    else this.#rows.push(...rows);
  }

  #apply(root: string, planned: readonly Change[]): Promise<Change[]> {
    return this.#db.transaction(async (tx) => {
      const writer = await PartitionWriter.open(tx, this.#table);
      const changes = await applyChanges(writer, await skipTaken(tx, this.#table.id, root, planned), this.#scannedAt);
      for (const detail of eventsOf(changes)) {
        await record(tx, { caller: this.#caller, action: 'partition.repair', subject: this.#table, detail });
      }
      // The wait for this transaction may have outlasted the lease on the table's lock.
      this.#caller.signal.throwIfAborted();
      this.mayHaveChanged = true;
      return changes;
    });
  }

  /** Says what a failure left behind. */
  #explain(error: unknown): unknown {
    if (!(error instanceof LakewardenError) || this.#caller.signal.aborted) return error;
    const { added, dropped, updated } = this.#totals;
    const applied = this.#dryRun ? 0 : added + dropped + updated;
    const outcome =
      applied === 0 && error.type !== 'unknown-outcome'
        ? 'Nothing was changed'
        : `${applied} changes were applied before that. Run it again to finish`;
    const message = `The repair of ${formatName(this.#table.name)} failed. ${error.message}. ${outcome}`;
    // A missing directory must not read as a missing table.
    const type = hasType(error, 'not-found') && error.subject?.kind !== 'table' ? 'unavailable' : error.type;
    return new LakewardenError(type, message, { subject: error.subject, cause: error });
  }
}
