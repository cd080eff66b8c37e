import type { Caller } from './caller.js';
import type { Table } from './entity.js';

/** One job run's work on one table, inside the server. */
export interface TableWork<Options> {
  readonly table: Table;
  readonly options: Options;
  /** Whoever started the run, with the server's rights. Its signal aborts on a cancel, and if the lock is lost. */
  readonly caller: Caller;
  readonly runId: string;
  /** Adds a line to the run's log. */
  log(line: string): void;
}

/** What a run says that it did, such as `{ deletedFiles: 12 }`. */
export type RunResult = Readonly<Record<string, number | string | boolean>>;
