// The Java classes by which Hive clients know a table's files, and how they spell its location.
import { isOnDisk, withoutFileScheme } from '../../model/location.js';
import type { Properties } from '../../model/properties.js';
import type { HiveStorage } from '../../thrift/structs.js';

export interface StorageClasses {
  readonly serde: string;
  readonly inputFormat: string;
  readonly outputFormat: string;
}

const HIVE = 'org.apache.hadoop.hive';
const SIMPLE_SERDE = `${HIVE}.serde2.lazy.LazySimpleSerDe`;
const LINES = {
  inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
  outputFormat: `${HIVE}.ql.io.HiveIgnoreKeyTextOutputFormat`,
};
const PARQUET = {
  serde: `${HIVE}.ql.io.parquet.serde.ParquetHiveSerDe`,
  inputFormat: `${HIVE}.ql.io.parquet.MapredParquetInputFormat`,
  outputFormat: `${HIVE}.ql.io.parquet.MapredParquetOutputFormat`,
};

export const CLASSES = {
  parquet: PARQUET,
  orc: {
    serde: `${HIVE}.ql.io.orc.OrcSerde`,
    inputFormat: `${HIVE}.ql.io.orc.OrcInputFormat`,
    outputFormat: `${HIVE}.ql.io.orc.OrcOutputFormat`,
  },
  csv: { serde: `${HIVE}.serde2.OpenCSVSerde`, ...LINES },
  json: { serde: 'org.apache.hive.hcatalog.data.JsonSerDe', ...LINES },
  text: { serde: SIMPLE_SERDE, ...LINES },
  hudi: { ...PARQUET, inputFormat: 'org.apache.hudi.hadoop.HoodieParquetInputFormat' },
  /** Abstract classes, so that an engine without Iceberg fails. */
  iceberg: {
    serde: SIMPLE_SERDE,
    inputFormat: 'org.apache.hadoop.mapred.FileInputFormat',
    outputFormat: 'org.apache.hadoop.mapred.FileOutputFormat',
  },
  /** What Spark stores for a table that only it can read. Any other engine fails on the first file. */
  sparkOnly: {
    serde: SIMPLE_SERDE,
    inputFormat: 'org.apache.hadoop.mapred.SequenceFileInputFormat',
    outputFormat: `${HIVE}.ql.io.HiveSequenceFileOutputFormat`,
  },
} satisfies Record<string, StorageClasses>;

/** Hive's Java client takes the lists and maps of a descriptor for granted. */
export const EMPTY_STORAGE: HiveStorage = {
  cols: [],
  compressed: false,
  numBuckets: -1,
  serdeInfo: { parameters: {} },
  bucketCols: [],
  sortCols: [],
  parameters: {},
  skewedInfo: { skewedColNames: [], skewedColValues: [], skewedColValueLocationMaps: [] },
  storedAsSubDirectories: false,
};

export function storageOf({ serde, ...formats }: StorageClasses, parameters: Properties = {}): HiveStorage {
  return { ...EMPTY_STORAGE, ...formats, serdeInfo: { serializationLib: serde, parameters } };
}

/** A location as Hadoop writes it. A path without a scheme would mean the client's default file system. */
export function toHiveLocation(location: string): string {
  const plain = withoutFileScheme(location);
  return (isOnDisk(plain) ? `file:${plain}` : plain).replace(/(?<=[^:/])\/+$/, '');
}

/** Hadoop does not escape a `file:` location, so it stands for the plain path. */
export function fromHiveLocation(location: string): string {
  return withoutFileScheme(location);
}
