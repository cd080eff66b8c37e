// PostgreSQL gives a row its id when it is inserted, so a lower id can become visible after a higher one, and a reader
// that followed ids would skip it. The feed follows positions, which rows get after their commit, one batch at a time.
import { type RawBuilder, sql } from 'kysely';
import type { Database, Queryable } from '../db/database.js';
import { statement } from '../db/statement.js';

declare module '../db/tables.js' {
  interface Tables {
    /** One row. */
    feed: {
      /** Tells this installation's cursors from another's. */
      id: string;
      /** The highest position that the retention has removed. */
      trimmed: number;
    };
  }
}

export interface FeedState {
  readonly id: string;
  readonly trimmed: number;
  /** The highest position so far. */
  readonly end: number;
  /** 1 if a committed event has no position yet. */
  readonly unplaced: number;
}

const BATCH_SIZE = 2000;

const lastPosition = sql<number>`coalesce(
  (select max(position) from audit where position > (select trimmed from feed)), (select trimmed from feed))`;

/** SQLite commits in the order of its inserts, so there a row gets its position at once, and is written only once. */
export function positionAtInsert({ dialect }: Queryable): RawBuilder<number | null> {
  return dialect === 'sqlite' ? sql`${lastPosition} + 1` : sql`null`;
}

const selectState = statement(
  () => sql<FeedState>`
    select id, trimmed, ${lastPosition} as "end",
      coalesce((select 1 from audit where position is null order by audit.id limit 1), 0) as unplaced
    from feed`,
);

const placeBatch = statement(
  () => sql`
    with batch as materialized (
      select id, ${lastPosition} + row_number() over (order by id) as position
      from (select id from audit where position is null order by id limit ${sql.lit(BATCH_SIZE)}) oldest
    )
    update audit set position = batch.position from batch where audit.id = batch.id`,
);

export async function readFeedState(db: Queryable): Promise<FeedState> {
  const [state] = (await selectState(db, {})).rows;
  if (!state) throw new Error('The table feed has lost its row');
  return state;
}

/** Gives a position to every event that was committed before the call. */
export async function placeEvents(db: Database): Promise<FeedState> {
  const state = await readFeedState(db);
  if (!state.unplaced) return state;
  for (let placed = BATCH_SIZE; placed === BATCH_SIZE; ) {
    placed = await db.transaction(async (tx) => {
      // One batch is committed before the next is numbered, so no position becomes visible before a lower one.
      await tx.lock('feed');
      return Number((await placeBatch(tx, {})).numAffectedRows);
    });
  }
  return readFeedState(db);
}
