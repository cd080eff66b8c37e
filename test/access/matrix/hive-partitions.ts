import * as may from './callers.js';

// The rows of the Hive port's calls about partitions and statistics. Each table has the partition k=a.
const known = { dbName: 'sales', tableName: 'known_files' };
const fresh = { dbName: 'sales', tableName: '{files}' };
const [existing, added] = [
  { values: ['a'], name: 'k=a' },
  { values: ['b'], name: 'k=b' },
];
const expression = Buffer.of(255);
const statsObj = [{ colName: 'id', colType: 'int', statsData: { longStats: { numNulls: 0n, numDVs: 1n } } }];
const statistics = (partName?: string) => ({ statsDesc: { ...fresh, isTblLevel: !partName, partName }, statsObj });
const noStatistics = { fails: 'no statistics' };

/** `args` has what any of the methods takes. A method whose name ends in `_req` gets it as its request. */
function rows(methods: string, allowed: string[], args = {}, more = {}) {
  return methods
    .split(/\s+/)
    .map((method) => [method, allowed, method.endsWith('_req') ? { request: args } : args, more]);
}

export const hivePartitionRows = [
  ...rows(
    `get_partition get_partition_with_auth get_partition_by_name get_partition_req get_partitions_by_names
    get_partitions_by_names_req get_partitions get_partitions_with_auth get_partitions_req get_partitions_ps
    get_partitions_ps_with_auth get_partitions_ps_with_auth_req get_partitions_by_filter get_partitions_by_filter_req
    get_partition_names fetch_partition_names_req get_partition_names_ps get_partition_names_ps_req
    get_partition_names_req`,
    may.READ,
    { ...known, ...existing, names: ['k=a'], expression },
    { shows: { 'k=a': may.READ } },
  ),
  ['get_num_partitions_by_filter', may.READ, known],
  ['get_partitions_by_expr', may.READ, { request: { ...known, expression } }],
  ...rows('partition_name_to_vals partition_name_to_spec partition_name_has_valid_characters', may.SIGNED_IN, existing),

  ...rows(
    `add_partition add_partition_with_environment_context add_partitions add_partitions_req append_partition
    append_partition_with_environment_context append_partition_by_name append_partition_req
    append_partition_by_name_with_environment_context`,
    may.WRITE,
    { ...fresh, ...added, partition: { ...fresh, ...added }, partitions: [{ ...fresh, ...added }], ifNotExists: false },
  ),
  ...rows(
    `alter_partition alter_partition_with_environment_context alter_partitions alter_partitions_req
    alter_partitions_with_environment_context`,
    may.WRITE,
    { ...fresh, partition: existing, partitions: [existing] },
  ),
  ...rows('rename_partition rename_partition_req', may.WRITE, { ...fresh, ...existing, partition: added }),
  ...rows('exchange_partition exchange_partitions', may.SIGNED_IN, {}, { fails: 'not supported' }),
  ...rows(
    `drop_partition drop_partition_with_environment_context drop_partition_by_name drop_partition_req
    drop_partition_by_name_with_environment_context drop_partitions_req`,
    may.WRITE,
    { ...fresh, ...existing, parts: { names: ['k=a'] } },
  ),

  ['update_table_column_statistics', may.WRITE, { statistics: statistics() }],
  ['update_partition_column_statistics', may.WRITE, { statistics: statistics('k=a') }],
  ...rows('update_table_column_statistics_req', may.WRITE, { statistics: [statistics()] }),
  ...rows('update_partition_column_statistics_req', may.WRITE, { statistics: [statistics('k=a')] }),
  ['set_aggr_stats_for', may.WRITE, { request: { statistics: [statistics('k=a')] } }],
  ...rows(
    'get_table_column_statistics get_partition_column_statistics',
    may.READ,
    { ...known, ...existing, column: 'id' },
    noStatistics,
  ),
  ...rows('get_table_statistics_req get_partitions_statistics_req', may.READ, {
    ...known,
    columns: ['id'],
    names: ['k=a'],
  }),
  ['get_aggr_stats_for', may.READ, { request: { ...known, columns: ['id'], names: ['k=a'] } }],
  ...rows('delete_table_column_statistics delete_partition_column_statistics', may.WRITE, { ...fresh, ...existing }),
];
