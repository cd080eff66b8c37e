// Column statistics are kept as they came. The server reads only which column they are of.
import type { Action } from '../../access/authorize.js';
import type { PartitionTranslator } from '../../hive/partition-translator.js';
import type { Caller } from '../../model/caller.js';
import { invalid, LakewardenError } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { ColumnEntry } from '../../partitions/column-statistics.js';
import { pacer } from '../../support/pacing.js';
import { encode } from '../../thrift/encode.js';
import { ThriftException } from '../../thrift/method.js';
import {
  type HiveColumnStatistics,
  type HiveStatistics,
  statisticsMethods as methods,
  oneColumn,
} from '../../thrift/statistics-methods.js';
import { Encoded } from '../../thrift/types.js';
import type { HiveContext } from './context.js';
import { type TableCall, translatorFor } from './partition-replies.js';

interface Stored {
  /** The column's type at the time. Statistics say nothing about a column that has since got another. */
  readonly type: string;
  readonly analyzedAt: string;
  /** The encoded struct, in base64. */
  readonly bytes: string;
}

interface Found {
  readonly partition?: string;
  readonly lastAnalyzed: bigint;
  readonly statistics: Encoded<HiveColumnStatistics>;
}

/** `name` is a partition's, and absent for the whole table. */
interface ColumnCall extends TableCall {
  readonly name?: string;
  readonly column?: string;
}

function columnTypes({ shown }: PartitionTranslator): Map<string, string> {
  return new Map(shown.sd?.cols?.map(({ name, type }) => [name, type]));
}

function noStatistics({ table }: PartitionTranslator, { name, column }: ColumnCall): LakewardenError {
  const of = [column && `the column ${column}`, name && `the partition ${name}`, formatName(table.name)];
  return new LakewardenError('not-found', `There are no statistics for ${of.filter(Boolean).join(' of ')}`);
}

