import type { Queryable } from '../../db/database.js';
import { valuesOfName } from '../../formats/hive/names.js';
import { sameKey, tokenOf } from '../../formats/hive/scheme.js';
import { unsupported } from '../../model/errors.js';
import { FileCount } from '../../support/file-count.js';
import { pacer } from '../../support/pacing.js';
import { type Period, periodOf } from '../../support/period.js';
import type { ManagedTable } from '../managed.js';
import { LAST } from '../sort-key.js';
import { BATCH_SIZE, readPartitions, type StoredPartition } from '../store.js';

/** Finds the partitions whose whole day, hour or month lies before a time. */
export class OldPartitions {
  /** Those that can never be trimmed: their value is null, or is not a date. */
  readonly undated = new FileCount('partition');
  readonly #table: ManagedTable;
  readonly #column: string;
  readonly #cutoff: number;
  readonly #periodOf: (name: string) => Period | null | undefined;

  /** Throws `unsupported` if the table cannot be trimmed by this column. */
  constructor(table: ManagedTable, column: string, cutoff: number) {
    const { scheme } = table;
    const position = scheme.keys.findIndex(({ name }) => sameKey(name, column));
    const key = scheme.keys[position];
    if (!key) {
      throw unsupported(
        `The table is not partitioned by ${column}, but by ${scheme.keys.map(({ name }) => name).join(', ')}`,
      );
    }
    const isTime = key.kind === 'date' || key.kind === 'timestamp';
    if (!isTime && !/^(string|varchar|char|integer|long)/.test(key.type)) {
      throw unsupported(`The column ${column} holds no dates or times`);
    }
    [this.#table, this.#column, this.#cutoff] = [table, column, cutoff];
    this.#periodOf = (name) => {
      const value = valuesOfName(name)[position] ?? null;
      return value === null ? null : periodOf(isTime ? (tokenOf(scheme, key, value) ?? '') : value);
    };
  }

  /** In batches. Partitions may be removed meanwhile. */
  async *read(db: Queryable, signal: AbortSignal): AsyncGenerator<StoredPartition[]> {
    const pause = pacer(signal);
    const old: StoredPartition[] = [];
    let hasDates = false;
    let unreadable: string | undefined;
    for await (const rows of readPartitions(db, this.#table.id, [{ from: '', to: LAST }], BATCH_SIZE)) {
      for (const row of rows) {
        const period = this.#periodOf(row.name);
        if (!period) this.undated.add(row.name);
        else if (period.end <= this.#cutoff) old.push(row);
        if (period === undefined) unreadable ??= row.name;
        hasDates ||= Boolean(period);
      }
      while (old.length >= BATCH_SIZE) yield old.splice(0, BATCH_SIZE);
      await pause();
    }
    if (old.length > 0) yield old;
    if (!hasDates && unreadable) {
      throw unsupported(
        `No partition has a date or a time, such as 2026-01-31, for ${this.#column}. The first is ${unreadable}`,
      );
    }
  }
}
