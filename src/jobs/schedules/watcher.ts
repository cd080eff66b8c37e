import { WATCHED_EVENTS } from '../../client/endpoints/schedules.js';
import type { Transaction } from '../../db/database.js';
import type { FeedEvent, FeedPage } from '../../events/feed.js';
import { sleep } from '../../support/back-off.js';
import { HOUR, parseDuration } from '../../support/duration.js';
import type { TaskOutcome } from '../../tasks/task.js';
import type { TaskQueue } from '../../tasks/task-queue.js';
import type { ScheduleContext } from './context.js';
import { matches, ownEventsOf } from './matching.js';
import type { Schedule } from './schedule.js';
import { holdSchedule, readClock, swap, toSchedule } from './store.js';

declare module '../../db/tables.js' {
  interface Tables {
    /** One row: the position in the feed up to which events have been passed on to schedules. */
    schedule_feed: { position: number };
  }
}

const EVENTS_AT_ONCE = 500;

/** A table that never falls quiet still gets its runs. */
export function endOfQuiet(quiet: number, firstEventAt: number, now: number): number {
  return Math.min(now + quiet, firstEventAt + Math.max(10 * quiet, HOUR));
}

/**
 * Reads the feed for all schedules that watch a table, and starts their quiet periods. Its position moves in the
 * transaction that does so, so each event counts once. One server at a time follows the feed, as a task.
 */
export class Watcher {
  readonly #context: ScheduleContext;
  readonly #queue: TaskQueue<null>;
  readonly #wakeSchedule: (tx: Transaction, scheduleId: number) => Promise<void>;

  constructor(context: ScheduleContext, wakeSchedule: (tx: Transaction, scheduleId: number) => Promise<void>) {
    this.#context = context;
    this.#wakeSchedule = wakeSchedule;
    this.#queue = context.tasks.register<null>({
      name: 'schedule.watch',
      concurrency: 1,
      run: ({ signal }) => this.#follow(signal),
    });
  }

  wake(tx: Transaction): Promise<void> {
    return this.#queue.enqueue(tx, null, { key: 'all' });
  }

  /** Passes on every event that was committed before the call. Returns the position, or undefined if nothing is watched. */
  async catchUp(signal: AbortSignal): Promise<number | undefined> {
    const { db, feed } = this.#context;
    const end = await feed.end();
    for (;;) {
      signal.throwIfAborted();
      const { position, earliest } = await db.sql
        .selectFrom('schedule_feed')
        .select('position')
        .select((query) =>
          query
            .selectFrom('schedules')
            .select(({ fn }) => fn.min('watching_after').as('first'))
            .as('earliest'),
        )
        .executeTakeFirstOrThrow();
      if (earliest === null) return undefined;
      const after = Math.max(position, earliest);
      if (after >= end) return after;
      await this.#passOn(position, await feed.read(after, { actions: WATCHED_EVENTS, limit: EVENTS_AT_ONCE }));
    }
  }

  async #follow(signal: AbortSignal): Promise<TaskOutcome> {
    const { feed, tasks } = this.#context;
    const { pollInterval } = tasks.settings;
    while (!signal.aborted) {
      const position = await this.catchUp(signal);
      if (position === undefined) return undefined;
      // On a busy server, this makes one transaction serve many events.
      await sleep(pollInterval / 4, signal);
      await feed.wait(position, signal, pollInterval / 4);
    }
    return { runAgainIn: 0 };
  }

  async #passOn(from: number, page: FeedPage): Promise<void> {
    const affected = await this.#affectedBy(page);
    await this.#context.db.transaction(async (tx) => {
      const moved = tx.sql.updateTable('schedule_feed').set({ position: page.next }).where('position', '=', from);
      // Someone else has passed these events on.
      if ((await moved.executeTakeFirstOrThrow()).numUpdatedRows === 0n) return;
      for (const schedule of affected) await this.#startQuiet(tx, schedule);
    });
  }

  /** The schedules are read after the events, so that one which was created before an event cannot be overlooked. */
  async #affectedBy({ events, missed, next }: FeedPage): Promise<Schedule[]> {
    const { db, log } = this.#context;
    const watching = db.sql.selectFrom('schedules').selectAll().where('watching_after', 'is not', null).orderBy('id');
    if (missed) {
      log.warn(
        { next },
        'Events passed audit.retention before schedules saw them. Each schedule that watches a table runs once',
      );
      return (await watching.execute()).map(toSchedule);
    }
    const tableIds = [...new Set(events.flatMap((event) => event.entity_id ?? []))];
    if (tableIds.length === 0) return [];
    const affected: Schedule[] = [];
    for (const row of await watching.where('watched_id', 'in', tableIds).execute()) {
      const schedule = toSchedule(row);
      if (await this.#isSetOff(schedule, events)) affected.push(schedule);
    }
    return affected;
  }

  async #isSetOff(schedule: Schedule, events: readonly FeedEvent[]): Promise<boolean> {
    const { db, jobs } = this.#context;
    const { trigger, watched, watchingAfter = Infinity, template } = schedule;
    if ('cron' in trigger) return false;
    const matching = events.filter(
      (event) => event.entity_id === watched?.id && event.position > watchingAfter && matches(trigger, event),
    );
    if (matching.length === 0) return false;
    return !matching.every(await ownEventsOf(db, schedule, jobs.templates.onTables().includes(template)));
  }

  async #startQuiet(tx: Transaction, seen: Schedule): Promise<void> {
    const schedule = await holdSchedule(tx, seen.id);
    // It may have been paused, or given another trigger, since.
    if (!schedule || schedule.watchingAfter !== seen.watchingAfter || 'cron' in schedule.trigger) return;
    const now = await readClock(tx);
    const firstEventAt = schedule.firstEventAt ?? now;
    const nextAt = endOfQuiet(parseDuration(schedule.trigger.quiet, 'quiet'), firstEventAt, now);
    // With no quiet period, or past the longest wait, the run that is due stays due. A swap would only set it back.
    if (schedule.nextAt !== undefined && schedule.nextAt <= now && nextAt <= now) return;
    await swap(tx, schedule, { next_at: nextAt, first_event_at: firstEventAt });
    await this.#wakeSchedule(tx, schedule.id);
  }
}
