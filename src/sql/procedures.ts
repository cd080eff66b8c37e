import type { SqlResult } from '../client/endpoints/partitions.js';
import { toTime } from '../client/fields.js';
import type { Caller } from '../model/caller.js';
import { invalid } from '../model/errors.js';
import { parseName } from '../model/names.js';
import { type Partitions, REPAIR_MODES, REPAIR_TARGETS, type RepairResult } from '../partitions/types.js';
import { Arguments } from './arguments.js';
import type { Argument } from './parse.js';

interface Procedure {
  readonly name: string;
  readonly parameters: readonly string[];
  unregisters?(given: Arguments): boolean;
  run(partitions: Partitions, caller: Caller, given: Arguments): Promise<SqlResult>;
}

export function changeResult({ rows, warnings }: Pick<RepairResult, 'rows' | 'warnings'>): SqlResult {
  return {
    columns: ['partition', 'action', 'status', 'detail'],
    rows: rows.map(({ partition, action, status, detail }) => [partition, action, status, detail]),
    warnings: [...warnings],
  };
}

const procedures: readonly Procedure[] = [
  {
    name: 'sys.list_format_table_partitions',
    parameters: ['table', 'where', 'limit', 'page_token'],
    async run(partitions, caller, given) {
      const page = await partitions.list(caller, parseName('table', given.requiredText('table')), {
        where: given.text('where'),
        limit: given.integer('limit'),
        pageToken: given.text('page_token'),
      });
      return {
        columns: ['partition', 'next_page_token', 'location', 'file_count', 'total_bytes', 'row_count', 'last_file_at'],
        rows: page.partitions.map(({ name, location, statistics: { files, bytes, rows, lastFileAt } }) => [
          name,
          page.nextPageToken,
          location,
          files,
          bytes,
          rows,
          toTime(lastFileAt) ?? null,
        ]),
        warnings: [],
      };
    },
  },
  {
    name: 'sys.sync_format_table_metadata',
    parameters: ['table', 'target', 'mode', 'scope', 'dry_run'],
    unregisters: (given) =>
      given.boolean('dry_run') === false &&
      given.choice('target', REPAIR_TARGETS) !== 'STATISTICS' &&
      (given.choice('mode', REPAIR_MODES) ?? 'ADD') !== 'ADD',
    async run(partitions, caller, given) {
      const result = await partitions.repair(caller, parseName('table', given.requiredText('table')), {
        target: given.choice('target', REPAIR_TARGETS),
        mode: given.choice('mode', REPAIR_MODES),
        scope: given.text('scope'),
        dryRun: given.boolean('dry_run'),
      });
      return changeResult(result);
    },
  },
];

function findProcedure(name: readonly string[]): Procedure {
  const wanted = name.join('.').toLowerCase();
  const procedure = procedures.find((known) => known.name === wanted || known.name === `sys.${wanted}`);
  if (!procedure) {
    throw invalid(
      `There is no procedure ${name.join('.')}. The procedures are ${procedures.map((known) => known.name).join(' and ')}`,
    );
  }
  return procedure;
}

export function callProcedure(
  partitions: Partitions,
  caller: Caller,
  name: readonly string[],
  given: readonly Argument[],
): Promise<SqlResult> {
  const procedure = findProcedure(name);
  return procedure.run(partitions, caller, new Arguments(procedure.name, procedure.parameters, given));
}

export function callUnregisters(name: readonly string[], given: readonly Argument[]): boolean {
  const procedure = findProcedure(name);
  return procedure.unregisters?.(new Arguments(procedure.name, procedure.parameters, given)) ?? false;
}
