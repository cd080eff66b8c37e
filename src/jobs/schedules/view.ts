// A schedule as users see it.
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { LakewardenError } from '../../model/errors.js';
import { formatName, leafOf } from '../../model/names.js';
import type { Offer } from '../../model/offer.js';
import type { ScheduleContext } from './context.js';
import { CronTimes } from './cron.js';
import { readHistory } from './history.js';
import { Dropped, findEntity, requestFor, shownValues } from './request.js';
import type { Schedule, ScheduleRun, TableRef } from './schedule.js';

const NEXT_TIMES = 5;

export type ScheduleOffers = Partial<Record<'pause' | 'resume' | 'run' | 'delete', Offer>>;

export interface ScheduleView {
  /** With its credentials masked, and its tables under the names that they have now. */
  readonly schedule: Schedule;
  readonly metalake: string;
  readonly problem?: string;
  /** Newest first. */
  readonly runs: readonly ScheduleRun[];
  readonly actions?: ScheduleOffers;
}

export async function viewOf(
  context: ScheduleContext,
  metalake: Entity,
  stored: Schedule,
  runs: number,
): Promise<ScheduleView> {
  let problem: string | undefined;
  const current = async (table: TableRef | undefined): Promise<TableRef | undefined> => {
    const live = table && (await findEntity(context, table.id));
    if (table && !live) problem = new Dropped(`table ${table.name}`).message;
    return live ? { id: live.id, name: formatName(live.name) } : table;
  };
  const [table, watched] = [await current(stored.table), await current(stored.watched)];
  return {
    schedule: { ...stored, table, watched, jobConf: await shownValues(context, metalake, stored) },
    metalake: leafOf(metalake.name),
    problem,
    runs: await readHistory(context.db, stored.id, runs),
  };
}

export function nextTimes({ trigger, timezone, nextAt }: Schedule): number[] {
  if (nextAt === undefined) return [];
  return 'cron' in trigger ? new CronTimes(trigger.cron, timezone).from(nextAt, NEXT_TIMES) : [nextAt];
}

/** Why a run would be refused now, such as a role that its owner has lost or a parameter that its template has gained. */
export async function findProblem(
  context: ScheduleContext,
  { requestId, signal }: Caller,
  metalake: Entity,
  schedule: Schedule,
  options: { quick?: boolean },
): Promise<string | undefined> {
  const owner = { ...(await context.owners.identify(schedule.owner)), requestId, signal };
  try {
    await context.jobs.dryRun(owner, await requestFor(context, owner, metalake, schedule, Date.now()), options);
    return undefined;
  } catch (error) {
    if (error instanceof LakewardenError) return error.message;
    throw error;
  }
}
