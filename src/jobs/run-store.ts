import type { Selectable, SelectQueryBuilder } from 'kysely';
import type { Queryable } from '../db/database.js';
import type { Tables } from '../db/tables.js';
import { ACTIVE_STATUSES, type JobRun, type RunStatus } from './run.js';
import type { JobRunsTable } from './tables.js';

const SHOWN = [
  'id',
  'template',
  'status',
  'job_conf',
  'labels',
  'table_id',
  'table_name',
  'command',
  'creator',
  'timeout',
  'queued_at',
  'started_at',
  'finished_at',
  'exit_code',
  'reason',
  'result',
] as const;

type ShownRow = Pick<Selectable<JobRunsTable>, (typeof SHOWN)[number]> & { metalake: string | null };
type RunQuery = SelectQueryBuilder<Tables, 'job_runs', ShownRow>;

export interface RunFilter {
  readonly template?: string;
  /** Only runs of these templates. */
  readonly templates?: readonly string[];
  readonly status?: RunStatus;
  readonly tableId?: number;
  /** These three are inclusive. */
  readonly queuedAfter?: number;
  readonly startedAfter?: number;
  readonly finishedAfter?: number;
  /** Only runs that were queued before the one with this id. */
  readonly before?: string;
  readonly limit?: number;
}

export function runIdOf(rowId: number): string {
  return `job-${rowId}`;
}

/** 0, which no row has, for text that is not the id of a run. */
export function rowIdOf(runId: string): number {
  return Number(/^job-([1-9]\d{0,14})$/.exec(runId)?.[1] ?? 0);
}

export function toRun(row: ShownRow): JobRun {
  return {
    id: runIdOf(row.id),
    metalake: row.metalake ?? '',
    template: row.template,
    status: row.status,
    jobConf: JSON.parse(row.job_conf),
    labels: JSON.parse(row.labels),
    table: row.table_id === null ? undefined : { id: String(row.table_id), name: row.table_name ?? '' },
    command: row.command === null ? undefined : JSON.parse(row.command),
    creator: row.creator,
    timeoutMs: row.timeout ?? undefined,
    queuedAt: row.queued_at,
    startedAt: row.started_at ?? undefined,
    finishedAt: row.finished_at ?? undefined,
    exitCode: row.exit_code ?? undefined,
    reason: row.reason ?? undefined,
    result: row.result === null ? undefined : JSON.parse(row.result),
  };
}

export function selectRuns(db: Queryable): RunQuery {
  return db.sql
    .selectFrom('job_runs')
    .select(SHOWN)
    .select((query) =>
      query.selectFrom('entities').select('name').whereRef('entities.id', '=', 'job_runs.metalake_id').as('metalake'),
    );
}

export async function findRun(db: Queryable, rowId: number, metalakeId?: number): Promise<JobRun | undefined> {
  const query = selectRuns(db).where('id', '=', rowId);
  const row = await (metalakeId === undefined ? query : query.where('metalake_id', '=', metalakeId)).executeTakeFirst();
  return row && toRun(row);
}

/** Newest first. */
export async function listRuns(db: Queryable, metalakeId: number, filter: RunFilter): Promise<JobRun[]> {
  const conditions = [
    ['metalake_id', '=', metalakeId],
    ['template', '=', filter.template],
    ['template', 'in', filter.templates],
    ['status', '=', filter.status],
    ['table_id', '=', filter.tableId],
    ['queued_at', '>=', filter.queuedAfter],
    ['started_at', '>=', filter.startedAfter],
    ['finished_at', '>=', filter.finishedAfter],
    ['id', '<', filter.before === undefined ? undefined : rowIdOf(filter.before)],
  ] as const;
  let query = selectRuns(db).orderBy('id', 'desc');
  for (const [column, operator, value] of conditions)
    if (value !== undefined) query = query.where(column, operator, value);
  return (await (filter.limit === undefined ? query : query.limit(filter.limit)).execute()).map(toRun);
}

export function selectActiveRuns(db: Queryable): RunQuery {
  return selectRuns(db).where('status', 'in', ACTIVE_STATUSES).orderBy('id');
}
