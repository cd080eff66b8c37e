import { sql, type Updateable } from 'kysely';
import type { Counter } from 'prom-client';
import type { Database } from '../../db/database.js';
import type { Tables } from '../../db/tables.js';
import { messageOf } from '../../model/errors.js';
import { backOff, sleep } from '../../support/back-off.js';
import type { Log } from '../../support/log.js';
import { maskPatterns } from '../../support/secrets.js';
import type { Task, TaskOutcome } from '../../tasks/task.js';
import { toCloudEvent } from '../cloud-event.js';
import type { Feed, FeedPage } from '../feed.js';
import type { Outgoing, Receiver } from './receiver.js';

declare module '../../db/tables.js' {
  interface Tables {
    feed_receivers: {
      key: string;
      /** Every event up to here has been delivered, or was not wanted. */
      position: number;
      delivered_at: number | null;
      failing_since: number | null;
      failures: number;
      last_error: string | null;
    };
  }
}

export interface DeliveryServices {
  readonly db: Database;
  readonly feed: Feed;
  readonly log: Log;
  readonly maxBackoff: number;
  readonly counters: Record<'delivered' | 'failures' | 'gaps', Pick<Counter<'receiver'>, 'inc'>>;
}

const PAGE_SIZE = 500;
const FIRST_BACKOFF = 500;
/** Events gather for this long between pages, so that the place is saved once for many commits, and not for each. */
const GATHER_MS = 100;

export function keyOf({ kind, name }: Pick<Receiver, 'kind' | 'name'>): string {
  return `${kind}:${name}`;
}

/** One server's turn at bringing a receiver its events. It lasts for as long as the server keeps the task. */
export class Delivery {
  readonly #services: DeliveryServices;
  readonly #receiver: Receiver;
  readonly #task: Task<null>;
  readonly #labels: { receiver: string };
  #failures = 0;

  constructor(services: DeliveryServices, receiver: Receiver, task: Task<null>) {
    this.#services = services;
    this.#receiver = receiver;
    this.#task = task;
    this.#labels = { receiver: keyOf(receiver) };
  }

  async run(): Promise<TaskOutcome> {
    const { db, feed, log, counters } = this.#services;
    const { signal } = this.#task;
    const { id: feedId } = await feed.state();
    const stored = db.sql.selectFrom('feed_receivers').selectAll().where('key', '=', this.#labels.receiver);
    let { position, failures } = await stored.executeTakeFirstOrThrow();
    this.#failures = failures;
    while (!signal.aborted) {
      const page = await feed.read(position, { actions: this.#receiver.actions, limit: PAGE_SIZE });
      if (page.missed) {
        counters.gaps.inc(this.#labels);
        log.warn(this.#labels, 'The retention removed events before a receiver got them. It goes on with the oldest');
      }
      if (page.events.length > 0) await this.#deliver(feedId, page);
      else if (page.next > position) await this.#save({ position: page.next, ...this.#recovered() });
      position = page.next;
      if (page.more) continue;
      await sleep(GATHER_MS, signal);
      await feed.wait(position, signal);
    }
    return { runAgainIn: 0 };
  }

  /** Returns once all of the page has arrived, or the task has been stopped. */
  async #deliver(feedId: string, { events, next }: FeedPage): Promise<void> {
    const { log, counters, maxBackoff } = this.#services;
    const { signal } = this.#task;
    const left = new Set<Outgoing>(events.map((row) => ({ row, event: toCloudEvent(feedId, row) })));
    while (left.size > 0 && !signal.aborted) {
      const before = left.size;
      let failure: string | undefined;
      try {
        await this.#receiver.send([...left], (sent) => left.delete(sent), signal);
      } catch (error) {
        failure = maskPatterns(messageOf(error).slice(0, 1000)).replaceAll('\0', '');
      }
      counters.delivered.inc(this.#labels, before - left.size);
      const [oldest] = left;
      const progress = {
        position: oldest ? oldest.row.position - 1 : next,
        delivered_at: left.size < before ? Date.now() : undefined,
      };
      if (signal.aborted && left.size > 0) await this.#save(progress);
      else if (failure === undefined) await this.#save({ ...progress, ...this.#recovered() });
      else {
        counters.failures.inc(this.#labels);
        log.warn({ ...this.#labels, error: failure }, 'Delivering events failed; it will be retried');
        await this.#save({ ...progress, failures: ++this.#failures, last_error: failure });
        await sleep(backOff(this.#failures - 1, FIRST_BACKOFF, maxBackoff, 0.25), signal);
      }
    }
  }

  #recovered(): Updateable<Tables['feed_receivers']> {
    this.#failures = 0;
    return { failures: 0, last_error: null };
  }

  /** A server that has lost the task saves nothing, so it cannot move the place of the one that has it now. */
  #save(change: Updateable<Tables['feed_receivers']>): Promise<void> {
    return this.#services.db.transaction(async (tx) => {
      await this.#task.confirm(tx);
      await tx.sql
        .updateTable('feed_receivers')
        .set({ ...change, failing_since: this.#failures > 0 ? sql`coalesce(failing_since, ${Date.now()})` : null })
        .where('key', '=', this.#labels.receiver)
        .execute();
    });
  }
}
