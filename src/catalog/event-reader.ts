import { isAllowedAt } from '../access/authorize.js';
import type { CloudEvent } from '../client/endpoints/events.js';
import type { Database } from '../db/database.js';
import { toCloudEvent } from '../events/cloud-event.js';
import { cursorAt, expiredCursor, positionBefore, readCursor } from '../events/cursor.js';
import type { Feed, FeedEvent, FeedFilter } from '../events/feed.js';
import { Places } from '../events/places.js';
import type { FeedState } from '../events/positions.js';
import type { Caller } from '../model/caller.js';

interface EventRequest extends FeedFilter {
  /** A cursor, or `now`. */
  readonly after?: string;
  /** A time in milliseconds, in place of `after`. */
  readonly since?: number;
  /** In place of `after`: it starts at most this many events before the end of the feed. */
  readonly last?: number;
  readonly limit: number;
}

export interface EventPage {
  readonly items: CloudEvent[];
  readonly next: string;
  readonly more: boolean;
}

/** How soon a waiting request learns of an event. */
const POLL_MS = 25;
/** How long a request that does not wait goes on through events that are not for it. */
const SEARCH_MS = 500;
/** What is read at a time for a caller who may not see every event. */
const CHECKED_AT_ONCE = 500;

/** The nouns of events that tell no more than loading the entity would. */
const READABLE = /^(metalake|catalog|schema|table|view|partition|statistics|files|lock|policy|quota)\./;
const OF_JOBS = /^(job|template|schedule)\./;

/** The feed as a caller may see it. */
export class EventReader {
  readonly #db: Database;
  readonly #feed: Feed;
  readonly #tableTemplates: () => readonly string[];

  /** `tableTemplates` are those whose runs a table's writer may follow. */
  constructor(db: Database, feed: Feed, tableTemplates: () => readonly string[]) {
    this.#db = db;
    this.#feed = feed;
    this.#tableTemplates = tableTemplates;
  }

  /** If there is no event for the caller yet, it waits for one until `until` aborts. */
  async read(caller: Caller, request: EventRequest, until: AbortSignal): Promise<EventPage> {
    const { actions, name, limit } = request;
    const state = await this.#feed.state();
    const searchEnds = performance.now() + SEARCH_MS;
    const places = new Places(this.#db);
    const atOnce = caller.grants === 'all' ? limit : Math.max(limit, CHECKED_AT_ONCE);
    for (let position = await this.#start(state, request); ; ) {
      const page = await this.#feed.read(position, { actions, name, limit: atOnce });
      if (page.missed) throw expiredCursor(request.after ?? (await cursorAt(this.#db, state.id, position)));
      const items: CloudEvent[] = [];
      for (const event of page.events) {
        if (!(await this.#maySee(caller, event, places))) continue;
        const item = toCloudEvent(state.id, event);
        if (items.push(item) === limit) return { items, next: item.id, more: page.more || event.position < page.next };
      }
      position = page.next;
      if (items.length === 0 && !page.more) await this.#feed.wait(position, until, POLL_MS);
      const goesOn = !until.aborted || (page.more && performance.now() < searchEnds);
      if (items.length > 0 || !goesOn) {
        return { items, next: await cursorAt(this.#db, state.id, position), more: page.more };
      }
    }
  }

  async #start(state: FeedState, { after, since, last = Infinity }: EventRequest): Promise<number> {
    if (after === 'now') return state.end;
    if (after !== undefined) return readCursor(this.#db, state, after);
    const oldest = since === undefined ? state.trimmed : await positionBefore(this.#db, state, since);
    return Math.max(oldest, state.end - last);
  }

  /** An event needs the role that shows the same facts elsewhere. A kind that is not named here needs `admin`. */
  async #maySee(caller: Caller, event: FeedEvent, places: Places): Promise<boolean> {
    if (caller.grants === 'all') return true;
    const { action, detail } = event;
    const place = await places.of(event);
    if (READABLE.test(action)) return isAllowedAt(caller, place, 'read');
    // The ledger is for the administrators of a catalog, and not for those of a schema.
    if (action.startsWith('location.')) return isAllowedAt(caller, place.slice(-2), 'admin');
    if (!OF_JOBS.test(action)) return isAllowedAt(caller, place, 'admin');
    if (isAllowedAt(caller, place, 'run-job')) return true;
    const isTableRun = action.startsWith('job.') && event.entity_id !== null;
    return (
      isTableRun &&
      this.#tableTemplates().includes(JSON.parse(detail ?? '{}').template) &&
      isAllowedAt(caller, place, 'write')
    );
  }
}
