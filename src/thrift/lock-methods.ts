import { method, methods } from './method.js';
import { i32, i64, list, string, struct } from './types.js';

export const LOCK_STATE = { acquired: 1, waiting: 2 } as const;
export const EXCLUSIVE_LOCK = 3;

const component = struct({
  type: [1, i32],
  level: [2, i32],
  dbName: [3, string],
  tableName: [4, string, '?'],
  partitionName: [5, string, '?'],
});
const lockRequest = struct({
  components: [1, list(component)],
  transaction: [2, i64, '?'],
  user: [3, string],
  host: [4, string],
  agent: [5, string, '?'],
});
const byId = { request: [1, struct({ id: [1, i64] })] } as const;
const lockResponse = struct({ id: [1, i64], state: [2, i32] });
const shownLock = struct({
  id: [1, i64],
  dbName: [2, string],
  tableName: [3, string, '?'],
  state: [5, i32],
  type: [6, i32],
  heartbeatAt: [8, i64],
  acquiredAt: [9, i64, '?'],
  user: [10, string],
  host: [11, string],
  agent: [13, string, '?'],
});

export const lockMethods = methods({
  lock: method({ request: [1, lockRequest] }, lockResponse, 'NoSuchTxn', 'TxnAborted'),
  check_lock: method(byId, lockResponse, 'NoSuchTxn', 'TxnAborted', 'NoSuchLock'),
  heartbeat: method(byId, undefined, 'NoSuchLock', 'NoSuchTxn', 'TxnAborted'),
  unlock: method(byId, undefined, 'NoSuchLock', 'TxnOpen'),
  show_locks: method(
    { request: [1, struct({ dbName: [1, string, '?'], tableName: [2, string, '?'] })] },
    struct({ locks: [1, list(shownLock), '?'] }),
  ),
});
