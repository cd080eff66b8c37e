import { requireServerAdmin } from '../access/authorize.js';
import type { Database } from '../db/database.js';
import { clearFlag, readFlag, setFlag } from '../db/flags.js';
import { record } from '../events/record.js';
import { rememberDoubts } from '../ledger/abandon.js';
import type { Caller } from '../model/caller.js';
import { conflict } from '../model/errors.js';
import { plural } from '../support/plural.js';
import type { Finding } from './locations/check.js';

declare module '../events/record.js' {
  interface EventDetails {
    'deletions.pause': undefined;
    'deletions.resume': undefined;
  }
}

const MAX_EXAMPLES = 5;

/** While deletions are paused, no task deletes a file or releases a location to its provider. Those tasks wait. */
export class DeletionPause {
  readonly #db: Database;
  readonly #findDoubts: (caller: Caller) => Promise<Finding[]>;

  constructor(db: Database, findDoubts: (caller: Caller) => Promise<Finding[]>) {
    this.#db = db;
    this.#findDoubts = findDoubts;
  }

  /** Undefined when they are not paused. */
  reason(): Promise<string | undefined> {
    return readFlag(this.#db, 'deletions-paused');
  }

  async set(caller: Caller, paused: boolean, force = false): Promise<void> {
    requireServerAdmin(caller, 'pause or resume deletions');
    if (!paused && !force && (await this.reason()) !== undefined) await this.#refuseIfInDoubt(caller);
    await this.#db.transaction(async (tx) => {
      await rememberDoubts(tx);
      if (paused) await setFlag(tx, 'deletions-paused', `paused by ${caller.principal} at ${new Date().toISOString()}`);
      else await clearFlag(tx, 'deletions-paused');
      await record(tx, { caller, action: `deletions.${paused ? 'pause' : 'resume'}`, subject: 'server' });
    });
  }

  /** Maintenance that trusts old metadata would delete files that the later commits still use. */
  async #refuseIfInDoubt(caller: Caller): Promise<void> {
    const doubts = await this.#findDoubts(caller);
    if (doubts.length === 0) return;
    const examples = doubts
      .slice(0, MAX_EXAMPLES)
      .map(({ table, problem, detail }) => `${table} is ${problem}: ${detail}`);
    throw conflict(
      `Deletions stay paused, since the catalog may be behind the files in ${plural(doubts.length, 'Iceberg location')}. ` +
        'Mend what `lakewarden location check` reports, or run `lakewarden location resume --force`.\n' +
        examples.join('\n'),
    );
  }
}
