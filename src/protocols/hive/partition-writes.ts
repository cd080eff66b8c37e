import { DDL_TIME } from '../../formats/hive/from-hive.js';
import type { PartitionTranslator } from '../../hive/partition-translator.js';
import type { Caller } from '../../model/caller.js';
import { invalid, unsupported } from '../../model/errors.js';
import type { Partition, PartitionDraft } from '../../partitions/types.js';
import { pacer } from '../../support/pacing.js';
import { partitionMethods as methods } from '../../thrift/partition-methods.js';
import type { HivePartition } from '../../thrift/structs.js';
import type { HiveContext } from './context.js';
import { withoutCatalog } from './names.js';
import type { PartitionCall } from './partition-reads.js';
import { asMetaException, describeOne, encodePartitions, type TableCall, translatorFor } from './partition-replies.js';

interface ManyCall extends TableCall {
  readonly partitions: readonly HivePartition[];
  readonly ifNotExists?: boolean;
}

/** The older calls name the table only in the partitions. */
function callOf(partitions: readonly HivePartition[]): ManyCall {
  const { dbName, tableName } = partitions[0] ?? {};
  if (dbName === undefined || tableName === undefined) throw invalid('A partition must name its database and table');
  return { dbName, tableName, partitions };
}

async function draftsOf(translator: PartitionTranslator, sent: readonly HivePartition[], signal: AbortSignal) {
  const { shown } = translator;
  const pause = pacer(signal);
  const drafts: PartitionDraft[] = [];
  for (const partition of sent) {
    const { dbName = shown.dbName, tableName = shown.tableName } = partition;
    if (withoutCatalog(dbName).toLowerCase() !== shown.dbName || tableName.toLowerCase() !== shown.tableName) {
      throw invalid(`A partition of ${dbName}.${tableName} is among those of ${shown.dbName}.${shown.tableName}`);
    }
    if (drafts.push(translator.draft(partition)) % 128 === 0) await pause();
  }
  return drafts;
}

export function handlePartitionWrites(context: HiveContext): void {
  const { service, partitions } = context;

  async function register(
    caller: Caller,
    { table }: PartitionTranslator,
    drafts: PartitionDraft[],
    ifNotExists = false,
  ) {
    const outcome = await partitions.register(caller, table.name, drafts, { ifNotExists, forWriting: true });
    return outcome.filter((partition) => partition !== undefined);
  }

  async function add(caller: Caller, call: ManyCall): Promise<{ translator: PartitionTranslator; added: Partition[] }> {
    const translator = await translatorFor(context, caller, call, 'write');
    const drafts = await draftsOf(translator, call.partitions, caller.signal).catch(asMetaException);
    return { translator, added: await register(caller, translator, drafts, call.ifNotExists) };
  }

  async function addOne(caller: Caller, { partition }: { readonly partition: HivePartition }): Promise<HivePartition> {
    const { translator, added } = await add(caller, callOf([partition]));
    return describeOne(translator, added[0] as Partition);
  }

  async function append(caller: Caller, call: PartitionCall): Promise<HivePartition> {
    const translator = await translatorFor(context, caller, call, 'write');
    const draft = translator.draft({ values: call.name ? translator.valuesOfName(call.name) : (call.values ?? []) });
    const [added] = await register(caller, translator, [draft]);
    return describeOne(translator, added as Partition);
  }

  async function alter(caller: Caller, call: ManyCall): Promise<Record<string, never>> {
    const translator = await translatorFor(context, caller, call, 'write');
    const now = String(Math.floor(Date.now() / 1000));
    const stamped = call.partitions.map(({ parameters, ...partition }) => ({
      ...partition,
      // A client asks for the present time by sending none, or 0.
      parameters: Number(parameters?.[DDL_TIME]) ? parameters : { ...parameters, [DDL_TIME]: now },
    }));
    await partitions.alter(caller, translator.table.name, await draftsOf(translator, stamped, caller.signal));
    return {};
  }

  /** The location that comes with the new name does not count, since nothing is moved there. */
  async function rename(caller: Caller, call: TableCall & { values: readonly string[]; partition: HivePartition }) {
    const translator = await translatorFor(context, caller, call, 'write');
    const { spec } = translator.draft({ values: call.partition.values });
    await partitions.rename(caller, translator.table.name, translator.spec(call.values), spec);
    return {};
  }

  async function drop(caller: Caller, call: PartitionCall & { readonly deleteData?: boolean }): Promise<boolean> {
    const translator = await translatorFor(context, caller, call, 'write');
    const spec = call.name ? translator.storedName(call.name) : translator.spec(call.values ?? []);
    await partitions.drop(caller, translator.table.name, [spec], { deleteFiles: call.deleteData });
    return true;
  }

  service.handle(methods.add_partition, addOne);
  service.handle(methods.add_partition_with_environment_context, addOne);
  service.handle(methods.add_partitions, async (caller, call) =>
    call.partitions.length === 0 ? 0 : (await add(caller, callOf(call.partitions))).added.length,
  );
  service.handle(methods.add_partitions_req, async (caller, { request }) => {
    const { translator, added } = await add(caller, request);
    if (request.needResult === false) return {};
    return {
      partitions: await encodePartitions(translator, [added], caller.signal),
      columns: translator.shown.sd?.cols,
    };
  });
  service.handle(methods.append_partition, append);
  service.handle(methods.append_partition_with_environment_context, append);
  service.handle(methods.append_partition_by_name, append);
  service.handle(methods.append_partition_by_name_with_environment_context, append);
  service.handle(methods.append_partition_req, (caller, { request }) => append(caller, request));

  for (const method of [methods.alter_partition, methods.alter_partition_with_environment_context]) {
    service.handle(method, (caller, { partition, ...call }) => alter(caller, { ...call, partitions: [partition] }));
  }
  service.handle(methods.alter_partitions, alter);
  service.handle(methods.alter_partitions_with_environment_context, alter);
  service.handle(methods.alter_partitions_req, (caller, { request }) => alter(caller, request));
  service.handle(methods.rename_partition, rename);
  service.handle(methods.rename_partition_req, (caller, { request }) => rename(caller, request));
  for (const method of [methods.exchange_partition, methods.exchange_partitions]) {
    service.handle(method, () => {
      throw unsupported('EXCHANGE PARTITION is not supported, since Lakewarden never moves a file');
    });
  }

  service.handle(methods.drop_partition, drop);
  service.handle(methods.drop_partition_with_environment_context, drop);
  service.handle(methods.drop_partition_by_name, drop);
  service.handle(methods.drop_partition_by_name_with_environment_context, drop);
  service.handle(methods.drop_partition_req, (caller, { request }) => drop(caller, request));
  service.handle(methods.drop_partitions_req, async (caller, { request }) => {
    const translator = await translatorFor(context, caller, request, 'write');
    const { parts, deleteData: deleteFiles, ifExists = true, needResult = true } = request;
    if (!parts.names) throw unsupported('Partitions cannot be dropped by a Hive expression. Drop them by name');
    const { name } = translator.table;
    const specs = [...new Set(parts.names)].map((each) => translator.storedName(each));
    const found = needResult ? await partitions.get(caller, name, specs) : undefined;
    const reply = found && (await encodePartitions(translator, [found], caller.signal));
    await partitions.drop(caller, name, specs, { ifExists, deleteFiles });
    return { partitions: reply };
  });
}
