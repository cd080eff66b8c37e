import type { Transaction } from '../db/database.js';
import { MAX_LISTED } from '../events/record.js';
import type { PartitionValue } from '../formats/hive/names.js';
import { alreadyExists, invalid, LakewardenError, notFound } from '../model/errors.js';
import { select } from './listing.js';
import { refuseTakenDirectories } from './locations.js';
import type { ManagedTable } from './managed.js';
import {
  describeValues,
  hasExactly,
  identify,
  isComplete,
  type PartialValues,
  predicateOfValues,
  requireComplete,
  sortKeyOf,
  valuesOfSpec,
} from './spec.js';
import { NO_DETAILS, readIdentities, type StoredPartition, UNKNOWN_STATISTICS } from './store.js';
import type { AddOptions, DropOptions, PartitionSpec, PartitionStatistics } from './types.js';
import { PartitionWriter } from './writer.js';

const LATEST_TIME = Date.UTC(9999, 11, 31);

export function completeValues({ scheme }: ManagedTable, spec: PartitionSpec | string): readonly PartitionValue[] {
  return requireComplete(scheme, valuesOfSpec(scheme, spec));
}

/** As many names as an event lists. */
export function firstNames(table: ManagedTable, specs: readonly PartitionSpec[]): string[] {
  return specs.slice(0, MAX_LISTED).map((spec) => identify(table.scheme, completeValues(table, spec)).name);
}

export function checkStatistics({ files, bytes, rows, lastFileAt }: PartitionStatistics): void {
  for (const count of [files, bytes, rows, lastFileAt]) {
    if (count !== null && !(Number.isSafeInteger(count) && count >= 0)) {
      throw invalid(
        `A partition's statistics must be whole numbers from 0 to ${Number.MAX_SAFE_INTEGER}, not ${count}`,
      );
    }
  }
  if ((lastFileAt ?? 0) > LATEST_TIME)
    throw invalid(`The time of a partition's last file must be in milliseconds, not ${lastFileAt}`);
}

function withStatistics(
  stored: StoredPartition,
  given: PartitionStatistics,
  replace: boolean,
  isNew: boolean,
): StoredPartition {
  const count = (field: 'files' | 'bytes' | 'rows'): number | null => {
    const [old, more] = [stored[field], given[field]];
    if (replace || more === null) return more ?? old;
    // A count that is unknown stays unknown when more is added to it. Only a new partition is known to start from zero.
    if (old === null) return isNew ? more : null;
    return Number.isSafeInteger(old + more) ? old + more : null;
  };
  const { lastFileAt } = given;
  return {
    ...stored,
    files: count('files'),
    bytes: count('bytes'),
    rows: count('rows'),
    lastFileAt: lastFileAt === null ? stored.lastFileAt : Math.max(lastFileAt, replace ? 0 : (stored.lastFileAt ?? 0)),
  };
}

export async function addPartitions(
  tx: Transaction,
  table: ManagedTable,
  root: string,
  specs: readonly PartitionSpec[],
  { ifNotExists, statistics = [], replaceStatistics = false }: AddOptions,
): Promise<{ created: PartitionSpec[]; existed: PartitionSpec[] }> {
  const wanted = specs.map((spec) => ({ spec, identity: identify(table.scheme, completeValues(table, spec)) }));
  const writer = await PartitionWriter.open(tx, table);
  const stored = await writer.find(wanted.map(({ identity }) => identity.key));
  const rows = new Map<string, StoredPartition>();
  const outcome = { created: [] as PartitionSpec[], existed: [] as PartitionSpec[] };
  for (const { spec, identity } of wanted) {
    const known = rows.get(identity.key) ?? stored.get(identity.key);
    if (known && !ifNotExists) throw alreadyExists('partition', identity.name);
    outcome[known ? 'existed' : 'created'].push(spec);
    // A partition that is registered again gets the new revision too, which keeps a running repair off it.
    const row = known ?? { ...identity, ...NO_DETAILS, ...UNKNOWN_STATISTICS, createdAt: Date.now(), done: 0 };
    rows.set(identity.key, { ...row, revision: writer.revision });
  }
  for (const given of statistics) {
    checkStatistics(given);
    const { key, name } = identify(table.scheme, completeValues(table, given.spec));
    const row = rows.get(key);
    if (!row) throw invalid(`There are statistics for ${name}, which is not among the partitions to register`);
    rows.set(key, withStatistics(row, given, replaceStatistics, !stored.has(key)));
  }
  const added = [...rows.values()].filter(({ key }) => !stored.has(key));
  await refuseTakenDirectories(tx, table, root, added);
  await writer.put([...rows.values()]);
  return outcome;
}

