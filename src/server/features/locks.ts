import { checkLockChanges } from '../../catalog/locks/changes.js';
import { LockService } from '../../catalog/locks/service.js';
import { type DynamoDbAccess, LockStores } from '../../catalog/locks/stores.js';
import type { TableLocks } from '../../catalog/locks/table-locks.js';
import { DatabaseLockProvider } from '../../locks/database.js';
import { resolveEndpoint, resolveSettings } from '../../locks/dynamodb/settings.js';
import { readHudiLockSettings } from '../../locks/hudi-settings.js';
import { checkLease } from '../../locks/lease.js';
import { pluginProvider } from '../../locks/plugin-provider.js';
import { handleLocks } from '../../protocols/warden/locks.js';
import { defined } from '../../support/defined.js';
import type { Core } from '../core.js';

export interface LocksServices {
  readonly tableLocks: TableLocks;
  readonly holdDropped: LockService['holdDropped'];
}

/** A shorter lease would be lost to any pause of the server or of DynamoDB. */
const SHORTEST_OWN_LEASE_MS = 3000;

/** Undefined unless the operator said where DynamoDB is, so that no property makes the server call AWS by itself. */
async function dynamoDbAccess({ locks }: Core['config']): Promise<DynamoDbAccess | undefined> {
  const { hudiConfig, requestTimeout, allowedTables, allowedRegions, allowedEndpoints, ...given } = locks.dynamodb;
  if ((hudiConfig ?? given.table ?? given.region ?? given.endpoint) === undefined) return undefined;
  const file = hudiConfig === undefined ? undefined : await readHudiLockSettings(hudiConfig);
  return {
    settings: resolveSettings({ ...file?.dynamodb, ...defined(given), requestTimeoutMs: requestTimeout }, locks.lease),
    keyOptions: file?.keys ?? {},
    allowedTables,
    allowedRegions: allowedRegions.map((region) => region.toLowerCase()),
    allowedEndpoints: allowedEndpoints.map(resolveEndpoint),
  };
}

export async function setUpLocks(core: Core): Promise<LocksServices> {
  const { config, db, catalog } = core;
  const plugins = core.plugins.lockProviders.map((create) => pluginProvider(create(), config.providerTimeout));
  const stores = new LockStores(new DatabaseLockProvider(db), plugins, await dynamoDbAccess(config));
  core.onStop(() => stores.close());
  const services = {
    ...core,
    stores,
    defaultLeaseMs: checkLease(config.locks.lease, 'locks.lease'),
    // After a crash, the lock of a task should come free when the task does.
    ownLeaseMs: checkLease(Math.max(config.tasks.lease, SHORTEST_OWN_LEASE_MS), 'tasks.lease'),
  };
  const tableLocks = new LockService(services);
  catalog.onChange(checkLockChanges(stores));
  handleLocks(core.warden, tableLocks, services);
  return { tableLocks, holdDropped: tableLocks.holdDropped };
}
