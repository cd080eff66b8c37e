// What the clients were told, and so what must be true.

export const RETENTION_MS = 4000;
/** Clocks are read in whole milliseconds, by several processes. */
export const CLOCK_SLACK_MS = 5;

export interface Table {
  id: string;
  readonly format: 'parquet' | 'iceberg';
  /** Its ledger rows, the first location first. Only an Iceberg table that has moved has several. */
  places: { id: string; prefix: string }[];
  owned: boolean;
  readonly external: boolean;
  /** `catalog.schema.table` */
  name: string;
  live: boolean;
  /** Set from the moment a drop is sent, until it proves not to have happened or the table is restored. */
  ending?: { deletes: boolean; notBefore: number; spared?: boolean };
  /** After its drop, a client has `asked` to register its files as a new table, or has `done` so. */
  registered?: 'asked' | 'done';
  /** A client holds its lock at least until then. */
  lockedUntil: number;
  /** The keys that go or stay by its drop. Those of an Iceberg table are set as the drop is sent. */
  readonly files: Set<string>;
  /** The keys that an expiry, a clean or a trim has promised to delete. */
  readonly leaving: Set<string>;
  /** Of a Parquet table: the registered partitions, in order. */
  partitions: string[];
  /** Of an Iceberg table: its rows, and the metadata file that was last seen to be current. */
  rows: number[];
  pointer?: string;
}

export interface Hold {
  readonly token: number;
  readonly sentAt: number;
  /** The client may rely on the lock between these two. */
  readonly from: number;
  until: number;
}

export type Outcome = 'acknowledged' | 'refused' | 'unknown';

export function overlap(a: string, b: string): boolean {
  return a.startsWith(b) || b.startsWith(a);
}

export function liesIn({ places }: Table, key: string): boolean {
  return places.some(({ prefix }) => key.startsWith(prefix));
}

export class Model {
  readonly tables: Table[] = [];
  readonly ownerOfFile = new Map<string, Table>();
  /** The last commit of each client to the shared Iceberg table that is known to have landed. */
  readonly sharedCommits: Record<string, number> = {};
  readonly holds: Hold[] = [];
  /** When the storage got each file of a server or of a staged create. */
  readonly writtenAt = new Map<string, number>();
  /** When the files of a trim or of an unfinished create may go. */
  readonly dueAt = new Map<string, { time: number; trimmedFrom?: Table }>();
  /** Files that a table has borrowed, or tried to. Clients leave them alone. */
  readonly lent = new Set<string>();
  /** The job runs that clients are waiting for. */
  readonly runs = new Set<unknown>();
  /** Set from a restore until deletions are resumed. */
  restoredAt: number | undefined;
  #rows = 0;
  readonly violations: { promise: number; check: string; detail: string }[] = [];
  readonly operations: Record<string, Record<Outcome | 'appliedUnknown', number>> = {};
  readonly counts: Record<string, number> = {};
  /** The errors that servers logged. */
  readonly log: string[] = [];

  newRow(old: boolean): number {
    return 2 * ++this.#rows + Number(old);
  }

  /** How often an operation was acknowledged, or something else was counted. */
  seen(what: string): number {
    return this.operations[what]?.acknowledged ?? this.counts[what] ?? 0;
  }

  count(what: string, by = 1): void {
    this.counts[what] = (this.counts[what] ?? 0) + by;
  }

  record(operation: string, outcome: Outcome | 'appliedUnknown'): void {
    this.operations[operation] ??= { acknowledged: 0, refused: 0, unknown: 0, appliedUnknown: 0 };
    this.operations[operation][outcome]++;
  }

  total(outcome: Outcome | 'appliedUnknown'): number {
    return Object.values(this.operations).reduce((sum, counts) => sum + counts[outcome], 0);
  }

  /** `promise` is its number in docs/faults.md, or 0 for a server that crashes, hangs or reports a bug. */
  check(promise: number, check: string, holds: boolean, detail: unknown): void {
    this.count(`checks of promise ${promise}`);
    if (!holds) this.violations.push({ promise, check, detail: `${new Date().toISOString()} ${describe(detail)}` });
  }

  addFile(table: Table, key: string): void {
    table.files.add(key);
    this.ownerOfFile.set(key, table);
  }

  removeFile(table: Table, key: string): void {
    table.files.delete(key);
    this.ownerOfFile.delete(key);
  }
}

function describe(detail: unknown): string {
  return JSON.stringify(detail, (_, value) =>
    value instanceof Set ? [...value] : typeof value === 'bigint' ? String(value) : value,
  ).slice(0, 2000);
}
