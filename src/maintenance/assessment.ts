// Brings a batch of tables before their policies, and keeps what was learnt for the next round.

import { POLICY_KINDS } from '../client/policy-content.js';
import type { Queryable, Transaction } from '../db/database.js';
import { readRows, toEntity } from '../db/entity-rows.js';
import { isActive, type JobRun } from '../jobs/run.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { asTable, blocksDeletion, type Table } from '../model/entity.js';
import { hasType } from '../model/errors.js';
import { identifierOf } from '../model/names.js';
import { formatDuration } from '../support/duration.js';
import { forEachInParallel } from '../support/parallel.js';
import { DELETIONS_PAUSED, GC_DISABLED, type MaintenanceContext } from './context.js';
import { kindOf, type ScheduledPolicy, subjectsOf } from './policy-kinds.js';
import type { Target } from './targets.js';
import { afterRun, judge, type Memories, type Memory, type Verdict } from './verdicts.js';
import { windowOpensAt } from './window.js';

/** Each may read 16 manifests at once. */
const PARALLEL_TABLES = 4;

export interface Assessment {
  readonly table: Table;
  readonly stamp: string;
  /** The scheduler replaces a verdict as it acts on it. */
  readonly verdicts: Map<ScheduledPolicy, Verdict>;
}

export interface Round {
  readonly caller: Caller;
  readonly now: number;
  /** By table id. */
  readonly activeRuns: ReadonlyMap<number, JobRun>;
  readonly deletionsPaused: boolean;
  /** Also says what a disabled policy would do. */
  readonly preview: boolean;
}

async function findRun(
  { jobs }: MaintenanceContext,
  round: Round,
  table: Table,
  id: string,
): Promise<JobRun | undefined> {
  try {
    return await jobs.get(systemCaller(round.caller.requestId), identifierOf(table.name).metalake, id);
  } catch (error) {
    if (hasType(error, 'not-found', 'not-in-use')) return undefined;
    throw error;
  }
}

async function assess(
  context: MaintenanceContext,
  round: Round,
  table: Table,
  target: Target,
  memories: Memories,
): Promise<Assessment> {
  const { now, caller } = round;
  const subjectOf = subjectsOf(context, table, now, caller.signal);

  const decide = async (policy: ScheduledPolicy, known: Memory): Promise<Verdict> => {
    const started = known.started && (await findRun(context, round, table, known.started.runId));
    const running = started && isActive(started.status) ? started : undefined;
    const memory = known.started && !running ? afterRun(known, started, now) : known;
    const busy = running ?? round.activeRuns.get(table.id);
    if (busy) return { action: 'wait', reason: `${busy.id} (${busy.template}) is ${busy.status}`, dueAt: now, memory };
    if (table.origin?.mirror) return { action: 'skip', reason: `it is a mirror of ${table.origin.source}`, memory };
    if (kindOf(policy).deletes) {
      if (blocksDeletion(table)) return { action: 'skip', reason: GC_DISABLED, memory };
      if (round.deletionsPaused) return { action: 'wait', reason: DELETIONS_PAUSED, memory };
    }
    if (!policy.enabled && !round.preview) return { action: 'skip', reason: 'the policy is disabled', memory };
    const opensAt = policy.enabled ? windowOpensAt(policy.content, now) : undefined;
    if (opensAt !== undefined) {
      return { action: 'wait', reason: `its window opens in ${formatDuration(opensAt - now)}`, dueAt: opensAt, memory };
    }
    const verdict = await judge(subjectOf(policy), memory, now, caller.signal);
    if (policy.enabled) return verdict;
    return { action: 'skip', reason: `the policy is disabled; ${verdict.reason}`, memory };
  };

  const verdicts = new Map<ScheduledPolicy, Verdict>();
  for (const policy of target.policySet.policies.filter((each) => kindOf(each).formats.includes(table.format))) {
    const stamp = `${policy.id}.${policy.revision}`;
    const memory = memories[POLICY_KINDS[policy.policyType]];
    verdicts.set(policy, await decide(policy, memory?.policy === stamp ? memory : { policy: stamp }));
  }
  return { table, stamp: target.policySet.stamp, verdicts };
}

/** Tables that were dropped or moved since they were found are left out. */
export async function assessTargets(
  context: MaintenanceContext,
  round: Round,
  targets: readonly Target[],
): Promise<Assessment[]> {
  const { db } = context;
  const ids = targets.map(({ id }) => id);
  const rows = new Map((await readRows(db, ids)).map((row) => [row.id, row]));
  const states = await db.sql
    .selectFrom('maintenance_states')
    .select(['table_id', 'state'])
    .where('table_id', 'in', ids)
    .execute();
  const memories = new Map<number, Memories>(states.map((row) => [row.table_id, JSON.parse(row.state)]));
  const assessments: Assessment[] = [];
  const assessOne = async (target: Target): Promise<void> => {
    const row = rows.get(target.id);
    if (row?.drop_id !== null || row.parent_id !== target.schema.id) return;
    const table = asTable(toEntity(row, target.schema));
    assessments.push(await assess(context, round, table, target, memories.get(target.id) ?? {}));
  };
  await forEachInParallel(targets, PARALLEL_TABLES, assessOne);
  return assessments;
}

async function liveIds(db: Queryable, ids: readonly number[]): Promise<Set<number>> {
  const rows = await db.sql
    .selectFrom('entities')
    .select('id')
    .where('id', 'in', ids)
    .where('drop_id', 'is', null)
    .execute();
  return new Set(rows.map(({ id }) => id));
}

export async function saveAssessments(tx: Transaction, assessments: readonly Assessment[]): Promise<void> {
  if (assessments.length === 0) return;
  const live = await liveIds(
    tx,
    assessments.map(({ table }) => table.id),
  );
  const rows = assessments
    .filter(({ table }) => live.has(table.id))
    .map(({ table, stamp, verdicts }) => {
      const dueTimes = [...verdicts.values()].flatMap(({ dueAt }) => dueAt ?? []);
      const memories = [...verdicts].map(([policy, { memory }]) => [POLICY_KINDS[policy.policyType], memory]);
      return {
        table_id: table.id,
        table_version: table.version,
        stamp,
        due_at: dueTimes.length > 0 ? Math.ceil(Math.min(...dueTimes)) : null,
        state: JSON.stringify(Object.fromEntries(memories)),
      };
    });
  if (rows.length === 0) return;
  await tx.sql
    .insertInto('maintenance_states')
    .values(rows)
    .onConflict((conflict) =>
      conflict.column('table_id').doUpdateSet(({ ref }) => ({
        table_version: ref('excluded.table_version'),
        stamp: ref('excluded.stamp'),
        due_at: ref('excluded.due_at'),
        state: ref('excluded.state'),
      })),
    )
    .execute();
}
