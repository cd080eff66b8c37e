import { hiveTable, lockRequest } from '../../hive/support.js';
import * as may from './callers.js';

/**
 * A valid call, and who may make it. Braces are as in the other rows, and hive.test.ts adds a few. `fails` is what
 * those who are allowed are told, and `shows` is text that the reply holds for exactly these of them.
 */
export type HiveRow = [method: string, allowed: string[], args?: object, more?: { fails?: string; shows?: object }];

const inSales = (tableName: string) => ({ dbName: 'sales', tableName });
const known = inSales('known_files');
const newTable = { table: hiveTable('{new}', { dbName: 'sales' }) };
const altered = { ...inSales('{hiveTable}'), table: hiveTable('{hiveTable}', { dbName: 'sales', owner: 'other' }) };
const ownLock = { request: { id: '{hiveLock}' } };
const listsTables = { shows: { known_files: may.READ } };
const listsSales = { shows: { sales: may.SEE_SCHEMA } };
const notSupported = { fails: 'not supported' };
const partitioned = inSales('{files}');
const existing = { values: ['a'], name: 'k=a', names: ['k=a'], expression: Buffer.alloc(0), columns: ['id'] };
const added = { values: ['new'], name: 'k=new' };
const partitionOf = ({ values }) => ({
  partition: { ...partitioned, values },
  partitions: [{ ...partitioned, values }],
});
export const counts = { colName: 'id', colType: 'int', statsData: { longStats: { numNulls: 0n, numDVs: 1n } } };
const statisticsOf = (partName) => ({
  statsDesc: { ...partitioned, isTblLevel: !partName, partName },
  statsObj: [counts],
});
/** Each method takes the arguments that it has, whether plain or as the fields of its one request. */
const eitherWay = (args) => ({ ...args, request: args });
const rows = (methods: string, ...row): HiveRow[] => methods.split(/\s+/).map((method) => [method, ...row]);

