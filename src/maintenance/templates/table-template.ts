// The shape of a `builtin-table-…` template: work on one table, inside the server, for anyone who may write it.
import { refuseIfOutdated } from '../../iceberg/outdated.js';
import type { InProcessBuiltIn } from '../../jobs/built-in.js';
import type { Caller } from '../../model/caller.js';
import type { Table } from '../../model/entity.js';
import { conflict, invalid } from '../../model/errors.js';
import { formatName, parseNameIn } from '../../model/names.js';
import { isFalse, isTrue, type Properties } from '../../model/properties.js';
import type { RunResult, TableWork } from '../../model/table-work.js';
import { parseAge } from '../../support/duration.js';
import { type MaintenanceContext, requireIceberg } from '../context.js';

interface TableTemplate<Options> {
  readonly name: `builtin-table-${string}`;
  readonly comment: string;
  /** Each parameter's default, or undefined for a required one. `table` is added. */
  readonly parameters: Readonly<Record<string, string | undefined>>;
  readonly icebergOnly?: boolean;
  /** It changes none of the table's files, so it never waits for the table's lock. */
  readonly readOnly?: boolean;
  /** Throws for bad values. With `dryRun` among the options, the run does not wait for the table's lock. */
  parse(values: Properties): Options;
  /** Present if it can remove files, snapshots or partitions. */
  deletes?(options: Options): boolean;
  /** Throws to refuse a run, as it is submitted and again as it starts. */
  check?(table: Table, options: Options, caller: Caller): void | Promise<void>;
  run(work: TableWork<Options>): Promise<RunResult>;
}

export function parseFlag(values: Properties, key: string): boolean {
  const text = values[key];
  if (isTrue(text) || isFalse(text)) return isTrue(text);
  throw invalid(`${key} must be true or false, not '${text}'`);
}

/** The time that an age such as `7d` reaches back to, or a time as it is given. */
export function parseCutoff(text: string, key: string): number {
  const now = Date.now();
  const age = parseAge(text, key, now);
  if (age < 0) throw invalid(`${key} must not lie in the future, as '${text}' does`);
  return now - age;
}

export function tableTemplate<Options extends object>(
  { catalog, storage }: MaintenanceContext,
  { name, comment, parameters, icebergOnly, readOnly, parse, deletes, check, run }: TableTemplate<Options>,
): InProcessBuiltIn {
  const resolve = async (values: Properties, caller: Caller, metalake: string): Promise<Table> => {
    const table = await catalog.entities.resolveTable(
      caller,
      parseNameIn(metalake, 'table', values.table ?? ''),
      'write',
    );
    return icebergOnly ? requireIceberg(table) : table;
  };
  const locks = (values: Properties): boolean => {
    const options = parse(values);
    return !readOnly && !('dryRun' in options && options.dryRun);
  };
  return {
    kind: 'in-process',
    name,
    comment,
    version: 'v1',
    parameters: { table: undefined, ...parameters },
    onTable: { locks },
    deletes: deletes && ((values) => deletes(parse(values))),
    valuesFor: (table) => ({ table: formatName(table) }),
    async check(values, caller, metalake) {
      const table = await resolve(values, caller, metalake);
      const options = parse(values);
      await check?.(table, options, caller);
      if (!readOnly) await refuseIfOutdated({ catalog, storage }, caller, table);
    },
    async run({ values, caller, run: { id, metalake, table: queuedFor }, log }) {
      const table = await resolve(values, caller, metalake);
      // The submitter's rights were checked on the table that had the name then, and its lock is the one that is held.
      if (queuedFor?.id !== String(table.id)) {
        throw conflict(`${formatName(table.name)} is no longer the table that this run was queued for`);
      }
      return run({ table, options: parse(values), caller, runId: id, log });
    },
  };
}
