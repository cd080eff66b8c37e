import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Action } from '../access/authorize.js';
import type { Transaction } from '../db/database.js';
import { countOfDrop, deletedAmong } from '../ledger/search.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { type Entity, isTable, type Table } from '../model/entity.js';
import { messageOf } from '../model/errors.js';
import { isRelation, type Name } from '../model/names.js';
import type { Task } from '../tasks/task.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import { CASCADE_TASK, isUnfinished, markFinished } from './cascades.js';
import { type DropOutlook, type FileMode, foreseeDrop, NO_PROOF, type OutsideFiles, provePurge } from './drop-plan.js';
import {
  type Drop,
  type DroppedLocation,
  dropBelow,
  dropTable,
  markTop,
  refuseIfNotEmpty,
  refuseOtherFormats,
  type Step,
} from './drop-steps.js';
import type { Expected } from './entities.js';
import { retryLostRaces } from './entity-writes.js';
import { type ForgetHook, forgetDropped } from './forget.js';
import { refuseIfProtected, refuseIfProtectedBelow, setProtected } from './protected-tables.js';
import type { CatalogServices } from './services.js';

export interface DropOptions extends Expected {
  /** `auto` unless given. In a cascade, `purge` reaches only owned locations of tables that are not external. */
  readonly files?: FileMode;
  /** Skips the catalog's `drop-retention`. */
  readonly now?: boolean;
  /** Drops a metalake, catalog or schema with all that is in it. With `formats`, other tables refuse the drop. */
  readonly cascade?: boolean;
  /** Lets a mirror be dropped without its files. Not for engines: Spark purges by such a drop, and then deletes them itself. */
  readonly evenMirror?: boolean;
}

export function actionOfDrop(name: Name, { evenMirror, files }: DropOptions): Action {
  if (!isRelation(name.kind)) return 'admin';
  return evenMirror && files !== 'purge' ? 'unlist' : 'write';
}

/** A drop that has committed. Pass it to `Drops.finish`. */
export interface BegunDrop extends Step {
  readonly drop: Drop;
}

export interface DropResult {
  /** As it was. */
  readonly entity: Entity;
  readonly locations: readonly DroppedLocation[];
  /** How many a large cascade has beyond `locations`. */
  readonly moreLocations: number;
  readonly outside: OutsideFiles;
}

type Cascade = Omit<Drop, 'caller' | 'proof'> & Pick<Caller, 'principal' | 'requestId'>;

/** A cascade over no more entities than this is one transaction. */
const FIRST_STEP_ENTITIES = 50;
const STEP_TIME = 10;
/**
 * Milliseconds. Another request may need dozens of turns of the event loop. With no pause, it would wait for a whole
 * step of the cascade at each of them.
 */
const PAUSE_BETWEEN_STEPS = 4;
/** The request that began a cascade carries it on. Its task takes over when no step has come for this long. */
const TAKE_OVER_AFTER = 2000;
const MAX_LISTED_LOCATIONS = 1000;

/** Takes entities out of the catalog, and schedules the reclaim of their storage in the same transaction. */
export class Drops {
  readonly #services: CatalogServices;
  readonly #cascades: TaskQueue<Cascade>;
  readonly #forget: TaskQueue<null>;
  readonly #forgetHooks: ForgetHook[] = [];

