// The command's side of bringing a mirror's partitions in line with its source.
import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../client/client.js';
import type { ImportedPartition } from '../client/endpoints/import.js';
import { MAX_PAGE_SIZE } from '../partitions/types.js';
import { chunks } from '../support/chunks.js';
import type { HivePartition, HiveStorage } from '../thrift/structs.js';
import { digestOf } from './digest.js';

export interface PartitionCounts {
  added: number;
  updated: number;
  removed: number;
}

const REMOVED_PER_CALL = 1000;

/** Sums up partitions in any order, to tell after a take-over whether the source has added, dropped or written any. */
export class PartitionsDigest {
  #sum = 0n;

  add(partitions: readonly HivePartition[]): void {
    for (const { values, sd, parameters } of partitions) {
      this.#sum ^= BigInt(`0x${digestOf([values, sd?.location, parameters])}`);
    }
  }

  toString(): string {
    return this.#sum.toString(16);
  }
}

/** Most partitions have the same descriptor but for the location, and it is nine tenths of their size. */
function compact(partitions: readonly HivePartition[]): ImportedPartition[] {
  let last: HiveStorage | undefined;
  return partitions.map(({ values, createTime, parameters, sd: { location, ...sd } = {} }) => {
    const own = isDeepStrictEqual(sd, last) ? undefined : sd;
    last = sd;
    return { values, location, createTime, parameters, sd: own };
  });
}

/** Partitions are removed only once the source has been read to its end. */
export async function copyPartitions(
  client: Client,
  table: { readonly source: string; readonly name: string; readonly apply: boolean; readonly onlyNew: boolean },
  batches: AsyncIterable<readonly HivePartition[]>,
): Promise<PartitionCounts> {
  const counts = { added: 0, updated: 0, removed: 0 };
  const inSource = new Set<string>();
  const send = async (batch: readonly HivePartition[]): Promise<void> => {
    const { added, updated, names } = await client.importPartitions({ ...table, partitions: compact(batch) });
    counts.added += added;
    counts.updated += updated;
    for (const name of names) inSource.add(name);
  };
  // The server stores one batch while the source reads the next.
  let sending: Promise<void> | undefined;
  try {
    for await (const batch of batches) {
      await sending;
      sending = send(batch);
      sending.catch(() => {});
    }
  } finally {
    await sending;
  }
  if (table.onlyNew) return counts;

  const gone: string[] = [];
  let pageToken: string | undefined;
  do {
    const page = await client.listPartitions({ name: table.name, limit: MAX_PAGE_SIZE, pageToken });
    for (const { name } of page.items) if (!inSource.has(name)) gone.push(name);
    pageToken = page.nextPageToken;
  } while (pageToken);
  if (table.apply) {
    for (const remove of chunks(gone, REMOVED_PER_CALL)) await client.importPartitions({ ...table, remove });
  }
  return { ...counts, removed: gone.length };
}
