import type { PartitionReply } from '../../src/client/endpoints/partitions.js';
import { plural } from '../../src/support/plural.js';
import { bytes, number, sum } from './format.js';

export interface Part {
  /** The class that gives its colour. */
  readonly look: string;
  readonly value: number;
}

export interface Bar {
  readonly label: string;
  readonly value: number;
  /** Said in place of the value. */
  readonly text?: string;
  readonly detail?: string;
  readonly averaged?: boolean;
  readonly warn?: boolean;
  /** What the value is made of, from the bottom up. */
  readonly parts?: readonly Part[];
}

const MOST_BARS = 120;

/** Such as `1 KiB, 3 partitions, 5 files`. A size that is not known never counts as nothing. */
export function describeSizes(partitions: readonly PartitionReply[]): string {
  const count = plural(partitions.length, 'partition');
  const unknown = partitions.filter((each) => each.bytes === null).length;
  if (unknown === partitions.length) return `not measured, ${count}`;
  const size = bytes(sum(partitions, (each) => each.bytes));
  if (unknown > 0) return `≥ ${size}, ${count}, ${number(unknown)} not measured`;
  if (partitions.some(({ files }) => files === null)) return `${size}, ${count}`;
  return `${size}, ${count}, ${plural(
    sum(partitions, ({ files }) => files),
    'file',
  )}`;
}

/**
 * A bar for each value of a key. Where there are too many, a bar is the average of a run of values: a sum would make
 * the last run, which is shorter, look like a collapse.
 */
export function barsOf(partitions: readonly PartitionReply[], key: number): Bar[] {
  const groups = new Map<string, PartitionReply[]>();
  for (const partition of partitions) {
    const value = partition.values[key] ?? 'NULL';
    groups.get(value)?.push(partition) ?? groups.set(value, [partition]);
  }
  // The first key arrives in order.
  const values = [...groups.keys()];
  if (key > 0) values.sort(new Intl.Collator('en', { numeric: true }).compare);
  const each = Math.ceil(values.length / MOST_BARS);
  return Array.from({ length: Math.ceil(values.length / each) }, (_, i) => {
    const run = values.slice(i * each, (i + 1) * each);
    const inside = run.flatMap((value) => groups.get(value) ?? []);
    const measured = run.filter((value) => groups.get(value)?.some((partition) => partition.bytes !== null));
    const average = sum(inside, (partition) => partition.bytes) / Math.max(1, measured.length);
    return {
      label: run[0] ?? '',
      value: average,
      text: describeSizes(inside),
      detail:
        each > 1
          ? `up to ${run.at(-1)}${measured.length > 0 ? `, ${bytes(Math.round(average))} on average` : ''}`
          : undefined,
      averaged: each > 1,
    };
  });
}