  constructor(services: CatalogServices) {
    this.#services = services;
    this.#cascades = services.tasks.register<Cascade>({
      name: CASCADE_TASK,
      concurrency: 4,
      run: (task) => this.#takeOver(task),
    });
    this.#forget = services.tasks.register<null>({
      name: 'entity.forget',
      concurrency: 1,
      deletes: true,
      run: (task) => forgetDropped(services.db, task, this.#forgetHooks),
    });
  }

  /** For a feature that keeps too many rows for a table to delete them along with its record. */
  onForget(hook: ForgetHook): void {
    this.#forgetHooks.push(hook);
  }

  /** Drops anything. A missing entity is `not-found`, and one with children is `not-empty` without `cascade`. */
  async drop(caller: Caller, name: Name, options: DropOptions = {}): Promise<DropResult> {
    const begun = await retryLostRaces(async () => {
      const entity = await this.#services.entities.resolve(caller, name, actionOfDrop(name, options), options);
      const dropIn = await this.prepare(caller, entity, options);
      this.#services.db.reserve?.makeRoom();
      return this.#services.db.transaction(dropIn);
    });
    return this.finish(begun);
  }

  /** Makes a table or view refuse every drop, or lifts that. */
  setProtected(caller: Caller, name: Name, wanted: boolean, expected?: Expected): Promise<Table> {
    return setProtected(this.#services, caller, name, wanted, expected);
  }

  foresee(table: Table): Promise<DropOutlook> {
    return foreseeDrop(this.#services, table);
  }

  /** Does the reading that a drop needs, and returns the drop itself, to be run in a transaction. */
  async prepare(caller: Caller, top: Entity, options: DropOptions): Promise<(tx: Transaction) => Promise<BegunDrop>> {
    const { files = 'auto', now = false, cascade, formats } = options;
    refuseIfProtected(top);
    const proof = files === 'purge' && isTable(top) ? await provePurge(this.#services, caller, top) : NO_PROOF;
    return async (tx) => {
      const drop = { id: randomUUID(), at: Date.now(), top, files, now, caller, proof };
      await markTop(tx, drop);
      let step: Step;
      if (isTable(top)) step = { locations: await dropTable(this.#services, tx, drop, top), done: true };
      else {
        if (!cascade) await refuseIfNotEmpty(tx, top);
        else {
          await refuseIfProtectedBelow(tx, top);
          if (formats) await refuseOtherFormats(tx, top, formats);
        }
        step = await dropBelow(this.#services, tx, drop, (dropped) => dropped < FIRST_STEP_ENTITIES);
      }
      if (step.done) await this.#forget.enqueue(tx, null, { key: drop.id });
      else await this.#postponeTakeOver(tx, drop);
      return { ...step, drop };
    };
  }

  /** Carries a cascade to its end, and gives the reclaims that are due a moment. It never throws. */
  async finish({ drop, done, locations: first }: BegunDrop): Promise<DropResult> {
    const { db, reclaimer, log } = this.#services;
    const locations = [...first];
    let moreLocations = 0;
    try {
      if (!done) {
        const { signal } = drop.caller;
        const steps = this.#steps(drop, signal, (tx) => this.#postponeTakeOver(tx, drop));
        for await (const step of steps) {
          locations.push(...step.locations.slice(0, Math.max(0, MAX_LISTED_LOCATIONS - locations.length)));
        }
        moreLocations = (await countOfDrop(db, drop.id)) - locations.length;
      }
      if (moreLocations === 0) await reclaimer.settle(drop.id);
    } catch (error) {
      log.warn({ requestId: drop.caller.requestId, error: messageOf(error) }, 'A cascade goes on in the background');
    }
    return { entity: drop.top, locations, moreLocations, outside: drop.proof.outside };
  }

  /** The locations of a drop whose files are gone by now. */
  deleted({ locations }: DropResult): Promise<Set<string>> {
    return deletedAmong(
      this.#services.db,
      locations.map(({ id }) => id),
    );
  }

  #postponeTakeOver(tx: Transaction, { caller, proof: _, ...drop }: Drop): Promise<void> {
    const cascade = { ...drop, principal: caller.principal, requestId: caller.requestId };
    return this.#cascades.enqueue(tx, cascade, { key: drop.id, delay: TAKE_OVER_AFTER });
  }

  async #takeOver(task: Task<Cascade>): Promise<undefined> {
    const { principal, requestId, ...rest } = task.payload;
    const drop = { ...rest, caller: { ...systemCaller(requestId, task.signal), principal }, proof: NO_PROOF };
    for await (const _ of this.#steps(drop, task.signal, (tx) => task.confirm(tx)));
  }

  /** Runs a cascade's remaining steps. `also` runs in the transaction of each. */
  async *#steps(drop: Drop, signal: AbortSignal, also: (tx: Transaction) => Promise<void>): AsyncIterable<Step> {
    for (let done = false; !done; ) {
      await sleep(PAUSE_BETWEEN_STEPS, undefined, { signal });
      this.#services.db.reserve?.makeRoom();
      const step = await this.#services.db.transaction(async (tx) => {
        // The request and the task may both be running steps. Once one has finished the cascade, an undrop may restore
        // the top entity, and a late step of the other must not drop what is in it again.
        await tx.lock(`cascade ${drop.id}`);
        if (!(await isUnfinished(tx, drop.id))) return { locations: [], done: true };
        const until = performance.now() + STEP_TIME;
        const step = await dropBelow(this.#services, tx, drop, () => performance.now() < until);
        await also(tx);
        if (step.done) {
          await markFinished(tx, drop.id);
          await this.#forget.enqueue(tx, null, { key: drop.id });
        }
        return step;
      });
      done = step.done;
      yield step;
    }
  }
}
