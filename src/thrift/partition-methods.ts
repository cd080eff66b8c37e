// The calls about partitions. Arguments have the same names in every variant, so that one handler can serve them all.
import { method, methods } from './method.js';
import { fieldSchema, parameters, partition, strings } from './structs.js';
import { binary, bool, type Fields, i16, i32, list, type StructOf, string, struct, type Type } from './types.js';

const nothing = struct({});
const partitions = list(partition);
const wrappedPartitions = struct({ partitions: [1, partitions] });

/** The one argument of a `_req` method. */
export function request<const F extends Fields>(fields: F): { readonly request: readonly [1, Type<StructOf<F>>] } {
  return { request: [1, struct(fields)] };
}

export const TABLE = { dbName: [1, string], tableName: [2, string] } as const;
/** In the requests of Hive 4 whose first field is Hive's catalog. */
const CATALOG_TABLE = { dbName: [2, string], tableName: [3, string] } as const;
const BY_VALUES = { ...TABLE, values: [3, strings] } as const;
const BY_NAME = { ...TABLE, name: [3, string] } as const;
const ALL = { ...TABLE, max: [3, i16, '?'] } as const;
const BY_SOME_VALUES = { ...BY_VALUES, max: [4, i16, '?'] } as const;
const ALL_REQUEST = request({ ...CATALOG_TABLE, max: [4, i16, '?'] });
const BY_SOME_VALUES_REQUEST = request({ ...CATALOG_TABLE, values: [4, strings, '?'], max: [5, i16, '?'] });
const BY_EXPRESSION = request({ ...TABLE, expression: [3, binary], max: [5, i16, '?'], order: [7, string, '?'] });

const READ = ['Meta', 'NoSuchObject'] as const;
const LIST = ['NoSuchObject', 'Meta'] as const;
const ADD = ['InvalidObject', 'AlreadyExists', 'Meta'] as const;
const ALTER = ['InvalidOperation', 'Meta'] as const;
const DROP = LIST;

const addOne = method({ partition: [1, partition] }, partition, ...ADD);
const appendByValues = method(BY_VALUES, partition, ...ADD);
const appendByName = method(BY_NAME, partition, ...ADD);
const alterOne = method({ ...TABLE, partition: [3, partition] }, undefined, ...ALTER);
const alterMany = method({ ...TABLE, partitions: [3, partitions] }, undefined, ...ALTER);
const dropByValues = method({ ...BY_VALUES, deleteData: [4, bool, '?'] }, bool, ...DROP);
const dropByName = method({ ...BY_NAME, deleteData: [4, bool, '?'] }, bool, ...DROP);
const exchange = method({}, nothing, 'Meta', 'NoSuchObject', 'InvalidObject', 'InvalidInput');

export const partitionMethods = methods({
  get_partition: method(BY_VALUES, partition, ...READ),
  get_partition_with_auth: method(BY_VALUES, partition, ...READ),
  get_partition_by_name: method(BY_NAME, partition, ...READ),
  get_partition_req: method(
    request({ ...CATALOG_TABLE, values: [4, strings] }),
    struct({ partition: [1, partition] }),
    ...READ,
  ),
  get_partitions_by_names: method({ ...TABLE, names: [3, strings] }, partitions, ...READ),
  get_partitions_by_names_req: method(request({ ...TABLE, names: [3, strings, '?'] }), wrappedPartitions, ...READ),

  get_partitions: method(ALL, partitions, ...LIST),
  get_partitions_with_auth: method(ALL, partitions, ...LIST),
  get_partitions_req: method(ALL_REQUEST, wrappedPartitions, ...LIST),
  get_partitions_ps: method(BY_SOME_VALUES, partitions, ...READ),
  get_partitions_ps_with_auth: method(BY_SOME_VALUES, partitions, ...LIST),
  get_partitions_ps_with_auth_req: method(BY_SOME_VALUES_REQUEST, wrappedPartitions, ...READ),
  get_partitions_by_filter: method({ ...TABLE, filter: [3, string, '?'], max: [4, i16, '?'] }, partitions, ...READ),
  get_partitions_by_filter_req: method(
    request({ ...CATALOG_TABLE, filter: [4, string, '?'], max: [5, i16, '?'] }),
    partitions,
    ...READ,
  ),
  get_num_partitions_by_filter: method({ ...TABLE, filter: [3, string, '?'] }, i32, ...READ),
  get_partitions_by_expr: method(
    BY_EXPRESSION,
    struct({ partitions: [1, partitions], hasUnknownPartitions: [2, bool] }),
    ...READ,
  ),

  get_partition_names: method(ALL, strings, ...LIST),
  fetch_partition_names_req: method(ALL_REQUEST, strings, ...LIST),
  get_partition_names_ps: method(BY_SOME_VALUES, strings, ...READ),
  get_partition_names_ps_req: method(BY_SOME_VALUES_REQUEST, struct({ names: [1, strings] }), ...READ),
  get_partition_names_req: method(BY_EXPRESSION, strings, ...READ),
  partition_name_to_vals: method({ name: [1, string] }, strings, 'Meta'),
  partition_name_to_spec: method({ name: [1, string] }, parameters, 'Meta'),
  partition_name_has_valid_characters: method({ values: [1, strings] }, bool, 'Meta'),

  add_partition: addOne,
  add_partition_with_environment_context: addOne,
  add_partitions: method({ partitions: [1, partitions] }, i32, ...ADD),
  add_partitions_req: method(
    request({ ...TABLE, partitions: [3, partitions], ifNotExists: [4, bool], needResult: [5, bool, '?'] }),
    struct({ partitions: [1, partitions, '?'], columns: [3, list(fieldSchema), '?'] }),
    ...ADD,
  ),
  append_partition: appendByValues,
  append_partition_with_environment_context: appendByValues,
  append_partition_by_name: appendByName,
  append_partition_by_name_with_environment_context: appendByName,
  append_partition_req: method(
    request({ ...CATALOG_TABLE, name: [4, string, '?'], values: [5, strings, '?'] }),
    partition,
    ...ADD,
  ),

  alter_partition: alterOne,
  alter_partition_with_environment_context: alterOne,
  alter_partitions: alterMany,
  alter_partitions_with_environment_context: alterMany,
  alter_partitions_req: method(request({ ...CATALOG_TABLE, partitions: [4, partitions] }), nothing, ...ALTER),
  rename_partition: method({ ...BY_VALUES, partition: [4, partition] }, undefined, ...ALTER),
  rename_partition_req: method(
    request({ ...CATALOG_TABLE, values: [4, strings], partition: [5, partition] }),
    nothing,
    ...ALTER,
  ),
  exchange_partition: exchange,
  exchange_partitions: exchange,

  drop_partition: dropByValues,
  drop_partition_with_environment_context: dropByValues,
  drop_partition_by_name: dropByName,
  drop_partition_by_name_with_environment_context: dropByName,
  drop_partition_req: method(
    request({ ...CATALOG_TABLE, name: [4, string, '?'], values: [5, strings, '?'], deleteData: [6, bool, '?'] }),
    bool,
    ...DROP,
  ),
  drop_partitions_req: method(
    request({
      ...TABLE,
      parts: [3, struct({ names: [1, strings, '?'], expressions: [2, list(struct({ bytes: [1, binary] })), '?'] })],
      deleteData: [4, bool, '?'],
      ifExists: [5, bool, '?'],
      needResult: [8, bool, '?'],
    }),
    struct({ partitions: [1, partitions, '?'] }),
    ...DROP,
  ),
});
