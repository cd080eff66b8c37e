// Checks what a user asks a schedule to do, before it is stored.
import type { ScheduleSettings } from '../../client/endpoints/schedules.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { invalid, LakewardenError } from '../../model/errors.js';
import { formatName, leafOf, parseNameIn } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { parseDuration } from '../../support/duration.js';
import type { ScheduleContext } from './context.js';
import { CronTimes } from './cron.js';
import { define } from './definition.js';
import { misspeltTimes, requestFor, shownValues } from './request.js';
import type { Plan, Schedule, TableRef } from './schedule.js';
import { type Changes, readClock } from './store.js';

export type Wanted = ScheduleSettings & { readonly template: string };

/**
 * Whoever alters another's schedule must replace or remove its hidden credentials. Otherwise they could have them sent
 * to a place of their choice.
 */
function refuseInheritedSecrets(caller: Caller, old: Plan, shown: Properties, { jobConf = {} }: Wanted): void {
  if (caller.grants === 'all' || caller.principal === old.owner.principal) return;
  const given = (key: string): boolean => Object.hasOwn(jobConf, key) && jobConf[key] !== shown[key];
  const kept = Object.keys(shown).filter((key) => shown[key] !== old.jobConf[key] && !given(key));
  if (kept.length === 0) return;
  const message = `The schedule holds credentials of ${old.owner.principal}. To alter it, give or remove: ${kept.join(', ')}`;
  throw new LakewardenError('forbidden', message);
}

/** Lays `wanted` over `old`, and tries the result as a dry run with the roles of `caller`, who becomes its owner. */
export async function makePlan(
  context: ScheduleContext,
  caller: Caller,
  metalake: Entity,
  wanted: Wanted,
  old?: Plan,
): Promise<{ plan: Plan; warnings: readonly string[] }> {
  const { entities, jobs, owners } = context;
  const { template } = wanted;
  const onTable = jobs.templates.onTables().includes(template);
  if (!onTable) await entities.resolve(caller, metalake.name, 'run-job');
  const shown = old && (await shownValues(context, metalake, old));
  if (old && shown) refuseInheritedSecrets(caller, old, shown, wanted);
  const definition = define(wanted, old, shown);

  const refer = async (text: string, action: 'read' | 'write'): Promise<TableRef> => {
    const { id, name } = await entities.resolveTable(caller, parseNameIn(leafOf(metalake.name), 'table', text), action);
    return { id, name: formatName(name) };
  };
  // Built-in work may be given its table as a value. It is kept by id all the same, so that it follows a rename.
  const { table: asValue, ...otherValues } = definition.jobConf;
  const named = wanted.table ?? (onTable ? asValue : undefined);
  const table = named === undefined ? (wanted.table === null ? undefined : old?.table) : await refer(named, 'write');
  if (onTable && asValue !== undefined && (await refer(asValue, 'write')).id !== table?.id) {
    throw invalid(`The schedule would lock ${table?.name} and work on ${asValue}. Name one table`);
  }
  const watched = wanted.watch === undefined ? old?.watched : await refer(wanted.watch, 'read');
  const plan: Plan = {
    ...definition,
    jobConf: onTable ? otherValues : definition.jobConf,
    template,
    table,
    watched: 'cron' in definition.trigger ? undefined : watched,
    owner: owners.of(caller),
  };
  const { warnings } = await jobs.dryRun(caller, await requestFor(context, caller, metalake, plan, Date.now()));
  return { plan, warnings: [...warnings, ...misspeltTimes(plan)] };
}

export const STOPPED = { next_at: null, watching_after: null, first_event_at: null } satisfies Changes;

export interface Moment {
  readonly now: number;
  /** The end of the feed. */
  readonly position: number;
}

export async function readMoment({ db, feed }: ScheduleContext): Promise<Moment> {
  return { now: await readClock(db), position: await feed.end() };
}

/** The columns of a schedule whose trigger starts at this moment. Throws for an expression that has no time left. */
export function startingAt({ trigger, timezone }: Plan, { now, position }: Moment): Changes {
  if (!('cron' in trigger)) return { ...STOPPED, watching_after: position };
  const first = new CronTimes(trigger.cron, timezone).after(now);
  if (first === undefined) throw invalid(`The cron expression '${trigger.cron}' names a time that never comes`);
  return { ...STOPPED, next_at: first };
}

/**
 * A change that keeps the trigger also keeps a time that is due, or an event that has come, so that it still gets its
 * run.
 */
export function hasSameTrigger(one: Plan, other: Plan): boolean {
  const key = ({ trigger, timezone, watched }: Plan): string =>
    JSON.stringify('cron' in trigger ? [trigger.cron, timezone] : watched?.id);
  return key(one) === key(other);
}

/** A quiet period that is under way takes on the length that `plan` gives it. */
export function withNewQuiet({ trigger, nextAt }: Schedule, plan: Plan): Changes {
  if (nextAt === undefined || 'cron' in trigger || 'cron' in plan.trigger) return {};
  return { next_at: nextAt - parseDuration(trigger.quiet, 'quiet') + parseDuration(plan.trigger.quiet, 'quiet') };
}