export const hiveRows: HiveRow[] = [
  ...rows('get_all_databases get_databases', may.SEE_CATALOG, {}, listsSales),
  ['get_database', may.SEE_SCHEMA, { name: 'sales' }],
  ['get_database_req', may.SEE_SCHEMA, { request: { name: 'sales' } }],
  ['create_database', may.WRITE_ABOVE, { database: { name: '{new}' } }],
  ['create_database_req', may.WRITE_ABOVE, { request: { name: '{new}' } }],
  ['alter_database', may.ADMIN, { name: '{schema}', database: { name: '{schema}' } }],
  ['alter_database_req', may.ADMIN, { request: { oldDbName: '{schema}', newDb: { name: '{schema}' } } }],
  ['drop_database', may.ADMIN, { name: '{schema}' }],
  ['drop_database_req', may.ADMIN, { request: { name: '{schema}', ignoreUnknownDb: true } }],

  ...rows('get_table get_fields get_schema', may.READ, known),
  ...rows('get_fields_with_environment_context get_schema_with_environment_context', may.READ, known),
  ...rows('get_table_req get_fields_req get_schema_req', may.READ, { request: known }),
  ...rows('get_all_tables get_tables get_table_names_by_filter', may.SEE_SCHEMA, { dbName: 'sales' }, listsTables),
  ['get_tables_by_type', may.SEE_SCHEMA, { dbName: 'sales', tableType: 'MANAGED_TABLE' }, listsTables],
  ['get_table_meta', may.SEE_CATALOG, {}, listsTables],
  ['get_table_objects_by_name', may.SEE_SCHEMA, { dbName: 'sales', tableNames: ['known_files'] }, listsTables],
  ['get_table_objects_by_name_req', may.SEE_SCHEMA, { request: { dbName: 'sales' } }, listsTables],
  ...rows('create_table create_table_with_environment_context create_table_with_constraints', may.WRITE, newTable),
  ['create_table_req', may.WRITE, { request: newTable }],
  ...rows('alter_table alter_table_with_cascade alter_table_with_environment_context', may.WRITE, altered),
  ['alter_table_req', may.WRITE, { request: altered }],
  ['alter_table', may.WRITE_ABOVE, { ...altered, table: hiveTable('{new}', { dbName: 'other' }) }],
  ...rows('drop_table drop_table_with_environment_context', may.WRITE, inSales('{hiveTable}')),
  ['drop_table_req', may.WRITE, { request: inSales('{hiveTable}') }],

  ['lock', may.WRITE, lockRequest('sales', '{hiveTable}')],
  ['lock', may.WRITE, lockRequest('sales', '{new}')],
  ...rows('check_lock heartbeat unlock', may.WRITE, ownLock),
  ['show_locks', may.SEE_CATALOG, { request: {} }, { shows: { known_files: may.READ } }],

  ...rows(
    `get_partition get_partition_with_auth get_partition_by_name get_partition_req get_partitions_by_names
    get_partitions_by_names_req get_partitions get_partitions_with_auth get_partitions_req get_partitions_ps
    get_partitions_ps_with_auth get_partitions_ps_with_auth_req get_partitions_by_filter get_partitions_by_filter_req
    get_num_partitions_by_filter get_partitions_by_expr get_partition_names fetch_partition_names_req
    get_partition_names_ps get_partition_names_ps_req get_partition_names_req
    get_table_statistics_req get_partitions_statistics_req get_aggr_stats_for`,
    may.READ,
    eitherWay({ ...known, ...existing }),
  ),
  ...rows(
    `add_partition add_partition_with_environment_context add_partitions add_partitions_req append_partition
    append_partition_with_environment_context append_partition_by_name append_partition_req
    append_partition_by_name_with_environment_context`,
    may.WRITE,
    eitherWay({ ...partitioned, ...added, ...partitionOf(added), ifNotExists: false }),
  ),
  ...rows(
    `alter_partition alter_partition_with_environment_context alter_partitions alter_partitions_req
    alter_partitions_with_environment_context drop_partition drop_partition_with_environment_context
    drop_partition_by_name drop_partition_by_name_with_environment_context drop_partition_req drop_partitions_req`,
    may.WRITE,
    eitherWay({ ...partitioned, ...existing, ...partitionOf(existing), parts: { names: ['k=a'] } }),
  ),
  ...rows(
    'rename_partition rename_partition_req',
    may.WRITE,
    eitherWay({ ...partitioned, ...existing, ...partitionOf(added) }),
  ),
  ...rows('partition_name_to_vals partition_name_to_spec partition_name_has_valid_characters', may.SIGNED_IN, existing),
  ...rows('exchange_partition exchange_partitions', may.SIGNED_IN, {}, notSupported),

  ['update_table_column_statistics', may.WRITE, { statistics: statisticsOf() }],
  ['update_partition_column_statistics', may.WRITE, { statistics: statisticsOf('k=a') }],
  ...rows('update_table_column_statistics_req set_aggr_stats_for', may.WRITE, {
    request: { statistics: [statisticsOf()] },
  }),
  ['update_partition_column_statistics_req', may.WRITE, { request: { statistics: [statisticsOf('k=a')] } }],
  ...rows('get_table_column_statistics get_partition_column_statistics', may.READ, {
    ...inSales('{analyzed}'),
    name: 'k=a',
    column: 'id',
  }),
  ...rows('delete_table_column_statistics delete_partition_column_statistics', may.WRITE, {
    ...inSales('{analyzed}'),
    name: 'k=a',
    column: 'id',
  }),

  ...rows('set_ugi shutdown flushCache getVersion get_current_notificationEventId', may.SIGNED_IN),
  ['get_config_value', may.SIGNED_IN, { name: 'any', fallback: 'given' }],
  ...rows('get_functions get_all_functions get_role_names list_roles list_privileges get_privilege_set', may.SIGNED_IN),
  ...rows('get_principals_in_role get_role_grants_for_principal get_primary_keys get_foreign_keys', may.SIGNED_IN),
  ...rows('get_unique_constraints get_not_null_constraints get_default_constraints', may.SIGNED_IN),
  ...rows('get_check_constraints get_all_table_constraints', may.SIGNED_IN),
  ...rows('get_function drop_function', may.SIGNED_IN, { dbName: 'sales', name: 'f' }, { fails: 'does not exist' }),
  ...rows('create_function alter_function create_role drop_role grant_revoke_role', may.SIGNED_IN, {}, notSupported),
  ...rows('grant_revoke_privileges open_txns get_open_txns allocate_table_write_ids', may.SIGNED_IN, {}, notSupported),
  ...rows('truncate_table truncate_table_req', may.SIGNED_IN, {}, { fails: 'does not empty' }),
];
