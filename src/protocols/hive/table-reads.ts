import { withoutSecrets } from '../../access/storage-secrets.js';
import { toHiveTable } from '../../formats/hive/to-hive.js';
import type { Caller } from '../../model/caller.js';
import type { Table } from '../../model/entity.js';
import { hasType } from '../../model/errors.js';
import { pacer } from '../../support/pacing.js';
import { encode, ListEncoder } from '../../thrift/encode.js';
import { type HiveColumn, type HiveTable, table as tableStruct } from '../../thrift/structs.js';
import { tableMethods as methods } from '../../thrift/table-methods.js';
import type { Encoded } from '../../thrift/types.js';
import type { HiveContext } from './context.js';
import { hiveName, namePattern } from './names.js';
import { tableNamesIn } from './table-lists.js';

interface Named {
  readonly dbName: string;
  readonly tableName: string;
}

/** A table as Hive clients see it. */
export function describeTable(table: Table): HiveTable {
  return toHiveTable({ ...table, properties: withoutSecrets(table.properties) }, hiveName(table.parent.name));
}

export function handleTableReads(context: HiveContext): void {
  const { service, names } = context;
  /** The catalog answers with the same object for as long as a table stays the same. */
  const replies = new WeakMap<Table, Encoded<HiveTable>>();

  async function get(caller: Caller, { dbName, tableName }: Named): Promise<Encoded<HiveTable>> {
    const table = await names.table(caller, dbName, tableName, 'read');
    const reply = replies.get(table) ?? encode(tableStruct, describeTable(table));
    replies.set(table, reply);
    return reply;
  }

  /** Leaves out those that are missing, or that the caller cannot be given. */
  async function getMany(
    caller: Caller,
    dbName: string,
    tableNames: readonly string[],
  ): Promise<Encoded<readonly HiveTable[]>> {
    await names.schema(caller, dbName, 'see');
    const [tables, pause] = [new ListEncoder(tableStruct), pacer(caller.signal)];
    for (const tableName of new Set(tableNames.map((name) => name.toLowerCase()))) {
      await pause();
      try {
        tables.push(await get(caller, { dbName, tableName }));
      } catch (error) {
        if (!hasType(error, 'not-found', 'forbidden', 'unsupported', 'conflict')) throw error;
      }
    }
    return tables.finish();
  }

  async function columns(caller: Caller, { dbName, tableName }: Named, withKeys: boolean): Promise<HiveColumn[]> {
    const { sd, partitionKeys = [] } = describeTable(await names.table(caller, dbName, tableName, 'read'));
    return [...(sd?.cols ?? []), ...(withKeys ? partitionKeys : [])];
  }

  service.handle(methods.get_table, get);
  service.handle(methods.get_table_req, async (caller, { request }) => ({ table: await get(caller, request) }));
  service.handle(methods.get_table_objects_by_name, (caller, args) => getMany(caller, args.dbName, args.tableNames));
  service.handle(
    methods.get_table_objects_by_name_req,
    async (caller, { request: { dbName, tableNames, pattern } }) => {
      const wanted = tableNames ?? (await tableNamesIn(context, caller, dbName));
      const matches = namePattern(pattern);
      return {
        tables: await getMany(
          caller,
          dbName,
          wanted.filter((name) => matches(name.toLowerCase())),
        ),
      };
    },
  );
  for (const [withKeys, plain, withContext, byRequest] of [
    [false, methods.get_fields, methods.get_fields_with_environment_context, methods.get_fields_req],
    [true, methods.get_schema, methods.get_schema_with_environment_context, methods.get_schema_req],
  ] as const) {
    service.handle(plain, (caller, args) => columns(caller, args, withKeys));
    service.handle(withContext, (caller, args) => columns(caller, args, withKeys));
    service.handle(byRequest, async (caller, { request }) => ({ fields: await columns(caller, request, withKeys) }));
  }
}
