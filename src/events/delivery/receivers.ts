import type { ReceiverReply } from '../../client/endpoints/events.js';
import { toTime } from '../../client/fields.js';
import { invalid } from '../../model/errors.js';
import type { Tasks } from '../../tasks/tasks.js';
import { Delivery, type DeliveryServices, keyOf } from './delivery.js';
import type { Receiver } from './receiver.js';

const TASK_PREFIX = 'deliver.';
/** A task that has been due for this long is one that no running server knows. */
const UNCLAIMED_MS = 600_000;

/** A kind for each receiver, so that one which hangs takes no other's worker, and only a server that has it claims it. */
const taskOf = (receiver: Receiver): string => TASK_PREFIX + keyOf(receiver);

/** This server's webhooks and sinks. */
export class Receivers {
  readonly #services: DeliveryServices;
  readonly #tasks: Tasks;
  readonly #receivers: Receiver[] = [];

  constructor(services: DeliveryServices, tasks: Tasks) {
    this.#services = services;
    this.#tasks = tasks;
  }

  /** One that is new starts at the end of the feed. Call it before the server takes requests, so that it misses none. */
  async add(receiver: Receiver): Promise<void> {
    const { db, feed, counters } = this.#services;
    const key = keyOf(receiver);
    if (this.#receivers.some((other) => keyOf(other) === key))
      throw invalid(`Two ${receiver.kind}s are named ${receiver.name}`);
    this.#receivers.push(receiver);
    for (const counter of Object.values(counters)) counter.inc({ receiver: key }, 0);
    const queue = this.#tasks.register<null>({
      name: taskOf(receiver),
      concurrency: 1,
      run: (task) => new Delivery(this.#services, receiver, task).run(),
    });
    const position = await feed.end();
    db.reserve?.makeRoom();
    await db.transaction(async (tx) => {
      await queue.enqueue(tx, null, { key: 'all' });
      await tx.sql
        .insertInto('feed_receivers')
        .values({ key, position, failures: 0 })
        .onConflict((clash) => clash.doNothing())
        .execute();
    });
  }

  /** Any server can tell, whichever one delivers. */
  async status(): Promise<ReceiverReply[]> {
    const { db, feed } = this.#services;
    if (this.#receivers.length === 0) return [];
    const rows = await db.sql
      .selectFrom('feed_receivers')
      .selectAll()
      .select((query) =>
        query
          .selectFrom('audit')
          .select('at')
          .whereRef('audit.position', '>', 'feed_receivers.position')
          .orderBy('audit.position')
          .limit(1)
          .as('waiting_since'),
      )
      .execute();
    const end = await feed.end();
    return this.#receivers.flatMap((receiver) =>
      rows
        .filter(({ key }) => key === keyOf(receiver))
        .map((row) => ({
          name: receiver.name,
          kind: receiver.kind,
          target: receiver.target,
          types: receiver.actions && [...receiver.actions],
          status: row.failures > 0 ? 'failing' : 'ok',
          behind: end - row.position,
          waitingSince: toTime(row.waiting_since),
          deliveredAt: toTime(row.delivered_at),
          failingSince: toTime(row.failing_since),
          failures: row.failures,
          lastError: row.last_error ?? undefined,
        })),
    );
  }

  /** Ends the tasks of receivers that were taken out of the settings. Their places stay, in case they come back. */
  async sweep(): Promise<void> {
    const { db } = this.#services;
    await db.sql
      .deleteFrom('tasks')
      .where('kind', 'like', `${TASK_PREFIX}%`)
      .where('kind', 'not in', ['', ...this.#receivers.map(taskOf)])
      .where((is) => is('due_at', '<', is(db.now, '-', UNCLAIMED_MS)))
      .execute();
  }
}