export async function markPartitionsDone(
  tx: Transaction,
  table: ManagedTable,
  specs: readonly PartitionSpec[],
): Promise<void> {
  const wanted = specs.map((spec) => identify(table.scheme, completeValues(table, spec)));
  const writer = await PartitionWriter.open(tx, table);
  const stored = await writer.find(wanted.map(({ key }) => key));
  const missing = wanted.find(({ key }) => !stored.has(key));
  if (missing) throw notFound('partition', missing.name);
  await writer.put([...stored.values()].map((row) => ({ ...row, done: 1 })));
}

/** Removes what has exactly these raw values. `similar` is a partition that equals them only by type. */
async function removeMatching(
  tx: Transaction,
  writer: PartitionWriter,
  table: ManagedTable,
  values: PartialValues,
  signal: AbortSignal,
  note: (removed: readonly { name: string }[]) => void,
): Promise<{ count: number; similar?: string }> {
  const outcome: { count: number; similar?: string } = { count: 0 };
  const predicate = predicateOfValues(table.scheme, values);
  for await (const rows of select(tx, readIdentities, { table, predicate, signal })) {
    const exact = rows.filter(({ name }) => hasExactly(name, values));
    await writer.remove(exact.map(({ key }) => key));
    note(exact);
    outcome.count += exact.length;
    outcome.similar ??= rows[0]?.name;
  }
  return outcome;
}

function missingPartition(name: string, similar: string | undefined): LakewardenError {
  const error = notFound('partition', name);
  if (similar === undefined) return error;
  return new LakewardenError(error.type, `${error.message}. Values must match as written, as in ${similar}`, {
    subject: error.subject,
  });
}

export async function dropPartitions<Spec extends PartitionSpec | string>(
  tx: Transaction,
  table: ManagedTable,
  specs: readonly Spec[],
  { ifExists, partial, signal }: DropOptions & { readonly signal: AbortSignal },
): Promise<{ dropped: Spec[]; missing: Spec[]; count: number; names: string[] }> {
  const { scheme } = table;
  const wanted = specs.map((spec) => {
    const values = partial ? valuesOfSpec(scheme, spec) : completeValues(table, spec);
    if (values.every((value) => value === undefined)) throw invalid('Give a value for at least one partition key');
    return { spec, values, key: isComplete(values) ? sortKeyOf(scheme, values) : undefined };
  });
  const writer = await PartitionWriter.open(tx, table);
  const stored = await writer.find(wanted.flatMap(({ key }) => key ?? []));
  await writer.remove([...stored.keys()]);
  const outcome = { dropped: [] as Spec[], missing: [] as Spec[], count: stored.size, names: [] as string[] };
  const note = (removed: readonly { name: string }[]): void => {
    for (const { name } of removed.slice(0, MAX_LISTED - outcome.names.length)) outcome.names.push(name);
  };
  note([...stored.values()]);
  for (const { spec, values, key } of wanted) {
    let found = key !== undefined && stored.has(key);
    let similar: string | undefined;
    // A partial spec needs this search. For a whole one that was not found, it looks for a similar name for the error.
    if (!isComplete(values) || (key !== undefined && !found && !ifExists)) {
      const matching = await removeMatching(tx, writer, table, values, signal, note);
      outcome.count += matching.count;
      [found, similar] = [matching.count > 0, matching.similar];
    }
    if (!found && !ifExists) throw missingPartition(describeValues(scheme, values), similar);
    outcome[found ? 'dropped' : 'missing'].push(spec);
  }
  return outcome;
}
