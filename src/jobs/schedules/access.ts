import { forbidden, isAllowed } from '../../access/authorize.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { LakewardenError, notFound } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { ScheduleContext } from './context.js';
import { activeRunOf } from './history.js';
import { findEntity } from './request.js';
import { SCHEDULE, type Schedule } from './schedule.js';
import { scheduleByName } from './store.js';

export function openMetalake({ entities }: ScheduleContext, caller: Caller, name: string): Promise<Entity> {
  return entities.resolveInUse(caller, { kind: 'metalake', path: [name] }, 'see');
}

/** As with runs: a `job-runner` reaches all of its metalake, and a table's writer the built-in work on that table. */
export async function mayReach(
  context: ScheduleContext,
  caller: Caller,
  metalake: Entity,
  { template, table, owner }: Schedule,
): Promise<boolean> {
  if (isAllowed(caller, metalake, 'run-job')) return true;
  if (caller.isJob || !table || !context.jobs.templates.onTables().includes(template)) return false;
  const live = await findEntity(context, table.id);
  // Its owner can still clear it away after its table was dropped.
  return live ? isAllowed(caller, live, 'write') : owner.principal === caller.principal;
}

export async function openSchedule(
  context: ScheduleContext,
  caller: Caller,
  metalakeName: string,
  name: string,
): Promise<{ metalake: Entity; schedule: Schedule }> {
  const metalake = await openMetalake(context, caller, metalakeName);
  const schedule = await scheduleByName(context.db, metalake.id, name);
  if (schedule && (await mayReach(context, caller, metalake, schedule))) return { metalake, schedule };
  throw schedule ? forbidden(caller, 'run-job', formatName(metalake.name)) : notFound(SCHEDULE, name);
}

/** A run has its owner's roles, so whoever sets one going must be able to write its table too. */
export async function checkMayStart(context: ScheduleContext, caller: Caller, { table }: Schedule): Promise<void> {
  if (table) await context.entities.byId(caller, table.id, 'write');
}

/** For a run out of turn, which must not overlap another. */
export async function checkMayRunNow(context: ScheduleContext, caller: Caller, schedule: Schedule): Promise<void> {
  await checkMayStart(context, caller, schedule);
  const { id, name } = schedule;
  const active = await activeRunOf(context.db, id);
  if (!active) return;
  const message = `The schedule ${name} already has the run ${active}. Wait for it to end, or cancel it`;
  throw new LakewardenError('in-use', message, { subject: { kind: SCHEDULE, name } });
}
