import { isDeepStrictEqual } from 'node:util';
import { DDL_TIME, formatOfStorage } from '../formats/hive/from-hive.js';
import { definitionOf } from '../formats/hive/hive-format.js';
import { formatPartitionName, HIVE_NULL_NAME, type PartitionValue } from '../formats/hive/names.js';
import { type PartitionScheme, schemeOf } from '../formats/hive/scheme.js';
import { fromHiveLocation, toHiveLocation } from '../formats/hive/storage.js';
import { isEpochDay } from '../formats/hive/values.js';
import type { Table } from '../model/entity.js';
import { invalid } from '../model/errors.js';
import { withSlash } from '../model/location.js';
import { formatName } from '../model/names.js';
import { nonBlank, type Properties, without } from '../model/properties.js';
import { requireComplete, valuesOfSpec } from '../partitions/spec.js';
import type { Partition, PartitionDraft, PartitionSpec, PartitionStatistics } from '../partitions/types.js';
import { DAY } from '../support/duration.js';
import type { HiveColumn, HivePartition, HiveStorage, HiveTable } from '../thrift/structs.js';

/** What a partition has of its own, as its `data`. Without `sd`, or without columns in it, it follows its table. */
interface HiveData {
  readonly sd?: HiveStorage;
  readonly lastAccessTime?: number;
}

function sameColumns(a: readonly HiveColumn[], b: readonly HiveColumn[]): boolean {
  return a.length === b.length && a.every(({ name, type }, i) => name === b[i]?.name && type === b[i]?.type);
}

function serdeOptions({ serdeInfo }: HiveStorage): Properties {
  return without(serdeInfo?.parameters ?? {}, 'path', 'serialization.format');
}

/** Writers report these among the parameters, with -1 for unknown. */
function statisticsOf({ numFiles, totalSize, numRows }: Properties): PartitionStatistics {
  const count = (text = ''): number | null => (/^\d{1,15}$/.test(text) ? Number(text) : null);
  return { files: count(numFiles), bytes: count(totalSize), rows: count(numRows), lastFileAt: null };
}

/** Translates the partitions of one table between the catalog's terms and Hive's, for the length of one request. */
export class PartitionTranslator {
  readonly table: Table;
  /** The table as Hive clients see it. */
  readonly shown: HiveTable;
  /** None for an Iceberg or Delta table, whose partitions are no business of a Metastore. */
  readonly keys: readonly string[];
  readonly #scheme: PartitionScheme | undefined;
  readonly #sd: HiveStorage;
  /** The table's location as Hadoop writes it, and a slash. */
  readonly #root: string;
  /** The partitions of a request mostly have equal descriptors. */
  #lastSent: { readonly text: string; readonly own: Pick<PartitionDraft, 'format' | 'data'> } | undefined;

  constructor(table: Table, shown: HiveTable) {
    this.table = table;
    this.shown = shown;
    this.keys = shown.partitionKeys?.map(({ name }) => name) ?? [];
    this.#scheme = this.keys.length > 0 ? schemeOf(table.layout, table.properties) : undefined;
    const { location, cols, ...sd } = shown.sd ?? {};
    this.#sd = sd;
    this.#root = withSlash(toHiveLocation(table.location));
  }

