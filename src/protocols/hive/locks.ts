import type { HiveLock, HiveLocks } from '../../hive/locks.js';
import type { Caller } from '../../model/caller.js';
import { enclosing } from '../../model/entity.js';
import { hasType, invalid, unsupported } from '../../model/errors.js';
import { checkName } from '../../model/names.js';
import { EXCLUSIVE_LOCK, LOCK_STATE, lockMethods as methods } from '../../thrift/lock-methods.js';
import type { HiveContext } from './context.js';
import { hiveName, withoutCatalog } from './names.js';

const MAX_LABEL_LENGTH = 1024;

function stateOf({ id, acquired_at }: HiveLock): { id: bigint; state: number } {
  return { id: BigInt(id), state: acquired_at === null ? LOCK_STATE.waiting : LOCK_STATE.acquired };
}

/** An id too large for a number is no lock's, and neither is 0. */
function toId(id: bigint): number {
  return Number.isSafeInteger(Number(id)) ? Number(id) : 0;
}

export function handleLocks({ service, names, catalog }: HiveContext, locks: HiveLocks): void {
  service.handle(methods.lock, async (caller, { request: { components, transaction, user, host, agent } }) => {
    const [{ dbName = '', tableName, partitionName, type } = {}, ...more] = components;
    if (transaction || more.length > 0 || !tableName || partitionName || type !== EXCLUSIVE_LOCK) {
      throw unsupported('Only an exclusive lock on one table is served. Transactional Hive tables are not supported');
    }
    if ([user, host, agent ?? ''].some(({ length }) => length > MAX_LABEL_LENGTH)) {
      throw invalid(`A lock's user, host and agent are limited to ${MAX_LABEL_LENGTH} characters each`);
    }
    checkName('table', tableName);
    const name = await names.tableName(caller, dbName, tableName);
    const table = await catalog.entities.find(caller, name, 'write');
    const schema = table?.parent ?? (await names.schema(caller, dbName, 'write'));
    const request = {
      database_name: hiveName(schema.name),
      table_name: hiveName(name),
      user_name: user,
      host_name: host,
    };
    return stateOf(await locks.request(caller, enclosing(schema, 'catalog'), { ...request, agent: agent ?? null }));
  });
  service.handle(methods.check_lock, async (caller, { request }) =>
    stateOf(await locks.check(caller, toId(request.id))),
  );
  service.handle(methods.heartbeat, (caller, { request }) => locks.heartbeat(caller, toId(request.id)));
  service.handle(methods.unlock, (caller, { request }) => locks.release(caller, toId(request.id)));

  async function maySee(caller: Caller, { principal, database_name, table_name }: HiveLock): Promise<boolean> {
    if (principal === caller.principal || caller.grants === 'all') return true;
    try {
      await catalog.entities.find(caller, await names.tableName(caller, database_name, table_name), 'read');
      return true;
    } catch (error) {
      if (hasType(error, 'forbidden', 'conflict')) return false;
      throw error;
    }
  }

  service.handle(methods.show_locks, async (caller, { request: { dbName = '', tableName } }) => {
    const served = await catalog.entities.resolveInUse(caller, names.catalog, 'see');
    const shown = [];
    for (const lock of await locks.list(served, withoutCatalog(dbName).toLowerCase(), tableName?.toLowerCase())) {
      if (!(await maySee(caller, lock))) continue;
      shown.push({
        ...stateOf(lock),
        dbName: lock.database_name,
        tableName: lock.table_name,
        type: EXCLUSIVE_LOCK,
        heartbeatAt: BigInt(lock.heartbeat_at),
        acquiredAt: lock.acquired_at === null ? undefined : BigInt(lock.acquired_at),
        user: lock.user_name,
        host: lock.host_name,
        agent: lock.agent ?? undefined,
      });
    }
    return { locks: shown };
  });
}
