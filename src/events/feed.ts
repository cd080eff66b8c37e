import { setImmediate } from 'node:timers/promises';
import { type Expression, type SqlBool, sql } from 'kysely';
import type { Database } from '../db/database.js';
import { messageOf } from '../model/errors.js';
import { KeyedQueue } from '../support/keyed-queue.js';
import type { Log } from '../support/log.js';
import { SharedRun } from '../support/shared-run.js';
import { type FeedState, placeEvents, readFeedState } from './positions.js';
import type { EventRow } from './trail.js';

/** Positions rise by one with each event, in an order that every reader sees alike. */
export type FeedEvent = EventRow & { readonly position: number };

export interface FeedFilter {
  /** Such as `table.commit`, or `table.*` for all of a noun. */
  readonly actions?: readonly string[];
  readonly entityIds?: readonly number[];
  /** A full name, as `formatName` writes it: the events of what had this name or lay below it, and renames from there. */
  readonly name?: string;
}

export interface FeedPage {
  /** Oldest first. A page may be empty although there is more. */
  readonly events: FeedEvent[];
  /** The `after` of the next read. It also moves past events that the filter left out. */
  readonly next: number;
  /** Whether there are events after `next` already. */
  readonly more: boolean;
  /** The retention has removed events that came after `after`. The page has those that remain. */
  readonly missed: boolean;
}

interface Waiter {
  readonly after: number;
  readonly pollMs: number;
  wake(): void;
}

/** The most events that one read looks at, so that a filter which matches little holds nothing up. */
const WINDOW = 5000;
/** However many readers there are, they leave the other connections to requests. */
const READS_AT_ONCE = 2;
const BACKGROUND_POLL = 200;
/** With no reader, events on PostgreSQL still get their positions, so that the first reader finds no backlog. */
const IDLE_POLL = 2000;

/** A page ends with the event that takes its details past this many characters. */
const MAX_PAGE_LENGTH = 2_000_000;

function withinSize(events: FeedEvent[]): FeedEvent[] {
  let length = 0;
  const last = events.findIndex(({ detail }) => {
    length += detail?.length ?? 0;
    return length > MAX_PAGE_LENGTH;
  });
  return last < 0 ? events : events.slice(0, last + 1);
}

function isAtOrBelow(name: string, top: string): boolean {
  return name === top || name.startsWith(`${top}.`) || name.startsWith(`${top}:`);
}

function concerns({ name, action, detail }: FeedEvent, top: string): boolean {
  if (isAtOrBelow(name, top)) return true;
  return action.endsWith('.rename') && isAtOrBelow(JSON.parse(detail ?? '{}').from ?? '', top);
}

function startsWith(column: 'action' | 'name', prefix: string): Expression<SqlBool> {
  return sql`substr(${sql.ref(column)}, 1, ${sql.lit([...prefix].length)}) = ${prefix}`;
}

