// The Metastore's objects, with the fields that Hive 2.3, 3 and 4 agree on.
import { bool, i32, list, pairs, record, string, struct, type ValueOf } from './types.js';

export const strings = list(string);
export const parameters = record(string);

export const environmentContext = struct({ properties: [1, parameters, '?'] });

export const fieldSchema = struct({ name: [1, string], type: [2, string], comment: [3, string, '?'] });
export type HiveColumn = ValueOf<typeof fieldSchema>;

const serdeInfo = struct({
  name: [1, string, '?'],
  serializationLib: [2, string, '?'],
  parameters: [3, parameters, '?'],
  description: [4, string, '?'],
  serializerClass: [5, string, '?'],
  deserializerClass: [6, string, '?'],
  serdeType: [7, i32, '?'],
});

const skewedInfo = struct({
  skewedColNames: [1, strings, '?'],
  skewedColValues: [2, list(strings), '?'],
  skewedColValueLocationMaps: [3, pairs(strings, string), '?'],
});

export const storageDescriptor = struct({
  cols: [1, list(fieldSchema), '?'],
  location: [2, string, '?'],
  inputFormat: [3, string, '?'],
  outputFormat: [4, string, '?'],
  compressed: [5, bool, '?'],
  numBuckets: [6, i32, '?'],
  serdeInfo: [7, serdeInfo, '?'],
  bucketCols: [8, strings, '?'],
  sortCols: [9, list(struct({ col: [1, string, '?'], order: [2, i32, '?'] })), '?'],
  parameters: [10, parameters, '?'],
  skewedInfo: [11, skewedInfo, '?'],
  storedAsSubDirectories: [12, bool, '?'],
});
export type HiveStorage = ValueOf<typeof storageDescriptor>;

export const database = struct({
  name: [1, string],
  description: [2, string, '?'],
  locationUri: [3, string, '?'],
  parameters: [4, parameters, '?'],
  ownerName: [6, string, '?'],
  ownerType: [7, i32, '?'],
  catalogName: [8, string, '?'],
  createTime: [9, i32, '?'],
});
export type HiveDatabase = ValueOf<typeof database>;

export const table = struct({
  tableName: [1, string],
  dbName: [2, string],
  owner: [3, string, '?'],
  createTime: [4, i32, '?'],
  lastAccessTime: [5, i32, '?'],
  retention: [6, i32, '?'],
  sd: [7, storageDescriptor, '?'],
  partitionKeys: [8, list(fieldSchema), '?'],
  parameters: [9, parameters, '?'],
  viewOriginalText: [10, string, '?'],
  viewExpandedText: [11, string, '?'],
  tableType: [12, string, '?'],
  rewriteEnabled: [15, bool, '?'],
  catName: [17, string, '?'],
  ownerType: [18, i32, '?'],
});
export type HiveTable = ValueOf<typeof table>;

export const partition = struct({
  values: [1, strings],
  dbName: [2, string, '?'],
  tableName: [3, string, '?'],
  createTime: [4, i32, '?'],
  lastAccessTime: [5, i32, '?'],
  sd: [6, storageDescriptor, '?'],
  parameters: [7, parameters, '?'],
  catName: [9, string, '?'],
});
export type HivePartition = ValueOf<typeof partition>;

export const tableMeta = struct({
  dbName: [1, string],
  tableName: [2, string],
  tableType: [3, string],
  comments: [4, string, '?'],
  catName: [5, string, '?'],
});
