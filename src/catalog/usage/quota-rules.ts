// What the property quota.bytes means.
import { isAllowed } from '../../access/authorize.js';
import type { SnapshotChanges } from '../../formats/iceberg/snapshot-changes.js';
import type { Amounts } from '../../ledger/usage/figures.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { invalid, LakewardenError } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { bytesIn } from '../../support/bytes.js';

export const QUOTA_PROPERTY = 'quota.bytes';
const WARNING_SHARE = 0.8;

export type QuotaState = 'ok' | 'warning' | 'exceeded';

/** A value that is no size was stored before the property had a meaning, and is no quota. */
export function quotaOf({ name, properties }: Entity): number | undefined {
  const text = properties[QUOTA_PROPERTY];
  if (text === undefined || (name.kind !== 'catalog' && name.kind !== 'schema')) return undefined;
  return bytesIn(text) || undefined;
}

/** Kept files do not count, since those of an adopted or external table are not the catalog's to delete. */
export function usedBytes({ bytes, keptBytes }: Amounts): number {
  return bytes - keptBytes;
}

export function quotaState(used: number, quota: number | undefined): QuotaState {
  if (quota === undefined || used < quota * WARNING_SHARE) return 'ok';
  return used > quota ? 'exceeded' : 'warning';
}

/** Refuses to set, change or remove a quota unless it is a size, and the caller is an admin of `parent`. */
export function checkQuotaChange(
  caller: Caller,
  parent: Entity | undefined,
  before: Properties | undefined,
  after: Properties,
): void {
  const text = after[QUOTA_PROPERTY];
  if (text === before?.[QUOTA_PROPERTY]) return;
  if (parent && !isAllowed(caller, parent, 'admin')) {
    const above = `the ${parent.name.kind} ${formatName(parent.name)}`;
    throw new LakewardenError('forbidden', `Only an admin of ${above} may set or remove ${QUOTA_PROPERTY} below it`);
  }
  if (text === undefined) return;
  if (!parent) throw invalid(`${QUOTA_PROPERTY} is a property of a catalog or a schema, not of a metalake`);
  if (bytesIn(text) === 0) {
    throw invalid(`The property ${QUOTA_PROPERTY} must be a size above 0, such as 500GB, not '${text}'`);
  }
}

/**
 * Whether a commit leaves a table with more rows, going by its writer's counts. Files would be the wrong measure: a
 * delete or a compaction writes new ones, and must work when the quota is used up.
 */
export function addsRows({ snapshots = [] }: SnapshotChanges = {}): boolean {
  let rows = 0;
  for (const { operation = 'append', addedRows, removedRows = 0, addedPositionDeletes = 0 } of snapshots) {
    if (operation === 'append' && addedRows === undefined) return true;
    if (operation !== 'replace') rows += (addedRows ?? 0) - removedRows - addedPositionDeletes;
  }
  return rows > 0;
}
