import type { Expectation } from '../../hive/iceberg-tables.js';
import type { Caller } from '../../model/caller.js';
import { hasType, unsupported } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { ThriftException } from '../../thrift/method.js';
import type { HiveTable } from '../../thrift/structs.js';
import { tableMethods as methods } from '../../thrift/table-methods.js';
import type { HiveContext } from './context.js';
import { VISIBLE } from './names.js';

interface Call {
  readonly dbName: string;
  readonly tableName: string;
  readonly context?: { readonly properties?: Properties };
}

interface AlterCall extends Call {
  readonly table: HiveTable;
  readonly expectedParameterKey?: string;
  readonly expectedParameterValue?: string;
}

function expectationOf({ context, expectedParameterKey, expectedParameterValue }: AlterCall): Expectation | undefined {
  const key = expectedParameterKey ?? context?.properties?.expected_parameter_key;
  const value = expectedParameterValue ?? context?.properties?.expected_parameter_value;
  return key === undefined || value === undefined ? undefined : { key, value };
}

export function handleTableWrites({ service, names, catalog, tables }: HiveContext): void {
  async function create(caller: Caller, { table, ...constraints }: { readonly table: HiveTable }): Promise<void> {
    if (Object.values<readonly unknown[]>(constraints).some((given) => given.length > 0)) {
      throw unsupported("Hive's constraints are not supported. Create the table without them");
    }
    await tables.create(caller, await names.tableName(caller, table.dbName, table.tableName), table).catch((error) => {
      // Hive reports a missing database here as a fault of the table, and Iceberg's clients expect that.
      const noDatabase = hasType(error, 'not-found') && error.subject?.kind === 'schema';
      throw noDatabase ? new ThriftException('InvalidObject', error.message) : error;
    });
  }

  async function alter(caller: Caller, call: AlterCall): Promise<Record<string, never>> {
    const { table: sent } = call;
    const name = await names.tableName(caller, call.dbName, call.tableName);
    const target = { ...(await names.tableName(caller, sent.dbName, sent.tableName)), kind: name.kind };
    const newName = formatName(target) === formatName(name) ? undefined : target;
    await tables.alter(caller, name, { sent, newName, expected: expectationOf(call) }).catch((error) => {
      // Iceberg's clients tell a taken name by these words, and Hive reports a lost race as a MetaException.
      if (hasType(error, 'already-exists')) {
        const message = `${error.message}: new table ${sent.dbName}.${sent.tableName} already exists`;
        throw new ThriftException('InvalidOperation', message, error);
      }
      throw hasType(error, 'conflict') ? new ThriftException('Meta', error.message, error) : error;
    });
    return {};
  }

  /**
   * `deleteData` deletes only what the catalog would anyway, since Spark sends it even for an external table. The
   * retention holds for PURGE too.
   */
  async function drop(caller: Caller, call: Call & { readonly deleteData?: boolean }): Promise<void> {
    const name = await names.tableName(caller, call.dbName, call.tableName);
    // A view has no files, only the empty folder of its location.
    const files = call.deleteData || name.kind === 'view' ? 'auto' : 'keep';
    await catalog.drops.drop(caller, name, { ...VISIBLE, files });
  }

  service.handle(methods.create_table, create);
  service.handle(methods.create_table_with_environment_context, create);
  service.handle(methods.create_table_with_constraints, create);
  service.handle(methods.create_table_req, (caller, { request }) => create(caller, request));
  service.handle(methods.alter_table, alter);
  service.handle(methods.alter_table_with_cascade, alter);
  service.handle(methods.alter_table_with_environment_context, alter);
  service.handle(methods.alter_table_req, (caller, { request }) => alter(caller, request));
  service.handle(methods.drop_table, drop);
  service.handle(methods.drop_table_with_environment_context, drop);
  service.handle(methods.drop_table_req, (caller, { request }) => drop(caller, request));
}
