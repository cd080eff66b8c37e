import { method, methods } from './method.js';
import { environmentContext, fieldSchema, strings, table, tableMeta } from './structs.js';
import { bool, i16, list, string, struct } from './types.js';

const named = { dbName: [1, string], tableName: [2, string] } as const;
const altered = { ...named, table: [3, table] } as const;
const dropped = { ...named, deleteData: [3, bool, '?'] } as const;
/** Only their number matters, since they are refused. */
const constraints = list(struct({}));
const columns = list(fieldSchema);

const createRequest = struct({
  table: [1, table],
  primaryKeys: [3, constraints, '?'],
  foreignKeys: [4, constraints, '?'],
  unique: [5, constraints, '?'],
  notNull: [6, constraints, '?'],
  defaults: [7, constraints, '?'],
  checks: [8, constraints, '?'],
});
const alterRequest = struct({
  dbName: [2, string],
  tableName: [3, string],
  table: [4, table],
  context: [5, environmentContext, '?'],
  expectedParameterKey: [10, string, '?'],
  expectedParameterValue: [11, string, '?'],
});
const dropRequest = struct({
  dbName: [2, string],
  tableName: [3, string],
  deleteData: [4, bool, '?'],
  context: [5, environmentContext, '?'],
});
const tablesRequest = struct({ dbName: [1, string], tableNames: [2, strings, '?'], pattern: [8, string, '?'] });
const columnsRequest = struct({ dbName: [2, string], tableName: [3, string] });

const GET = ['Meta', 'NoSuchObject'] as const;
const GET_MANY = ['Meta', 'InvalidOperation', 'UnknownDB'] as const;
const GET_COLUMNS = ['Meta', 'UnknownTable', 'UnknownDB'] as const;
const CREATE = ['AlreadyExists', 'InvalidObject', 'Meta', 'NoSuchObject'] as const;
const ALTER = ['InvalidOperation', 'Meta'] as const;
const DROP = ['NoSuchObject', 'Meta'] as const;

export const tableMethods = methods({
  get_table: method(named, table, ...GET),
  get_table_req: method({ request: [1, struct(named)] }, struct({ table: [1, table] }), ...GET),
  get_table_objects_by_name: method({ dbName: [1, string], tableNames: [2, strings] }, list(table), ...GET_MANY),
  get_table_objects_by_name_req: method(
    { request: [1, tablesRequest] },
    struct({ tables: [1, list(table)] }),
    ...GET_MANY,
  ),
  get_fields: method(named, columns, ...GET_COLUMNS),
  get_fields_with_environment_context: method(named, columns, ...GET_COLUMNS),
  get_fields_req: method({ request: [1, columnsRequest] }, struct({ fields: [1, columns] }), ...GET_COLUMNS),
  get_schema: method(named, columns, ...GET_COLUMNS),
  get_schema_with_environment_context: method(named, columns, ...GET_COLUMNS),
  get_schema_req: method({ request: [1, columnsRequest] }, struct({ fields: [1, columns] }), ...GET_COLUMNS),

  get_all_tables: method({ dbName: [1, string] }, strings, 'Meta'),
  get_tables: method({ dbName: [1, string], pattern: [2, string, '?'] }, strings, 'Meta'),
  get_tables_by_type: method(
    { dbName: [1, string], pattern: [2, string, '?'], tableType: [3, string] },
    strings,
    'Meta',
  ),
  get_table_meta: method(
    { dbPattern: [1, string, '?'], pattern: [2, string, '?'], tableTypes: [3, strings, '?'] },
    list(tableMeta),
    'Meta',
  ),
  get_table_names_by_filter: method(
    { dbName: [1, string], filter: [2, string, '?'], limit: [3, i16, '?'] },
    strings,
    ...GET_MANY,
  ),

  create_table: method({ table: [1, table] }, undefined, ...CREATE),
  create_table_with_environment_context: method({ table: [1, table] }, undefined, ...CREATE),
  create_table_with_constraints: method(
    {
      table: [1, table],
      primaryKeys: [2, constraints, '?'],
      foreignKeys: [3, constraints, '?'],
      unique: [4, constraints, '?'],
      notNull: [5, constraints, '?'],
      defaults: [6, constraints, '?'],
      checks: [7, constraints, '?'],
    },
    undefined,
    ...CREATE,
  ),
  create_table_req: method({ request: [1, createRequest] }, undefined, ...CREATE),

  alter_table: method(altered, undefined, ...ALTER),
  alter_table_with_cascade: method({ ...altered, cascade: [4, bool, '?'] }, undefined, ...ALTER),
  alter_table_with_environment_context: method(
    { ...altered, context: [4, environmentContext, '?'] },
    undefined,
    ...ALTER,
  ),
  alter_table_req: method({ request: [1, alterRequest] }, struct({}), ...ALTER),

  drop_table: method(dropped, undefined, ...DROP),
  drop_table_with_environment_context: method(
    { ...dropped, context: [4, environmentContext, '?'] },
    undefined,
    ...DROP,
  ),
  drop_table_req: method({ request: [1, dropRequest] }, undefined, ...DROP),
});
