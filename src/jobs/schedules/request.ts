// Turns a schedule into the request for one of its runs.
import { distance } from 'fastest-levenshtein';
import { type Caller, systemCaller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { hasType, LakewardenError } from '../../model/errors.js';
import { leafOf } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { parseDuration } from '../../support/duration.js';
import { MASK } from '../../support/secrets.js';
import { wallTime } from '../../support/time-zone.js';
import { Masker, secretsOfJob } from '../masking.js';
import type { Resolver } from '../resolver.js';
import type { RunRequest } from '../run.js';
import type { ScheduleContext } from './context.js';
import type { Plan, TableRef } from './schedule.js';

const TIME_PARAMETERS = ['scheduled_time', 'scheduled_date'];

/** Something that the schedule depends on is dropped, and may yet be undropped. */
export class Dropped extends LakewardenError {
  constructor(what: string) {
    super('not-found', `The ${what} was dropped`);
  }
}

/** The form in which a template is given its scheduled time. */
export function formatScheduled(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** The schedule's values, with the scheduled time and date where the template or a value asks for them. */
function valuesAt({ jobConf, timezone }: Plan, { parameters }: Resolver, time: number): Properties {
  const times: Properties = { scheduled_time: formatScheduled(time), scheduled_date: wallTime(time, timezone).date };
  const fill = (value: string): string =>
    value.replace(/\{\{(scheduled_(?:time|date))\}\}/g, (_, name) => times[name] ?? '');
  return Object.fromEntries([
    ...Object.entries(times).filter(([key]) => parameters.some(({ name }) => name === key)),
    ...Object.entries(jobConf).map(([key, value]) => [key, fill(value)]),
  ]);
}

/** Other text in braces reaches the job as it is, since it may be for another tool. A near miss is more likely a slip. */
export function misspeltTimes({ jobConf }: Plan): string[] {
  return Object.entries(jobConf).flatMap(([key, value]) => {
    const written = Array.from(value.matchAll(/\{\{([\w .-]{1,30})\}\}/g), ([, name = '']) => name);
    const slip = written
      .filter((name) => !TIME_PARAMETERS.includes(name))
      .flatMap((name) => {
        const meant = TIME_PARAMETERS.find((known) => distance(name.trim().toLowerCase(), known) <= 2);
        return meant ? `The value of '${key}' has {{${name}}}, which is not filled in. Did you mean {{${meant}}}?` : [];
      });
    return slip.slice(0, 1);
  });
}

/** Undefined while it is dropped. It checks no access. */
export function findEntity({ entities }: ScheduleContext, id: number): Promise<Entity | undefined> {
  return entities.byId(systemCaller('schedule'), id, 'see');
}

async function liveTable(context: ScheduleContext, { id, name }: TableRef): Promise<Entity> {
  const table = await findEntity(context, id);
  if (!table) throw new Dropped(`table ${name}`);
  return table;
}

/** Throws `Dropped`, or if `caller` may not read the watched table. The job service checks all the rest. */
export async function requestFor(
  context: ScheduleContext,
  caller: Caller,
  metalake: Entity,
  plan: Plan,
  time: number,
): Promise<RunRequest> {
  const { template, table, watched, timeout } = plan;
  if (watched) await context.entities.resolve(caller, (await liveTable(context, watched)).name, 'read');
  const { resolver } = await context.jobs.templates.load(metalake, template);
  return {
    metalake: leafOf(metalake.name),
    template,
    jobConf: valuesAt(plan, resolver, time),
    table: table && (await liveTable(context, table)).name,
    timeoutMs: timeout === undefined ? undefined : parseDuration(timeout, 'The time limit'),
  };
}

/** A schedule's values with their credentials masked, as those of its runs are. */
export async function shownValues({ jobs }: ScheduleContext, metalake: Entity, plan: Plan): Promise<Properties> {
  const { jobConf, template } = plan;
  if (Object.keys(jobConf).length === 0) return jobConf;
  try {
    const { resolver } = await jobs.templates.load(metalake, template);
    const job = resolver.fill((name) => (Object.hasOwn(jobConf, name) && jobConf[name]) || '');
    return new Masker(secretsOfJob(job, jobConf)).maskValues(jobConf);
  } catch (error) {
    if (!hasType(error, 'not-found', 'invalid', 'too-large')) throw error;
    // Its credentials cannot be told from its other values, but the schedule must still be listed, altered and deleted.
    return Object.fromEntries(Object.keys(jobConf).map((key) => [key, MASK]));
  }
}
