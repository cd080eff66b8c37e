import { z } from 'zod';
import {
  scheduleEndpoints as api,
  type ScheduleReply,
  type ScheduleRunReply,
  type ShownScheduleReply,
} from '../../client/endpoints/schedules.js';
import { toTime } from '../../client/fields.js';
import type { ScheduleRun } from '../../jobs/schedules/schedule.js';
import type { Schedules } from '../../jobs/schedules/schedules.js';
import { nextTimes, type ScheduleView } from '../../jobs/schedules/view.js';
import { parseNameIn } from '../../model/names.js';
import { parseAge } from '../../support/duration.js';
import { cutPage, decodePageToken, encodePageToken } from '../../support/page-token.js';
import { auditToWire } from './entity-wire.js';
import { createOrShow } from './if-not-exists.js';
import { runToWire } from './jobs.js';
import type { Warden } from './warden.js';

function firingToWire(run: ScheduleRun): ScheduleRunReply {
  return { ...run, scheduledAt: toTime(run.scheduledAt), finishedAt: toTime(run.finishedAt) };
}

function toWire({ schedule, metalake, problem, actions, runs: [lastRun] }: ScheduleView): ScheduleReply {
  const { name, comment, template, jobConf, timeout, timezone, retries, retryDelay, paused, audit } = schedule;
  return {
    ...{ name, metalake, comment, template, jobConf, table: schedule.table?.name, timeout },
    ...{ watch: schedule.watched?.name, ...schedule.trigger, timezone, retries, retryDelay, paused },
    owner: schedule.owner.principal,
    problem,
    actions,
    nextAt: toTime(schedule.nextAt),
    retryAt: toTime(schedule.retryAt),
    lastRun: lastRun && firingToWire(lastRun),
    ...auditToWire(audit),
  };
}

function shownToWire(view: ScheduleView): ShownScheduleReply {
  const times = nextTimes(view.schedule).map((time) => toTime(time));
  return { ...toWire(view), nextTimes: times, runs: view.runs.map(firingToWire) };
}

export function handleSchedules(warden: Warden, schedules: Schedules): void {
  warden.handle(api.listSchedules, async ({ metalake, template, table, actions, limit, pageToken }, caller) => {
    const views = await schedules.list(caller, metalake, {
      template,
      table: table === undefined ? undefined : parseNameIn(metalake, 'table', table),
      after: pageToken === undefined ? undefined : decodePageToken(pageToken, z.string()),
      limit: limit + 1,
      actions,
    });
    return {
      ...cutPage(views.map(toWire), limit, ({ name }) => encodePageToken(name)),
      actions: actions ? { create: await schedules.offerToCreate(caller, metalake) } : undefined,
    };
  });
  warden.handle(api.createSchedule, ({ metalake, name, paused, ifNotExists, ...wanted }, caller) =>
    createOrShow<ShownScheduleReply & { warnings?: readonly string[] }>(
      ifNotExists,
      async () => {
        const created = await schedules.create(caller, { metalake, name }, wanted, paused);
        return { ...shownToWire(created), warnings: created.warnings };
      },
      async () => shownToWire(await schedules.get(caller, { metalake, name })),
    ),
  );
  warden.handle(api.getSchedule, async ({ metalake, name, ...showing }, caller) =>
    shownToWire(await schedules.get(caller, { metalake, name }, showing)),
  );
  warden.handle(api.alterSchedule, async ({ metalake, name, ...changes }, caller) => {
    const altered = await schedules.alter(caller, { metalake, name }, changes);
    return { ...shownToWire(altered), warnings: altered.warnings };
  });
  warden.handle(api.pauseSchedule, async (id, caller) => shownToWire(await schedules.setPaused(caller, id, true)));
  warden.handle(api.resumeSchedule, async (id, caller) => shownToWire(await schedules.setPaused(caller, id, false)));
  warden.handle(api.runSchedule, async ({ at = '0', ...id }, caller) => {
    const now = Date.now();
    const { run, warnings } = await schedules.run(caller, id, now - parseAge(at, 'The scheduled time', now));
    return { run: runToWire(run), warnings };
  });
  warden.handle(api.deleteSchedule, async (id, caller) => {
    await schedules.delete(caller, id);
    return { deleted: true as const };
  });
}
