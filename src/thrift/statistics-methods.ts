// The calls about column statistics. A table's or partition's own counts, such as `numRows`, are among its parameters.
import { method, methods } from './method.js';
import { request, TABLE } from './partition-methods.js';
import { strings } from './structs.js';
import { binary, bool, double, i16, i64, list, record, string, struct, type Type, type ValueOf } from './types.js';

/** Of a type whose values have an order. */
function ranged<T>(value: Type<T>) {
  return struct({
    lowValue: [1, value, '?'],
    highValue: [2, value, '?'],
    numNulls: [3, i64],
    numDVs: [4, i64],
    bitVectors: [5, binary, '?'],
  });
}

const LENGTHS = { maxColLen: [1, i64], avgColLen: [2, double], numNulls: [3, i64] } as const;

/** A union: one field is set. */
const statisticsData = struct({
  booleanStats: [
    1,
    struct({ numTrues: [1, i64], numFalses: [2, i64], numNulls: [3, i64], bitVectors: [4, binary, '?'] }),
    '?',
  ],
  longStats: [2, ranged(i64), '?'],
  doubleStats: [3, ranged(double), '?'],
  stringStats: [4, struct({ ...LENGTHS, numDVs: [4, i64], bitVectors: [5, binary, '?'] }), '?'],
  binaryStats: [5, struct({ ...LENGTHS, bitVectors: [4, binary, '?'] }), '?'],
  decimalStats: [6, ranged(struct({ unscaled: [1, binary], scale: [3, i16] })), '?'],
  dateStats: [7, ranged(struct({ daysSinceEpoch: [1, i64] })), '?'],
  timestampStats: [8, ranged(struct({ secondsSinceEpoch: [1, i64] })), '?'],
});

export const oneColumn = struct({ colName: [1, string], colType: [2, string], statsData: [3, statisticsData] });
export type HiveColumnStatistics = ValueOf<typeof oneColumn>;
const columns = list(oneColumn);

const described = struct({
  statsDesc: [
    1,
    struct({
      isTblLevel: [1, bool],
      dbName: [2, string],
      tableName: [3, string],
      partName: [4, string, '?'],
      lastAnalyzed: [5, i64, '?'],
    }),
  ],
  statsObj: [2, columns],
});
export type HiveStatistics = ValueOf<typeof described>;

const UPDATE = ['NoSuchObject', 'InvalidObject', 'Meta', 'InvalidInput'] as const;
const GET = ['NoSuchObject', 'Meta', 'InvalidInput', 'InvalidObject'] as const;
const DELETE = ['NoSuchObject', 'Meta', 'InvalidObject', 'InvalidInput'] as const;
const SET_REQUEST = request({ statistics: [1, list(described)], needMerge: [2, bool, '?'] });
const PARTITIONS_REQUEST = request({ ...TABLE, columns: [3, strings], names: [4, strings] });
const update = method({ statistics: [1, described] }, bool, ...UPDATE);
const updateByRequest = method(SET_REQUEST, struct({ result: [1, bool] }), ...UPDATE);

export const statisticsMethods = methods({
  update_table_column_statistics: update,
  update_partition_column_statistics: update,
  update_table_column_statistics_req: updateByRequest,
  update_partition_column_statistics_req: updateByRequest,
  set_aggr_stats_for: method(SET_REQUEST, bool, ...UPDATE),

  get_table_column_statistics: method({ ...TABLE, column: [3, string] }, described, ...GET),
  get_partition_column_statistics: method({ ...TABLE, name: [3, string], column: [4, string] }, described, ...GET),
  get_table_statistics_req: method(
    request({ ...TABLE, columns: [3, strings] }),
    struct({ tableStats: [1, columns] }),
    'NoSuchObject',
    'Meta',
  ),
  get_partitions_statistics_req: method(
    PARTITIONS_REQUEST,
    struct({ partStats: [1, record(columns)] }),
    'NoSuchObject',
    'Meta',
  ),
  get_aggr_stats_for: method(
    PARTITIONS_REQUEST,
    struct({ colStats: [1, columns], partsFound: [2, i64] }),
    'NoSuchObject',
    'Meta',
  ),

  delete_table_column_statistics: method({ ...TABLE, column: [3, string, '?'] }, bool, ...DELETE),
  delete_partition_column_statistics: method(
    { ...TABLE, name: [3, string], column: [4, string, '?'] },
    bool,
    ...DELETE,
  ),
});