  /** Takes a value for every key. */
  spec(values: readonly string[]): PartitionSpec {
    if (values.length !== this.keys.length || values.length === 0) throw this.#wrongCount(values);
    return Object.fromEntries(this.keys.map((key, i) => [key, this.#storedValue(i, values[i] ?? '')]));
  }

  /** A name that the catalog knows the partition by. It reads Hive's letter case and escapes by itself. */
  storedName(name: string): string {
    if (!this.#scheme?.epochDays) return name;
    const spec = this.spec(this.valuesOfName(name));
    return formatPartitionName(Object.keys(spec), Object.values(spec));
  }

  /** The values in a partition's name, in the order of the keys. */
  valuesOfName(name: string): string[] {
    if (!this.#scheme) throw this.#wrongCount([]);
    return requireComplete(this.#scheme, valuesOfSpec(this.#scheme, name)).map((value) => value ?? HIVE_NULL_NAME);
  }

  /** Takes values for the first keys, of which an empty one matches anything. */
  partialSpec(values: readonly string[]): PartitionSpec {
    if (values.length > this.keys.length) throw this.#wrongCount(values);
    return Object.fromEntries(
      values.flatMap((value, i) => (value ? [[this.keys[i], this.#storedValue(i, value)]] : [])),
    );
  }

  /** Hive has its keys in lower case, and does not escape `}`. */
  name(name: string): string {
    const respell = (segment: string, i: number): string => {
      const cut = segment.indexOf('=') + 1;
      const key = segment.slice(0, cut).replace(/%..|[^%]+/g, (part) => (part[0] === '%' ? part : part.toLowerCase()));
      return key + this.#shownValue(i, segment.slice(cut));
    };
    if (!this.#scheme?.epochDays && !/\p{Lu}/u.test(name)) return name;
    return name.split('/').map(respell).join('/').replaceAll('%7D', '}');
  }

  /** Hive takes an empty value for null. */
  draft({ values, sd = {}, parameters = {}, lastAccessTime }: HivePartition): PartitionDraft {
    const location = nonBlank(sd.location);
    const text = JSON.stringify([{ ...sd, location: undefined }, lastAccessTime]);
    if (this.#lastSent?.text !== text) this.#lastSent = { text, own: this.#ownParts(sd, lastAccessTime) };
    return {
      spec: this.spec(values.map((value) => value || HIVE_NULL_NAME)),
      location: location && fromHiveLocation(location),
      properties: parameters,
      statistics: statisticsOf(parameters),
      ...this.#lastSent.own,
    };
  }

  /** The part of `describe` that partitions with equal `data` share. */
  shared(data: string | undefined): { sd: HiveStorage; lastAccessTime: number } {
    const { sd, lastAccessTime = 0 }: HiveData = data === undefined ? {} : JSON.parse(data);
    return { sd: { ...this.#sd, cols: this.shown.sd?.cols, ...sd }, lastAccessTime };
  }

  /** `shared` is what that method gives for the partition's `data`, in any form that the codec writes. */
  describe<Storage extends object>(partition: Partition, shared: { sd: Storage; lastAccessTime: number }) {
    const { directory } = partition;
    const createTime = Math.floor(partition.createdAt / 1000);
    return {
      values: partition.values.map((value, i) => this.#shownValue(i, value)),
      dbName: this.shown.dbName,
      tableName: this.shown.tableName,
      createTime,
      lastAccessTime: shared.lastAccessTime,
      sd: {
        // With the spread first, V8 gives each copy a hidden class of its own, which makes encoding a long list slow.
        location: directory === undefined ? toHiveLocation(partition.location) : this.#root + directory,
        ...shared.sd,
      },
      parameters: { [DDL_TIME]: String(createTime), ...partition.properties },
    };
  }

  #ownParts(
    { location, cols = [], ...sent }: HiveStorage,
    lastAccessTime?: number,
  ): Pick<PartitionDraft, 'format' | 'data'> {
    const table = this.#sd;
    const sd = { ...table, ...sent };
    const ownColumns = cols.length > 0 && !sameColumns(cols, this.shown.sd?.cols ?? []);
    const describesItself = this.table.format === 'parquet' || this.table.format === 'orc';
    const readsAlike =
      sd.inputFormat === table.inputFormat &&
      sd.serdeInfo?.serializationLib === table.serdeInfo?.serializationLib &&
      (describesItself || isDeepStrictEqual(serdeOptions(sd), serdeOptions(table)));
    // A client may give its table another serde, which must not reach the files that are written already.
    const mayChange = !describesItself && definitionOf(this.table) !== undefined;
    const follows = !mayChange && !ownColumns && JSON.stringify(sd) === JSON.stringify(table);
    const data: HiveData = {
      sd: follows ? undefined : { ...sd, cols: ownColumns ? cols : undefined },
      lastAccessTime: lastAccessTime || undefined,
    };
    return {
      format: readsAlike ? undefined : formatOfStorage(sd),
      data: data.sd || data.lastAccessTime ? JSON.stringify(data) : undefined,
    };
  }

  /** Paimon may write a date as days since 1970, which engines would take for a year. */
  #countsDays(key: number): boolean {
    return this.#scheme?.epochDays === true && this.#scheme.keys[key]?.kind === 'date';
  }

  #shownValue(key: number, value: PartitionValue): string {
    if (value === null) return HIVE_NULL_NAME;
    return this.#countsDays(key) && isEpochDay(value) ? (this.#scheme?.keys[key]?.token(value) ?? value) : value;
  }

  #storedValue(key: number, value: string): string {
    const date = this.#countsDays(key) ? this.#scheme?.keys[key]?.token(value) : undefined;
    return date === undefined ? value : String(Date.parse(date) / DAY);
  }

  #wrongCount(values: readonly string[]): Error {
    const table = formatName(this.table.name);
    if (this.keys.length === 0) return invalid(`Table ${table} is not partitioned`);
    return invalid(`${table} has the partition keys ${this.keys.join(', ')}, but ${values.length} values were given`);
  }
}
