import type { ScheduleSettings } from '../../client/endpoints/schedules.js';
import type { Transaction } from '../../db/database.js';
import { holdAgainstDrop } from '../../db/entity-rows.js';
import { record } from '../../events/record.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { alreadyExists, notFound } from '../../model/errors.js';
import { checkSegmentName, isPrintable, type Name } from '../../model/names.js';
import { type Offer, offerIf } from '../../model/offer.js';
import { pacer } from '../../support/pacing.js';
import type { JobRun } from '../run.js';
import { JOBS_LOCK } from '../tables.js';
import { checkMayRunNow, checkMayStart, mayReach, openMetalake, openSchedule } from './access.js';
import type { ScheduleContext } from './context.js';
import { Dispatcher } from './dispatcher.js';
import { offersOf } from './offers.js';
import { hasSameTrigger, makePlan, readMoment, STOPPED, startingAt, type Wanted, withNewQuiet } from './planning.js';
import { type Firing, SCHEDULE, type Schedule } from './schedule.js';
import { columnsOf, holdSchedule, StaleSchedule, scheduleByName, swap, toSchedule } from './store.js';
import { findProblem, type ScheduleView, viewOf } from './view.js';

declare module '../../events/record.js' {
  interface EventDetails {
    'schedule.create': { metalake: string; template: string };
    'schedule.alter': { metalake: string; name: string; template: string };
    'schedule.pause': { metalake: string };
    'schedule.resume': { metalake: string };
    'schedule.run': { metalake: string; run: string };
    'schedule.delete': { metalake: string };
  }
}

interface ScheduleName {
  readonly metalake: string;
  readonly name: string;
}

interface ScheduleFilter {
  readonly template?: string;
  /** Only those that work on this table, or watch it. */
  readonly table?: Name;
  /** The last name of the page before. */
  readonly after?: string;
  readonly limit: number;
  /** Also say what the caller can do with each. */
  readonly actions?: boolean;
}

interface Showing {
  readonly runs?: number;
  readonly actions?: boolean;
  /** Looks for no problem that takes reading the table's files. */
  readonly quick?: boolean;
}

type Saved = ScheduleView & { readonly warnings: readonly string[] };

const RUNS_SHOWN = 10;
const ROWS_AT_ONCE = 200;

/** Templates that run by themselves: at the times of a cron expression, or after a table's events. */
export class Schedules {
  readonly #context: ScheduleContext;
  readonly #dispatcher: Dispatcher;

  constructor(context: ScheduleContext) {
    this.#context = context;
    this.#dispatcher = new Dispatcher(context);
  }

