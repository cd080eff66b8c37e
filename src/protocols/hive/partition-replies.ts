import type { Action } from '../../access/authorize.js';
import { PartitionTranslator } from '../../hive/partition-translator.js';
import type { Caller } from '../../model/caller.js';
import { hasType, LakewardenError } from '../../model/errors.js';
import type { Partition } from '../../partitions/types.js';
import { pacer } from '../../support/pacing.js';
import { encode, ListEncoder } from '../../thrift/encode.js';
import { ThriftException } from '../../thrift/method.js';
import { type HiveColumn, type HivePartition, partition, storageDescriptor } from '../../thrift/structs.js';
import { Encoded } from '../../thrift/types.js';
import type { HiveContext } from './context.js';
import { describeTable } from './table-reads.js';

export interface TableCall {
  readonly dbName: string;
  readonly tableName: string;
}

/** The protocol has no pages, so a reply is held in memory whole. */
const MAX_REPLY_BYTES = 1024 ** 3;
const REMEMBERED_DESCRIPTORS = 64;
const FIELD_HEADER_BYTES = 3;

export async function translatorFor(
  { names }: HiveContext,
  caller: Caller,
  { dbName, tableName }: TableCall,
  action: Action,
): Promise<PartitionTranslator> {
  const table = await names.table(caller, dbName, tableName, action);
  return new PartitionTranslator(table, describeTable(table));
}

/** Hive reports a bad argument as a MetaException, even from a method that has a closer one. */
export function asMetaException(error: unknown): never {
  throw hasType(error, 'invalid') ? new ThriftException('Meta', error.message) : error;
}

export function describeOne(translator: PartitionTranslator, one: Partition): HivePartition {
  return translator.describe(one, translator.shared(one.data));
}

/**
 * The partitions of a reply repeat one descriptor but for its location, so the rest is encoded once. Its bytes begin
 * with the field `cols`. Less that field's header and the struct's end, they can be written as the value of `cols`.
 */
function encodeShared(translator: PartitionTranslator, data: string | undefined) {
  const { sd, lastAccessTime } = translator.shared(data);
  const whole = Buffer.concat(encode(storageDescriptor, { ...sd, cols: sd.cols ?? [] }).chunks);
  const cols = new Encoded<readonly HiveColumn[]>([whole.subarray(FIELD_HEADER_BYTES, -1)]);
  return { sd: { cols }, lastAccessTime, bytes: whole.length };
}

/** Other requests get their turns meanwhile. */
export async function encodePartitions(
  translator: PartitionTranslator,
  batches: AsyncIterable<readonly Partition[]> | Iterable<readonly Partition[]>,
  signal: AbortSignal,
): Promise<Encoded<readonly HivePartition[]>> {
  const [encoder, pause] = [new ListEncoder(partition), pacer(signal)];
  const remembered = new Map<string | undefined, ReturnType<typeof encodeShared>>();
  let bytes = 0;
  for await (const batch of batches) {
    for (const one of batch) {
      const shared = remembered.get(one.data) ?? encodeShared(translator, one.data);
      if (remembered.size < REMEMBERED_DESCRIPTORS) remembered.set(one.data, shared);
      encoder.push(translator.describe(one, shared));
      bytes += shared.bytes + one.location.length + one.name.length;
      for (const [key, value] of Object.entries(one.properties)) bytes += key.length + value.length;
      if (bytes > MAX_REPLY_BYTES) {
        const message = `The reply would be over 1 GiB, after ${encoder.length} partitions. Ask for fewer, with a filter`;
        throw new LakewardenError('too-large', message);
      }
      if (encoder.length % 128 === 0) await pause();
    }
  }
  return encoder.finish();
}
