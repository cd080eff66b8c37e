import type { Caller } from '../../model/caller.js';
import type { Table } from '../../model/entity.js';
import type { Iceberg } from '../iceberg.js';
import type { IcebergCore } from '../services.js';

export type UpkeepServices = Pick<IcebergCore, 'catalog' | 'storage' | 'log'> & { readonly iceberg: Iceberg };

/** One run's work on one table. */
export interface Upkeep<Options> {
  readonly table: Table;
  readonly caller: Caller;
  readonly options: Options;
  /** Adds a line to the run's log. */
  log(line: string): void;
}

export type UpkeepResult = Readonly<Record<string, number | string | boolean>>;
