// What came of each firing. It outlives the jobs themselves, and also holds the firings that led to none.
import type { Generated, Selectable } from 'kysely';
import type { Queryable, Transaction } from '../../db/database.js';
import type { JobRun } from '../run.js';
import { rowIdOf, runIdOf } from '../run-store.js';
import type { Firing, ScheduleRun } from './schedule.js';

interface ScheduleRunsTable {
  id: Generated<number>;
  schedule_id: number;
  scheduled_at: number;
  cause: Firing['cause'];
  attempt: number;
  run_id: number | null;
  /** Null until the job has ended. */
  status: ScheduleRun['status'] | null;
  reason: string | null;
  finished_at: number | null;
}

declare module '../../db/tables.js' {
  interface Tables {
    schedule_runs: ScheduleRunsTable;
  }
}

const KEPT = 100;

export type Result = { readonly runId: string } | { readonly status: 'skipped' | 'refused'; readonly reason: string };

function firingOf(row: Pick<Selectable<ScheduleRunsTable>, 'scheduled_at' | 'cause' | 'attempt'>): Firing {
  return { scheduledAt: row.scheduled_at, cause: row.cause, attempt: row.attempt };
}

export async function addFiring(tx: Transaction, scheduleId: number, firing: Firing, result: Result): Promise<void> {
  const outcome =
    'runId' in result
      ? { run_id: rowIdOf(result.runId) }
      : { status: result.status, reason: result.reason.replaceAll('\0', '').slice(0, 4000), finished_at: Date.now() };
  const { scheduledAt: scheduled_at, cause, attempt } = firing;
  await tx.sql
    .insertInto('schedule_runs')
    .values({ schedule_id: scheduleId, scheduled_at, cause, attempt, ...outcome })
    .execute();
  // Firings with a job and those without are counted apart, so that a night of skipped times pushes out no run.
  const alike = tx.sql
    .selectFrom('schedule_runs')
    .select('id')
    .where('schedule_id', '=', scheduleId)
    .where('run_id', 'runId' in result ? 'is not' : 'is', null);
  const oldestKept = alike
    .orderBy('id', 'desc')
    .limit(1)
    .offset(KEPT - 1);
  await tx.sql
    .deleteFrom('schedule_runs')
    .where('id', 'in', alike.where('id', '<', oldestKept))
    .execute();
}

/** Undefined if the run is of no schedule that still exists. */
export async function scheduleIdOf(db: Queryable, run: JobRun): Promise<number | undefined> {
  const query = db.sql.selectFrom('schedule_runs').select('schedule_id').where('run_id', '=', rowIdOf(run.id));
  return (await query.executeTakeFirst())?.schedule_id;
}

export async function noteEnd(tx: Transaction, { id, status, reason, finishedAt }: JobRun): Promise<Firing> {
  const query = tx.sql.updateTable('schedule_runs').set({ status, reason, finished_at: finishedAt });
  return firingOf(await query.where('run_id', '=', rowIdOf(id)).returningAll().executeTakeFirstOrThrow());
}

/** Newest first. */
export async function readHistory(db: Queryable, scheduleId: number, limit: number): Promise<ScheduleRun[]> {
  const rows = await db.sql
    .selectFrom('schedule_runs as own')
    .leftJoin('job_runs as job', 'job.id', 'own.run_id')
    .selectAll('own')
    .select(['job.status as job_status', 'job.reason as job_reason'])
    .where('schedule_id', '=', scheduleId)
    .orderBy('own.id', 'desc')
    .limit(limit)
    .execute();
  return rows.map((row) => ({
    ...firingOf(row),
    status: row.status ?? row.job_status ?? 'queued',
    runId: row.run_id === null ? undefined : runIdOf(row.run_id),
    reason: row.reason ?? row.job_reason ?? undefined,
    finishedAt: row.finished_at ?? undefined,
  }));
}

/** The id of the schedule's run that has not ended. */
export async function activeRunOf(db: Queryable, scheduleId: number): Promise<string | undefined> {
  const row = await db.sql
    .selectFrom('schedule_runs')
    .innerJoin('job_runs as job', 'job.id', 'run_id')
    .select('job.id')
    .where('schedule_id', '=', scheduleId)
    .where('job.finished_at', 'is', null)
    .executeTakeFirst();
  return row && runIdOf(row.id);
}

/** The firing that a retry repeats. */
export async function lastFailure(db: Queryable, scheduleId: number): Promise<Firing | undefined> {
  const query = db.sql.selectFrom('schedule_runs').selectAll().where('schedule_id', '=', scheduleId);
  const failed = query.where('status', '=', 'failed').where('cause', '!=', 'manual');
  const row = await failed.orderBy('id', 'desc').limit(1).executeTakeFirst();
  return row && firingOf(row);
}

export async function hasFired(db: Queryable, scheduleId: number, time: number): Promise<boolean> {
  const query = db.sql.selectFrom('schedule_runs').select('id').where('schedule_id', '=', scheduleId);
  const fired = query.where('cause', '=', 'time').where('scheduled_at', '=', time).where('run_id', 'is not', null);
  return (await fired.executeTakeFirst()) !== undefined;
}

const OUTCOMES = ['succeeded', 'failed', 'cancelled', 'skipped', 'refused'] as const;

/** How many schedules that are not paused had each outcome the last time that they had one. */
export async function countByLastOutcome(db: Queryable): Promise<{ status: string; count: number }[]> {
  const latest = db.sql
    .selectFrom('schedule_runs')
    .innerJoin('schedules', 'schedules.id', 'schedule_id')
    .select(({ fn }) => fn.max('schedule_runs.id').as('id'))
    .where('schedules.paused', '=', 0)
    .where('schedule_runs.status', 'is not', null)
    .groupBy('schedule_id');
  const rows = await db.sql
    .selectFrom('schedule_runs')
    .select(({ fn }) => ['status', fn.countAll<number>().as('count')])
    .where('id', 'in', latest)
    .groupBy('status')
    .execute();
  return OUTCOMES.map((status) => ({ status, count: rows.find((row) => row.status === status)?.count ?? 0 }));
}