/** The events in an order in which none is skipped. It checks no access. */
export class Feed {
  readonly #db: Database;
  readonly #log: Log;
  readonly #waiters = new Set<Waiter>();
  readonly #reads = new KeyedQueue();
  readonly #looks = new SharedRun(() => placeEvents(this.#db));
  #readCount = 0;
  #timer: NodeJS.Timeout | undefined;
  #timerDue = Infinity;
  #running = false;
  #failing = false;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  start(): void {
    this.#running = true;
    this.#schedule();
  }

  async stop(): Promise<void> {
    this.#running = false;
    clearTimeout(this.#timer);
    await this.#looks.idle();
  }

  /** The position of the last event. Every change that was committed before the call is at or before it. */
  async end(): Promise<number> {
    return (await this.state()).end;
  }

  /** Callers share a look at the database. It starts after the last of them has asked, so it is fresh for all. */
  state(): Promise<FeedState> {
    return this.#looks.next();
  }

  /** The events after a position, which is 0 for all. Call it outside any transaction. */
  async read(after: number, { limit = 100, ...filter }: FeedFilter & { limit?: number } = {}): Promise<FeedPage> {
    const state = await this.state();
    return this.#reads.run([String(this.#readCount++ % READS_AT_ONCE)], async () => {
      // SQLite answers without I/O, so many readers, or one far behind, would otherwise keep requests waiting.
      await setImmediate();
      return this.#page(state, after, limit, filter);
    });
  }

  /** Returns once there is an event after the position, within about `pollMs`, or when the signal aborts. Never fails. */
  wait(after: number, signal: AbortSignal, pollMs = BACKGROUND_POLL): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#waiters.delete(waiter);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const waiter = { after, pollMs, wake };
      this.#waiters.add(waiter);
      signal.addEventListener('abort', wake);
      this.#lookIn(pollMs);
    });
  }

  async #page({ end, trimmed }: FeedState, after: number, limit: number, filter: FeedFilter): Promise<FeedPage> {
    const from = Math.max(after, trimmed);
    const upTo = Math.max(from, Math.min(end, from + WINDOW));
    const found = upTo > from ? await this.#select(from, upTo, limit, filter) : [];
    const rows = withinSize(found);
    const next = rows.length === limit || rows.length < found.length ? (rows.at(-1)?.position ?? upTo) : upTo;
    // Asked again after the rows were read, since a trim may have come in between.
    const missed = (upTo > from ? (await readFeedState(this.#db)).trimmed : trimmed) > after;
    const { name } = filter;
    const events = name === undefined ? rows : rows.filter((event) => concerns(event, name));
    return { events, next, more: next < end, missed };
  }

  #select(after: number, upTo: number, limit: number, { actions, entityIds, name }: FeedFilter): Promise<FeedEvent[]> {
    const { sql: db } = this.#db;
    // With its own limit, the inner query cannot be planned on an index of the filter, which would read past the window.
    const window = db
      .selectFrom('audit')
      .selectAll()
      .where('position', '>', after)
      .where('position', '<=', upTo)
      .orderBy('position')
      .limit(WINDOW);
    let query = db.selectFrom(window.as('audit')).selectAll().orderBy('position').limit(limit);
    if (actions) {
      query = query.where((is) =>
        is.or(
          actions.map((each) =>
            each.endsWith('*') ? startsWith('action', each.slice(0, -1)) : is('action', '=', each),
          ),
        ),
      );
    }
    if (entityIds) query = query.where('entity_id', 'in', entityIds.length > 0 ? entityIds : [0]);
    if (name !== undefined)
      query = query.where((is) => is.or([startsWith('name', name), is('action', 'like', '%.rename')]));
    return query.$narrowType<{ position: number }>().execute();
  }

  #schedule(): void {
    let delay = this.#db.dialect === 'postgres' ? IDLE_POLL : Infinity;
    for (const { pollMs } of this.#waiters) delay = Math.min(delay, pollMs);
    this.#lookIn(this.#failing ? Math.max(delay, BACKGROUND_POLL) : delay);
  }

  /** One timer serves all waiters, so a server asks the database no more often for a thousand readers than for one. */
  #lookIn(delay: number): void {
    const due = performance.now() + delay;
    if (!this.#running || due >= this.#timerDue) return;
    clearTimeout(this.#timer);
    this.#timerDue = due;
    this.#timer = setTimeout(() => this.#poll(), delay);
  }

  async #poll(): Promise<void> {
    try {
      const { end } = await this.state();
      // Only the timer wakes them. If each read did, two readers would keep each other busy for as long as commits come.
      for (const waiter of this.#waiters) if (waiter.after < end) waiter.wake();
      this.#failing = false;
    } catch (error) {
      if (!this.#failing) this.#log.warn({ error: messageOf(error) }, 'Cannot look for new events');
      this.#failing = true;
    }
    this.#timerDue = Infinity;
    this.#schedule();
  }
}
