// The built-in jobs that need no cluster, and run inside the server.
import { measureTable } from '../formats/iceberg/files/measure.js';
import type { Retention } from '../formats/iceberg/files/retention.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import type { InProcessBuiltIn, InProcessContext } from '../jobs/built-in.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion, type Table } from '../model/entity.js';
import { conflict, invalid } from '../model/errors.js';
import { formatName, parseNameIn } from '../model/names.js';
import { isFalse, isTrue, nonBlank, type Properties } from '../model/properties.js';
import { REPAIR_MODES } from '../partitions/types.js';
import { parseAge } from '../support/duration.js';
import { plural } from '../support/plural.js';
import { checkMayDelete, type MaintenanceContext, resolveIceberg } from './context.js';
import type { Deleter } from './deleter.js';
import { gcDisabled, SnapshotExpiry } from './expiry.js';
import { fileStatistics, partitionStatistics } from './file-statistics.js';
import { EXPIRE_SNAPSHOTS, REPAIR_PARTITIONS } from './policy-kinds.js';
import { isStorablePartition, type Statistics, WHOLE_TABLE } from './statistics.js';

const LOCK_WAIT = 60_000;
const MAX_SKIPS_LOGGED = 100;

function retentionOf({ older_than: olderThan = '', retain_last: retainLast = '' }: Properties, now: number): Retention {
  if (nonBlank(retainLast) && !/^\s*0*[1-9]\d*\s*$/.test(retainLast)) {
    throw invalid(`retain_last must be a whole number, 1 or more, not '${retainLast}'`);
  }
  return {
    maxSnapshotAge: nonBlank(olderThan) ? parseAge(olderThan, 'older_than', now) : undefined,
    retainLast: nonBlank(retainLast) ? Number(retainLast) : undefined,
  };
}

function isDryRun({ dry_run: text }: Properties): boolean {
  if (isTrue(text) || isFalse(text)) return isTrue(text);
  throw invalid(`dry_run must be true or false, not '${text}'`);
}

function modeOf({ mode = '' }: Properties): (typeof REPAIR_MODES)[number] {
  const known = REPAIR_MODES.find((each) => each === mode.trim().toUpperCase());
  if (!known) throw invalid(`mode must be one of ${REPAIR_MODES.join(', ')}, not '${mode}'`);
  return known;
}

/** Whether the run holds this table's lock. A table that has taken the name since the run was queued is refused. */
function holdsLock({ run }: InProcessContext, table: Table): boolean {
  if (run.table?.id === String(table.id)) return true;
  const name = formatName(table.name);
  if (run.table?.name === name) throw conflict(`${name} is no longer the table that this run was queued for`);
  return false;
}

function icebergTable(
  context: MaintenanceContext,
  values: Properties,
  caller: Caller,
  metalake: string,
): Promise<Table> {
  return resolveIceberg(context, caller, parseNameIn(metalake, 'table', values.table ?? ''), 'write');
}

function expireSnapshots(context: MaintenanceContext, deleter: Deleter): InProcessBuiltIn {
  const { db, tableLocks } = context;
  return {
    kind: 'in-process',
    name: EXPIRE_SNAPSHOTS,
    comment: "Expires an Iceberg table's old snapshots inside the server, and deletes their files",
    version: 'v1',
    parameters: { table: undefined, older_than: '', retain_last: '', dry_run: 'false' },
    async check(values, caller, metalake) {
      retentionOf(values, Date.now());
      const table = await icebergTable(context, values, caller, metalake);
      if (blocksDeletion(table)) throw gcDisabled(table);
      if (!isDryRun(values)) await checkMayDelete(db);
    },
    async run(job) {
      const { values, caller, run, log } = job;
      const table = await icebergTable(context, values, caller, run.metalake);
      const now = Date.now();
      const request = { table, now, retention: retentionOf(values, now), dryRun: isDryRun(values), log };
      if (holdsLock(job, table) || request.dryRun) return new SnapshotExpiry(context, deleter, caller, request).run();
      return tableLocks.hold(caller, table.name, { purpose: `job ${run.id}`, waitMs: LOCK_WAIT }, ({ signal }) =>
        new SnapshotExpiry(context, deleter, { ...caller, signal }, request).run(),
      );
    },
  };
}

function updateStatistics(context: MaintenanceContext, statistics: Statistics): InProcessBuiltIn {
  return {
    kind: 'in-process',
    name: 'builtin-table-update-stats',
    comment: "Computes an Iceberg table's file statistics from its manifests, inside the server",
    version: 'v1',
    parameters: { table: undefined },
    async check(values, caller, metalake) {
      await icebergTable(context, values, caller, metalake);
    },
    async run({ values, caller, run, signal, log }) {
      const table = await icebergTable(context, values, caller, run.metalake);
      const metadata = await readMetadataOf(context.storage, table, signal);
      const { total, partitions: all } = await measureTable(context.storage, metadata, { signal });
      const named = partitionStatistics(metadata, all);
      const storable = named.filter(([name]) => isStorablePartition(name));
      if (storable.length < named.length) {
        log(`Left out ${plural(named.length - storable.length, 'partition')} whose values are too long or unprintable`);
      }
      const whole = fileStatistics(total);
      await statistics.replace(caller, table, Object.keys(whole), [[WHOLE_TABLE, whole], ...storable]);
      const { dataFiles, deleteFiles, smallFiles, bytes } = total;
      return { partitions: storable.length, dataFiles, deleteFiles, smallFiles, bytes };
    },
  };
}

function repairPartitions({ catalog, partitions }: MaintenanceContext): InProcessBuiltIn {
  const anyTable = (values: Properties, caller: Caller, metalake: string): Promise<Table> =>
    catalog.entities.resolveTable(caller, parseNameIn(metalake, 'table', values.table ?? ''), 'write');
  return {
    kind: 'in-process',
    name: REPAIR_PARTITIONS,
    comment: "Brings a format table's registered partitions into line with its directories",
    version: 'v1',
    parameters: { table: undefined, mode: 'ADD' },
    async check(values, caller, metalake) {
      modeOf(values);
      await anyTable(values, caller, metalake);
    },
    async run(job) {
      const { values, caller, run, log } = job;
      const table = await anyTable(values, caller, run.metalake);
      const options = { mode: modeOf(values), dryRun: false, lockHeld: holdsLock(job, table) };
      const { totals, rows, warnings } = await partitions.repair(caller, table.name, options);
      const skipped = rows.filter(({ action }) => action === 'SKIP').slice(0, MAX_SKIPS_LOGGED);
      for (const { partition, detail } of skipped) log(`Skipped ${partition}: ${detail}`);
      for (const warning of warnings) log(`Warning: ${warning}`);
      return { found: totals.found, added: totals.added, dropped: totals.dropped, skipped: totals.skipped };
    },
  };
}

export function serverBuiltIns(
  context: MaintenanceContext,
  deleter: Deleter,
  statistics: Statistics,
): InProcessBuiltIn[] {
  return [expireSnapshots(context, deleter), updateStatistics(context, statistics), repairPartitions(context)];
}
