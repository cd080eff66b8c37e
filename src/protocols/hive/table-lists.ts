import { tableTypeOf } from '../../formats/hive/to-hive.js';
import type { Caller } from '../../model/caller.js';
import type { Entity, Table } from '../../model/entity.js';
import { hasType } from '../../model/errors.js';
import { leafOf } from '../../model/names.js';
import { pacer } from '../../support/pacing.js';
import { ListEncoder } from '../../thrift/encode.js';
import { tableMeta } from '../../thrift/structs.js';
import { tableMethods as methods } from '../../thrift/table-methods.js';
import type { HiveContext } from './context.js';
import { hiveName, namePattern, VISIBLE, withoutCatalog } from './names.js';
import { parseTableFilter } from './table-filter.js';

const NAMES_AT_ONCE = 5000;
const TABLES_AT_ONCE = 200;

function sorted(names: Iterable<string>): string[] {
  return [...new Set(names)].sort();
}

/** The tables and views of a database, as Hive clients name them. */
export async function tableNamesIn(
  { names, catalog }: HiveContext,
  caller: Caller,
  dbName: string,
  matches: (name: string) => boolean = () => true,
): Promise<string[]> {
  const schema = await names.schemaName(caller, dbName);
  const [found, pause] = [new Set<string>(), pacer(caller.signal)];
  for (const kind of ['table', 'view'] as const) {
    for (let after: string | undefined, more = true; more; ) {
      const page = await catalog.entities.listNames(caller, schema, kind, { ...VISIBLE, after, limit: NAMES_AT_ONCE });
      for (const name of page) {
        if (matches(name.toLowerCase())) found.add(name.toLowerCase());
        await pause();
      }
      [after, more] = [page.at(-1), page.length === NAMES_AT_ONCE];
    }
  }
  return sorted(found);
}

/** Hive lists no tables for a database that does not exist. */
function noneIfMissing(error: unknown): string[] {
  if (hasType(error, 'not-found')) return [];
  throw error;
}

export function handleTableLists(context: HiveContext): void {
  const { service, names, catalog } = context;

  async function* tablesIn(caller: Caller, schema: Entity): AsyncGenerator<Table> {
    const pause = pacer(caller.signal);
    for (let after: string | undefined, more = true; more; ) {
      const page = await catalog.entities.relationsIn(caller, schema, { ...VISIBLE, after, limit: TABLES_AT_ONCE });
      for (const table of page) {
        after = leafOf(table.name);
        yield table;
        await pause();
      }
      more = page.length === TABLES_AT_ONCE;
    }
  }

  async function namesWhere(caller: Caller, dbName: string, wanted: (table: Table) => boolean): Promise<string[]> {
    const found: string[] = [];
    for await (const table of tablesIn(caller, await names.schema(caller, dbName, 'see'))) {
      if (wanted(table)) found.push(hiveName(table.name));
    }
    return sorted(found);
  }

  service.handle(methods.get_all_tables, (caller, { dbName }) =>
    tableNamesIn(context, caller, dbName).catch(noneIfMissing),
  );
  service.handle(methods.get_tables, (caller, { dbName, pattern }) =>
    tableNamesIn(context, caller, dbName, namePattern(pattern)).catch(noneIfMissing),
  );
  service.handle(methods.get_tables_by_type, (caller, { dbName, pattern, tableType }) => {
    const matches = namePattern(pattern);
    const wanted = (table: Table): boolean => tableTypeOf(table) === tableType && matches(hiveName(table.name));
    return namesWhere(caller, dbName, wanted).catch(noneIfMissing);
  });
  service.handle(methods.get_table_names_by_filter, async (caller, { dbName, filter = '', limit = -1 }) => {
    const found = await namesWhere(caller, dbName, parseTableFilter(filter));
    return limit < 0 ? found : found.slice(0, limit);
  });
  service.handle(methods.get_table_meta, async (caller, { dbPattern = '', pattern, tableTypes = [] }) => {
    const [inDatabase, matches] = [namePattern(withoutCatalog(dbPattern)), namePattern(pattern)];
    const found = new ListEncoder(tableMeta);
    for (const schema of await names.schemas(caller)) {
      const dbName = hiveName(schema.name);
      if (!inDatabase(dbName)) continue;
      for await (const table of tablesIn(caller, schema)) {
        const [tableName, tableType] = [hiveName(table.name), tableTypeOf(table)];
        const wanted = matches(tableName) && (tableTypes.length === 0 || tableTypes.includes(tableType));
        if (wanted) found.push({ dbName, tableName, tableType, comments: table.comment });
      }
    }
    return found.finish();
  });
}
