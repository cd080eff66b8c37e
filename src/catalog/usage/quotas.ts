import type { Database } from '../../db/database.js';
import { type Entity, lineage } from '../../model/entity.js';
import { LakewardenError, unavailable } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { formatBytes } from '../../support/bytes.js';
import { SharedRun } from '../../support/shared-run.js';
import { quotaOf, quotaState, usedBytes } from './quota-rules.js';
import { countTotals, readTotals, type Total } from './totals.js';

/** Up to this many locations are added up again before every refusal. More are at most every `RECOUNT_INTERVAL`. */
const FEW_LOCATIONS = 2000;
const RECOUNT_INTERVAL = 10_000;

function refusalOf(holder: Entity, { figures }: Total): LakewardenError | undefined {
  const [used, quota] = [usedBytes(figures), quotaOf(holder)];
  if (quota === undefined || quotaState(used, quota) !== 'exceeded') return undefined;
  const subject = { kind: 'quota', name: formatName(holder.name) };
  const size = (bytes: number): string => (bytes < 1024 ? `${bytes} B` : `${formatBytes(bytes)} (${bytes} bytes)`);
  const measured =
    figures.measuredAt === undefined ? '' : `, as measured at ${new Date(figures.measuredAt).toISOString()}`;
  const message =
    `The ${holder.name.kind} ${subject.name} is over its quota: it uses ${size(used)} of ${size(quota)}${measured}. ` +
    'Free some space and run lakewarden usage --refresh, or have quota.bytes raised';
  return new LakewardenError('forbidden', message, { subject });
}

/** Refuses new data in a catalog or schema that is past its `quota.bytes`. Call it outside a transaction. */
export class Quotas {
  readonly #db: Database;
  readonly #closing = new AbortController();
  #last = { at: -Infinity, locations: 0 };
  readonly #counts = new SharedRun(async () => {
    const locations = await countTotals(this.#db, this.#closing.signal);
    this.#last = { at: performance.now(), locations };
  });

  constructor(db: Database) {
    this.#db = db;
  }

  /** Throws the `refusal`, if there is one. */
  async admit(into: Entity, from?: Entity): Promise<void> {
    const refusal = await this.refusal(into, from);
    if (refusal) throw refusal;
  }

  /**
   * Why no data may be added at or below an entity. `from` is where the data lies now, whose quotas count it already.
   * Where no quota is set, this asks the database nothing.
   */
  async refusal(into: Entity, from?: Entity): Promise<LakewardenError | undefined> {
    const counted = lineage(from).map(({ id }) => id);
    const holders = lineage(into).filter((entity) => quotaOf(entity) !== undefined && !counted.includes(entity.id));
    if (holders.length === 0) return undefined;
    const ids = holders.map(({ id }) => id);
    let totals = await readTotals(this.#db, ids);
    if (holders.some((holder) => this.#isInDoubt(holder, totals.get(holder.id)))) {
      await this.count();
      totals = await readTotals(this.#db, ids);
    }
    for (const holder of holders) {
      const total = totals.get(holder.id);
      const refusal = total && refusalOf(holder, total);
      if (refusal) return refusal;
    }
    return undefined;
  }

  /** Brings the stored totals up to date. Callers share a count, which starts after the last of them has asked. */
  count(): Promise<void> {
    return this.#counts.next();
  }

  async close(): Promise<void> {
    this.#closing.abort(unavailable('The server is stopping'));
    await this.#counts.idle();
  }

  /** The quota is new or has been changed, or a drop may have made room since the total was stored. */
  #isInDoubt(holder: Entity, total: Total | undefined): boolean {
    if (!total || total.state !== quotaState(usedBytes(total.figures), quotaOf(holder))) return true;
    const { at, locations } = this.#last;
    return total.state === 'exceeded' && (locations <= FEW_LOCATIONS || performance.now() - at > RECOUNT_INTERVAL);
  }
}
