import type { SqlResult } from '../client/endpoints/partitions.js';
import { formatPartitionName } from '../formats/hive/names.js';
import type { Caller } from '../model/caller.js';
import { invalid } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import { MAX_PAGE_SIZE, type PartitionSpec, type Partitions, type RepairRow } from '../partitions/types.js';
import { parseStatement } from './parse.js';
import { callProcedure, callUnregisters, changeResult } from './procedures.js';

async function showPartitions(
  partitions: Partitions,
  caller: Caller,
  table: Name,
  spec: PartitionSpec,
): Promise<SqlResult> {
  const page = await partitions.list(caller, table, { spec, limit: MAX_PAGE_SIZE });
  if (page.nextPageToken !== null) {
    const argument = formatName(table).replaceAll("'", "''");
    throw invalid(
      `SHOW PARTITIONS would return more than ${MAX_PAGE_SIZE} rows. Narrow it with PARTITION (key = value), ` +
        `or page with CALL sys.list_format_table_partitions(table => '${argument}')`,
    );
  }
  return { columns: ['partition'], rows: page.partitions.map(({ name }) => [name]), warnings: [] };
}

function rowsOf(
  specs: readonly PartitionSpec[],
  action: RepairRow['action'],
  status: RepairRow['status'],
  detail: string | null = null,
): RepairRow[] {
  return specs.map((spec) => ({
    partition: formatPartitionName(Object.keys(spec), Object.values(spec)),
    action,
    status,
    detail,
  }));
}

/** Whether running a statement may take partitions out of the catalog. */
export function mayUnregister(text: string): boolean {
  const statement = parseStatement(text);
  if (statement.kind === 'call') return callUnregisters(statement.procedure, statement.arguments);
  return statement.kind === 'drop-partitions' || (statement.kind === 'repair' && statement.mode !== 'ADD');
}

/** Runs one statement. */
export async function executeSql(partitions: Partitions, caller: Caller, text: string): Promise<SqlResult> {
  const statement = parseStatement(text);
  switch (statement.kind) {
    case 'call':
      return callProcedure(partitions, caller, statement.procedure, statement.arguments);
    case 'repair':
      return changeResult(await partitions.repair(caller, statement.table, { mode: statement.mode, dryRun: false }));
    case 'show-partitions':
      return showPartitions(partitions, caller, statement.table, statement.spec);
    case 'add-partitions': {
      const { table, partitions: drafts, lenient } = statement;
      const created = await partitions.register(caller, table, drafts, { ifNotExists: lenient });
      const existed = drafts.filter((_, i) => !created[i]).map(({ spec }) => spec);
      const rows = [
        ...drafts.flatMap(({ spec, location }, i) =>
          created[i] ? rowsOf([spec], 'ADD', 'REGISTERED', location === undefined ? null : `At ${location}`) : [],
        ),
        ...rowsOf(existed, 'SKIP', 'SKIPPED', 'Already registered'),
      ];
      return changeResult({ rows, warnings: [] });
    }
    case 'set-location': {
      const { table, spec, location } = statement;
      const [old] = await partitions.get(caller, table, [spec]);
      const { format, properties, data } = old ?? {};
      await partitions.alter(caller, table, [{ spec, location, format, properties, data }]);
      return changeResult({ rows: rowsOf([spec], 'UPDATE', 'UPDATED', `At ${location}`), warnings: [] });
    }
    case 'rename-partition':
      await partitions.rename(caller, statement.table, statement.from, statement.to);
      return changeResult({ rows: rowsOf([statement.to], 'UPDATE', 'UPDATED', 'The files stay'), warnings: [] });
    case 'drop-partitions': {
      const specs = statement.partitions.map(({ spec }) => spec);
      const { dropped, missing } = await partitions.drop(caller, statement.table, specs, {
        ifExists: statement.lenient,
        partial: true,
      });
      const rows = [
        ...rowsOf(dropped, 'DROP', 'UNREGISTERED', 'The files stay'),
        ...rowsOf(missing, 'SKIP', 'SKIPPED', 'Not registered'),
      ];
      return changeResult({ rows, warnings: [] });
    }
  }
}
