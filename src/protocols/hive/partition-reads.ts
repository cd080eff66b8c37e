import { splitSegment } from '../../formats/hive/names.js';
import type { PartitionTranslator } from '../../hive/partition-translator.js';
import type { Caller } from '../../model/caller.js';
import { invalid, notFound, unsupported } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { ScanOptions } from '../../partitions/types.js';
import { ListEncoder } from '../../thrift/encode.js';
import { partitionMethods as methods } from '../../thrift/partition-methods.js';
import type { HivePartition } from '../../thrift/structs.js';
import { type Encoded, string } from '../../thrift/types.js';
import type { HiveContext } from './context.js';
import { describeOne, encodePartitions, type TableCall, translatorFor } from './partition-replies.js';

interface ListCall extends TableCall {
  readonly values?: readonly string[];
  readonly filter?: string;
  /** Negative for all. */
  readonly max?: number;
}

/** Names a partition by its values or by its name. */
export interface PartitionCall extends TableCall {
  readonly values?: readonly string[];
  readonly name?: string;
}

type Partitions = Encoded<readonly HivePartition[]>;

function scanOptions(translator: PartitionTranslator, { values = [], filter, max = -1 }: ListCall): ScanOptions {
  return { spec: translator.partialSpec(values), hiveFilter: filter, limit: max < 0 ? undefined : max };
}

function pairsOfName(name: string): [string, string][] {
  return (name ? name.split('/') : []).map((segment) => {
    const pair = splitSegment(segment);
    if (!pair) throw invalid(`'${name}' is not a partition name, which looks like key=value/key=value`);
    return [pair.key, pair.value];
  });
}

export function handlePartitionReads(context: HiveContext): void {
  const { service, partitions } = context;

  async function get(caller: Caller, call: PartitionCall): Promise<HivePartition> {
    const translator = await translatorFor(context, caller, call, 'read');
    const { table, keys } = translator;
    const { name, values = [] } = call;
    const spec = () => (name === undefined ? translator.spec(values) : translator.storedName(name));
    const [found] = keys.length === 0 ? [] : await partitions.get(caller, table.name, [spec()]);
    if (!found) throw notFound('partition', `${name ?? JSON.stringify(values)} of ${formatName(table.name)}`);
    return describeOne(translator, found);
  }

  /** Leaves out those that are missing. */
  async function getByNames(caller: Caller, call: TableCall & { names?: readonly string[] }): Promise<Partitions> {
    const translator = await translatorFor(context, caller, call, 'read');
    const specs = [...new Set(call.names)].map((name) => translator.storedName(name));
    const found = translator.keys.length === 0 ? [] : await partitions.get(caller, translator.table.name, specs);
    return encodePartitions(translator, [found], caller.signal);
  }

  async function list(caller: Caller, call: ListCall): Promise<Partitions> {
    const translator = await translatorFor(context, caller, call, 'read');
    const options = scanOptions(translator, call);
    const batches = translator.keys.length === 0 ? [] : partitions.scan(caller, translator.table.name, options);
    return encodePartitions(translator, batches, caller.signal);
  }

  async function* names(caller: Caller, call: ListCall): AsyncGenerator<string[]> {
    const translator = await translatorFor(context, caller, call, 'read');
    const options = scanOptions(translator, call);
    if (translator.keys.length === 0) return;
    for await (const some of partitions.scanNames(caller, translator.table.name, options)) {
      yield some.map((name) => translator.name(name));
    }
  }

  async function listNames(caller: Caller, call: ListCall): Promise<Encoded<readonly string[]>> {
    const encoder = new ListEncoder(string);
    for await (const some of names(caller, call)) for (const name of some) encoder.push(name);
    return encoder.finish();
  }

  service.handle(methods.get_partition, get);
  service.handle(methods.get_partition_with_auth, get);
  service.handle(methods.get_partition_by_name, get);
  service.handle(methods.get_partition_req, async (caller, { request }) => ({ partition: await get(caller, request) }));
  service.handle(methods.get_partitions_by_names, getByNames);
  service.handle(methods.get_partitions_by_names_req, async (caller, { request }) => ({
    partitions: await getByNames(caller, request),
  }));

  service.handle(methods.get_partitions, list);
  service.handle(methods.get_partitions_with_auth, list);
  service.handle(methods.get_partitions_ps, list);
  service.handle(methods.get_partitions_ps_with_auth, list);
  service.handle(methods.get_partitions_by_filter, list);
  service.handle(methods.get_partitions_by_filter_req, (caller, { request }) => list(caller, request));
  for (const method of [methods.get_partitions_req, methods.get_partitions_ps_with_auth_req]) {
    service.handle(method, async (caller, { request }) => ({ partitions: await list(caller, request) }));
  }
  service.handle(methods.get_num_partitions_by_filter, async (caller, call) => {
    let count = 0;
    for await (const some of names(caller, call)) count += some.length;
    return count;
  });
  // The expression is a serialized Java object. Told that some partitions may not match, Hive checks each itself.
  service.handle(methods.get_partitions_by_expr, async (caller, { request: { dbName, tableName } }) => ({
    partitions: await list(caller, { dbName, tableName }),
    hasUnknownPartitions: true,
  }));

  service.handle(methods.get_partition_names, listNames);
  service.handle(methods.get_partition_names_ps, listNames);
  service.handle(methods.fetch_partition_names_req, (caller, { request }) => listNames(caller, request));
  service.handle(methods.get_partition_names_ps_req, async (caller, { request }) => ({
    names: await listNames(caller, request),
  }));
  service.handle(methods.get_partition_names_req, (caller, { request }) => {
    // One byte stands for no expression.
    if (request.expression.length <= 1 && !request.order) return listNames(caller, request);
    throw unsupported("Hive's SHOW PARTITIONS with WHERE or ORDER BY is not supported. Use: lakewarden partition list");
  });

  service.handle(methods.partition_name_to_vals, async (_, { name }) => pairsOfName(name).map(([, value]) => value));
  service.handle(methods.partition_name_to_spec, async (_, { name }) => Object.fromEntries(pairsOfName(name)));
  // Any character can be escaped, and there is no setting that forbids some.
  service.handle(methods.partition_name_has_valid_characters, async () => true);
}