  async create(caller: Caller, id: ScheduleName, wanted: Wanted, paused = false): Promise<Saved> {
    const { db } = this.#context;
    const { name } = id;
    const metalake = await openMetalake(this.#context, caller, id.metalake);
    checkSegmentName(SCHEDULE, name);
    const { plan, warnings } = await makePlan(this.#context, caller, metalake, wanted);
    const started = startingAt(plan, await readMoment(this.#context));
    const schedule = await db.transaction(async (tx) => {
      await holdAgainstDrop(tx, metalake);
      await this.#holdTemplate(tx, metalake, plan.template);
      const row = await tx.sql
        .insertInto('schedules')
        .values({
          ...(paused ? STOPPED : started),
          ...columnsOf(plan),
          metalake_id: metalake.id,
          name,
          paused: Number(paused),
          created_by: caller.principal,
          created_at: Date.now(),
        })
        .onConflict((conflict) => conflict.doNothing())
        .returningAll()
        .executeTakeFirst();
      if (!row) throw alreadyExists(SCHEDULE, name);
      await this.#dispatcher.changed(tx, row.id, plan);
      const detail = { metalake: id.metalake, template: plan.template };
      await record(tx, { caller, action: 'schedule.create', subject: name, within: metalake.id, detail });
      return toSchedule(row);
    });
    return { ...(await viewOf(this.#context, metalake, schedule, RUNS_SHOWN)), warnings };
  }

  /** Without this, a table's writer can still schedule the built-in work on that table. */
  offerToCreate(caller: Caller, metalake: string): Promise<Offer> {
    return offerIf(() => this.#context.entities.resolve(caller, { kind: 'metalake', path: [metalake] }, 'run-job'));
  }

  async get(
    caller: Caller,
    id: ScheduleName,
    { runs = RUNS_SHOWN, actions: withActions, quick }: Showing = {},
  ): Promise<ScheduleView> {
    const { metalake, schedule } = await this.#open(caller, id);
    const problem =
      (await findProblem(this.#context, caller, metalake, schedule, { quick })) ??
      (await this.#dispatcher.lastError(schedule.id));
    const actions = withActions ? await offersOf(this.#context, caller, metalake, schedule) : undefined;
    return { ...(await viewOf(this.#context, metalake, schedule, runs)), problem, actions };
  }

  /** Those that the caller may reach, by name, each with its last run. */
  async list(caller: Caller, metalakeName: string, filter: ScheduleFilter): Promise<ScheduleView[]> {
    const context = this.#context;
    const metalake = await openMetalake(context, caller, metalakeName);
    let query = context.db.sql.selectFrom('schedules').selectAll().where('metalake_id', '=', metalake.id);
    if (filter.template !== undefined) {
      if (!isPrintable(filter.template)) return [];
      query = query.where('template', '=', filter.template);
    }
    if (filter.table) {
      const { id } = await context.entities.resolve(caller, filter.table, 'see');
      query = query.where((is) => is('table_id', '=', id).or('watched_id', '=', id));
    }
    const views: ScheduleView[] = [];
    const pause = pacer(caller.signal);
    for (let after: string | undefined = filter.after ?? ''; after !== undefined; ) {
      const rows = await query.where('name', '>', after).orderBy('name').limit(ROWS_AT_ONCE).execute();
      const schedules: Schedule[] = rows.map(toSchedule);
      for (const schedule of schedules) {
        await pause();
        if (!(await mayReach(context, caller, metalake, schedule))) continue;
        const actions = filter.actions ? await offersOf(context, caller, metalake, schedule) : undefined;
        if (views.push({ ...(await viewOf(context, metalake, schedule, 1)), actions }) === filter.limit) return views;
      }
      after = schedules[ROWS_AT_ONCE - 1]?.name;
    }
    return views;
  }

  /** The caller becomes the owner, so that nobody can choose what runs with another's roles. */
  async alter(
    caller: Caller,
    id: ScheduleName,
    { newName = id.name, ...settings }: ScheduleSettings & { newName?: string; template?: string },
  ): Promise<Saved> {
    const { db } = this.#context;
    const { metalake, schedule: old } = await this.#open(caller, id);
    if (settings.table === undefined) await checkMayStart(this.#context, caller, old);
    checkSegmentName(SCHEDULE, newName);
    const wanted = { ...settings, template: settings.template ?? old.template };
    const { plan, warnings } = await makePlan(this.#context, caller, metalake, wanted, old);
    const restarted = hasSameTrigger(plan, old) ? undefined : startingAt(plan, await readMoment(this.#context));
    await db.transaction(async (tx) => {
      await this.#holdTemplate(tx, metalake, plan.template);
      const current = await this.#hold(tx, old);
      // A firing meanwhile does no harm, but another user's change would be lost.
      if (current.audit.modifiedAt !== old.audit.modifiedAt) throw new StaleSchedule(old);
      const holder = await scheduleByName(tx, metalake.id, newName);
      if (holder && holder.id !== old.id) throw alreadyExists(SCHEDULE, newName);
      await swap(tx, current, {
        ...columnsOf(plan),
        ...(!current.paused && (restarted ?? withNewQuiet(current, plan))),
        ...(plan.retries === 0 && { retry_at: null }),
        name: newName,
        modified_by: caller.principal,
        modified_at: Date.now(),
      });
      await this.#dispatcher.changed(tx, old.id, plan);
      const detail = { metalake: id.metalake, name: newName, template: plan.template };
      await record(tx, { caller, action: 'schedule.alter', subject: id.name, within: metalake.id, detail });
    });
    return { ...(await this.get(caller, { ...id, name: newName })), warnings };
  }

  /** Nothing that comes during a pause is made up for: no time, event or retry. */
  async setPaused(caller: Caller, id: ScheduleName, paused: boolean): Promise<ScheduleView> {
    const { schedule } = await this.#open(caller, id);
    if (!paused) await checkMayStart(this.#context, caller, schedule);
    const moment = await readMoment(this.#context);
    await this.#context.db.transaction(async (tx) => {
      const current = await this.#hold(tx, schedule);
      if (current.paused === paused) return;
      const trigger = paused ? STOPPED : startingAt(current, moment);
      await swap(tx, current, { ...trigger, paused: Number(paused), retry_at: null });
      await this.#dispatcher.changed(tx, schedule.id, current);
      const action = paused ? 'schedule.pause' : 'schedule.resume';
      await record(tx, {
        caller,
        action,
        subject: id.name,
        within: schedule.metalakeId,
        detail: { metalake: id.metalake },
      });
    });
    return this.get(caller, id);
  }

  /** Starts a run out of turn, also of a paused schedule, and leaves its times as they are. */
  async run(
    caller: Caller,
    id: ScheduleName,
    scheduledAt: number,
  ): Promise<{ run: JobRun; warnings: readonly string[] }> {
    const { schedule } = await this.#open(caller, id);
    await checkMayRunNow(this.#context, caller, schedule);
    const firing: Firing = { scheduledAt, cause: 'manual', attempt: 1 };
    return this.#dispatcher.start(caller, schedule, { firing, changes: {} }, (tx, run) =>
      record(tx, {
        caller,
        action: 'schedule.run',
        subject: id.name,
        within: schedule.metalakeId,
        detail: { metalake: id.metalake, run: run.id },
      }),
    );
  }

  async delete(caller: Caller, id: ScheduleName): Promise<void> {
    const { schedule } = await this.#open(caller, id);
    await this.#context.db.transaction(async (tx) => {
      await this.#hold(tx, schedule);
      await tx.sql.deleteFrom('schedules').where('id', '=', schedule.id).execute();
      await this.#dispatcher.forget(tx, schedule.id);
      await record(tx, {
        caller,
        action: 'schedule.delete',
        subject: id.name,
        within: schedule.metalakeId,
        detail: { metalake: id.metalake },
      });
    });
  }

  #open(caller: Caller, { metalake, name }: ScheduleName): Promise<{ metalake: Entity; schedule: Schedule }> {
    return openSchedule(this.#context, caller, metalake, name);
  }

  async #hold(tx: Transaction, { id, name }: Schedule): Promise<Schedule> {
    const schedule = await holdSchedule(tx, id);
    if (!schedule) throw notFound(SCHEDULE, name);
    return schedule;
  }

  /** The template may have been renamed or deleted while the schedule was checked. */
  async #holdTemplate(tx: Transaction, metalake: Entity, template: string): Promise<void> {
    await tx.lock(JOBS_LOCK);
    await this.#context.jobs.templates.load(metalake, template, tx);
  }
}
