// A client that may send a request twice gives it a key. The key is stored with the request's first event, and so in
// the transaction of its change: a duplicate, even on another server, finds the key taken and is rolled back.
import type { Queryable, Transaction } from '../db/database.js';
import { conflict } from '../model/errors.js';

declare module '../db/tables.js' {
  interface Tables {
    iceberg_requests: {
      principal: string;
      key: string;
      fingerprint: string;
      /** JSON of an `Outcome`. */
      outcome: string;
      expires_at: number;
    };
  }
}

declare module '../model/caller.js' {
  interface Caller {
    /** Set while a request with an `Idempotency-Key` runs. */
    requestKey?: RequestKey;
  }
}

export interface RequestKey {
  readonly row: { principal: string; key: string; fingerprint: string; expires_at: number };
  /** The transaction that inserted the row, which may yet be rolled back. */
  insertedIn?: Transaction;
  committed?: boolean;
}

/** False if the key is taken. `outcome` is what a duplicate will be answered from. */
export async function insertRequestKey(db: Queryable, { row }: RequestKey, outcome: object): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await db.sql
    .insertInto('iceberg_requests')
    .values({ ...row, outcome: JSON.stringify(outcome) })
    .onConflict((clash) => clash.doNothing())
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}

export async function claimRequestKey(tx: Transaction, key: RequestKey): Promise<void> {
  if (key.committed || key.insertedIn === tx) return;
  key.insertedIn = tx;
  if (!(await insertRequestKey(tx, key, {}))) throw conflict('The Idempotency-Key has just been used');
  tx.afterCommit(() => {
    key.committed = true;
  });
}