export function handleStatistics(context: HiveContext): void {
  const { service, columnStatistics } = context;
  const open = (caller: Caller, call: TableCall, action: Action) => translatorFor(context, caller, call, action);
  const storedName = (translator: PartitionTranslator, name: string | undefined): string | undefined =>
    name === undefined ? undefined : translator.storedName(name);

  async function read(
    caller: Caller,
    translator: PartitionTranslator,
    names: readonly (string | undefined)[],
    columns: readonly string[],
  ): Promise<Found[]> {
    const [types, pause] = [columnTypes(translator), pacer(caller.signal)];
    const asked = new Map(names.map((name) => [storedName(translator, name), name]));
    const wanted = [...new Set(columns.map((column) => column.toLowerCase()))];
    const found: Found[] = [];
    for (const entry of await columnStatistics.get(caller, translator.table.name, [...asked.keys()], wanted)) {
      const { type, analyzedAt, bytes }: Stored = JSON.parse(entry.data);
      if (type !== types.get(entry.column)) continue;
      const statistics = new Encoded<HiveColumnStatistics>([Buffer.from(bytes, 'base64')]);
      found.push({ partition: asked.get(entry.partition), lastAnalyzed: BigInt(analyzedAt), statistics });
      if (found.length % 256 === 0) await pause();
    }
    return found;
  }

  async function getOne(caller: Caller, call: ColumnCall & { readonly column: string }) {
    const translator = await open(caller, call, 'read');
    const [found] = await read(caller, translator, [call.name], [call.column]);
    if (!found) throw noStatistics(translator, call);
    const { dbName, tableName } = translator.shown;
    const { lastAnalyzed, statistics } = found;
    const statsDesc = { isTblLevel: call.name === undefined, dbName, tableName, partName: call.name, lastAnalyzed };
    return { statsDesc, statsObj: [statistics] };
  }

  async function update(caller: Caller, all: readonly HiveStatistics[], needMerge = false): Promise<boolean> {
    const first = all[0]?.statsDesc;
    if (!first) return true;
    const translator = await open(caller, first, 'write');
    const [{ name }, types, pause] = [translator.table, columnTypes(translator), pacer(caller.signal)];
    const entries: ColumnEntry[] = [];
    for (const { statsDesc, statsObj } of all) {
      const { dbName, tableName, isTblLevel, partName, lastAnalyzed } = statsDesc;
      if (dbName !== first.dbName || tableName !== first.tableName)
        throw invalid('The statistics must be of one table');
      if (!isTblLevel && partName === undefined) throw invalid('The statistics of a partition must name it');
      const partition = storedName(translator, isTblLevel ? undefined : partName);
      for (const statistics of statsObj) {
        const column = statistics.colName.toLowerCase();
        const type = types.get(column);
        if (!type) throw new ThriftException('Meta', `${formatName(name)} has no column ${statistics.colName}`);
        // A client could not read the empty union back.
        if (Object.keys(statistics.statsData).length !== 1)
          throw invalid(`The statistics of ${column} are of no known kind`);
        const bytes = Buffer.concat(encode(oneColumn, statistics).chunks).toString('base64');
        const stored: Stored = { type, analyzedAt: String(lastAnalyzed ?? Math.floor(Date.now() / 1000)), bytes };
        entries.push({ partition, column, data: JSON.stringify(stored) });
      }
      await pause();
    }
    // These describe only the rows just added. Without Hive's sketches they cannot be merged, so both are forgotten.
    if (needMerge)
      for (const { partition, column } of entries) await columnStatistics.remove(caller, name, partition, column);
    else await columnStatistics.put(caller, name, entries);
    return true;
  }

  async function remove(caller: Caller, call: ColumnCall): Promise<boolean> {
    const translator = await open(caller, call, 'write');
    const partition = storedName(translator, call.name);
    if (await columnStatistics.remove(caller, translator.table.name, partition, call.column?.toLowerCase()))
      return true;
    if (call.column === undefined) return true;
    throw noStatistics(translator, call);
  }

  for (const method of [methods.update_table_column_statistics, methods.update_partition_column_statistics]) {
    service.handle(method, (caller, { statistics }) => update(caller, [statistics]));
  }
  for (const method of [methods.update_table_column_statistics_req, methods.update_partition_column_statistics_req]) {
    service.handle(method, async (caller, { request }) => ({
      result: await update(caller, request.statistics, request.needMerge),
    }));
  }
  service.handle(methods.set_aggr_stats_for, (caller, { request }) =>
    update(caller, request.statistics, request.needMerge),
  );
  service.handle(methods.get_table_column_statistics, getOne);
  service.handle(methods.get_partition_column_statistics, getOne);
  service.handle(methods.get_table_statistics_req, async (caller, { request }) => {
    const found = await read(caller, await open(caller, request, 'read'), [undefined], request.columns);
    return { tableStats: found.map(({ statistics }) => statistics) };
  });
  service.handle(methods.get_partitions_statistics_req, async (caller, { request }) => {
    const partStats: Record<string, Encoded<HiveColumnStatistics>[]> = Object.create(null);
    const found = await read(caller, await open(caller, request, 'read'), request.names, request.columns);
    for (const { partition = '', statistics } of found) {
      partStats[partition] ??= [];
      partStats[partition].push(statistics);
    }
    return { partStats };
  });
  // Statistics cannot be added up over partitions, so only a request for a single one gets any. Without them, Hive
  // estimates from the sizes of files.
  service.handle(methods.get_aggr_stats_for, async (caller, { request: { names, columns, ...call } }) => {
    const found = await read(caller, await open(caller, call, 'read'), names.length === 1 ? names : [], columns);
    return { colStats: found.map(({ statistics }) => statistics), partsFound: found.length > 0 ? 1n : 0n };
  });
  service.handle(methods.delete_table_column_statistics, remove);
  service.handle(methods.delete_partition_column_statistics, remove);
}
