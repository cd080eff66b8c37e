// What a caller could do with a schedule now, by the checks of the actions themselves.
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { type Offer, offerIf } from '../../model/offer.js';
import { checkMayRunNow, checkMayStart } from './access.js';
import type { ScheduleContext } from './context.js';
import type { Schedule } from './schedule.js';
import { findProblem, type ScheduleOffers } from './view.js';

/** The caller has reached the schedule already, which is all that pausing and deleting need. */
export async function offersOf(
  context: ScheduleContext,
  caller: Caller,
  metalake: Entity,
  schedule: Schedule,
): Promise<ScheduleOffers> {
  const { obstacle } = await offerIf(() => checkMayRunNow(context, caller, schedule));
  const run: Offer = {
    obstacle: obstacle ?? (await findProblem(context, caller, metalake, schedule, { quick: true })),
  };
  if (!schedule.paused) return { pause: {}, run, delete: {} };
  return { resume: await offerIf(() => checkMayStart(context, caller, schedule)), run, delete: {} };
}
