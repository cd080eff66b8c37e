import { expect } from 'vitest';
import { script } from '../jobs/support.js';

/** A time that no test lives to see. */
export const NEVER = '0 0 0 1 1 * 2999';
export const echo = script('echo', 'echo "$@"', '{{scheduled_time}}', '{{scheduled_date}}', '{{word:-hello}}');

/** Short ways to use the schedules of a server. */
export function schedulesOf(server, client = server.client) {
  const show = (name) => client.getSchedule({ name, runs: 100 });
  /** Oldest first. */
  const runs = async (name) => (await show(name)).runs.toReversed();
  const statuses = async (name) => (await runs(name)).map(({ status }) => status);
  return {
    show,
    runs,
    statuses,
    create: (name, template, settings) => client.createSchedule({ name, template, ...settings }),
    /** Waits until the runs are as expected, and returns them. */
    async until(name, expected) {
      await expect.poll(() => statuses(name)).toEqual(expected);
      return runs(name);
    },
    /** As if the schedule had last been looked at just before `time`. */
    async dueSince(name, time) {
      const { db, tasks } = server.services;
      await db.transaction(async (tx) => {
        const { id } = await tx.sql
          .updateTable('schedules')
          .set((row) => ({ next_at: Date.parse(time), revision: row('revision', '+', 1) }))
          .where('name', '=', name)
          .returning('id')
          .executeTakeFirstOrThrow();
        await tasks.queue('schedule').enqueue(tx, null, { key: String(id) });
      });
    },
  };
}

/** Midnight in UTC on the last three days of January 2020, and then never again before 2999. */
export const THREE_DAYS = '0 0 0 29-31 1 * 2020,2999';
export const [DAY_1, DAY_2, DAY_3] = [29, 30, 31].map((day) => `2020-01-${day}T00:00:00.000Z`);
