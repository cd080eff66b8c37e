import { type ScheduleSettings, WATCHED_EVENTS } from '../../client/endpoints/schedules.js';
import { checkTypes } from '../../events/types.js';
import { invalid, LakewardenError } from '../../model/errors.js';
import type { Properties } from '../../model/properties.js';
import { parseDuration } from '../../support/duration.js';
import { MASK } from '../../support/secrets.js';
import { checkTimeZone } from '../../support/time-zone.js';
import type { Definition, EventTrigger } from './schedule.js';

const MAX_VALUES_LENGTH = 256 * 1024;

/** `partition.*` stands for all of that kind that a schedule can wait for. */
function watchedEvents(types: readonly string[]): EventTrigger['events'] {
  checkTypes(types);
  const events = types.flatMap((type) => {
    const meant = WATCHED_EVENTS.filter((each) => each === type || each.replace(/\..*/, '.*') === type);
    if (meant.length > 0) return meant;
    throw invalid(`A schedule cannot wait for '${type}', only for ${WATCHED_EVENTS.join(', ')}`);
  });
  return [...new Set(events)];
}

function triggerOf(given: ScheduleSettings, old: Definition['trigger'] | undefined): Definition['trigger'] {
  if (given.cron !== undefined && given.watch !== undefined) {
    throw invalid('A schedule has either a cron expression or a table to watch, not both');
  }
  const [timed, watching] = old && 'cron' in old ? [old, undefined] : [undefined, old];
  const cron = given.watch === undefined ? (given.cron ?? timed?.cron) : undefined;
  if (cron !== undefined) {
    if (given.events?.length || given.quiet !== undefined) {
      throw invalid(
        'Events and a quiet period are for a schedule that watches a table, not one with a cron expression',
      );
    }
    return { cron: cron.trim(), missed: given.missed ?? timed?.missed ?? 'once' };
  }
  if (given.watch === undefined && !watching) throw invalid('A schedule needs a cron expression, or a table to watch');
  if (given.missed) throw invalid('A schedule that watches a table misses nothing: missed is for a cron expression');
  const quiet = given.quiet ?? watching?.quiet ?? '30s';
  parseDuration(quiet, 'The quiet period');
  return { events: watchedEvents(given.events ?? watching?.events ?? []), quiet };
}

/** A value that comes back as it was shown keeps the credential that it hides. */
function valuesOf(given: ScheduleSettings['jobConf'], old: Properties = {}, shown: Properties = {}): Properties {
  const values = new Map(Object.entries(old));
  for (const [key, value] of Object.entries(given ?? {})) {
    if (value === null) values.delete(key);
    else if (!value.includes(MASK)) values.set(key, value);
    else if (shown[key] !== value) {
      throw invalid(`The value of '${key}' holds ${MASK}, which stands for a hidden credential. Write the real value`);
    }
  }
  if (JSON.stringify([...values]).length > MAX_VALUES_LENGTH) {
    throw new LakewardenError('too-large', `The values of a schedule must be at most ${MAX_VALUES_LENGTH} characters`);
  }
  return Object.fromEntries(values);
}

/** Lays `given` over `old`, and checks the result. `shown` are the old values as users see them. */
export function define(given: ScheduleSettings, old?: Definition, shown?: Properties): Definition {
  const { comment = old?.comment, timeout = old?.timeout } = given;
  const {
    timezone = old?.timezone ?? 'UTC',
    retries = old?.retries ?? 0,
    retryDelay = old?.retryDelay ?? '1m',
  } = given;
  checkTimeZone(timezone);
  parseDuration(retryDelay, 'The delay of a retry');
  return {
    comment: comment || undefined,
    jobConf: valuesOf(given.jobConf, old?.jobConf, shown),
    timeout: timeout ?? undefined,
    trigger: triggerOf(given, old?.trigger),
    timezone,
    retries,
    retryDelay,
  };
}
