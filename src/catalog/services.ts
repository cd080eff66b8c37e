import type { Transaction } from '../db/database.js';
import type { Allocator } from '../ledger/allocator.js';
import type { Deletions } from '../ledger/gate/deletions.js';
import type { Reclaimer } from '../ledger/reclaimer.js';
import type { References } from '../ledger/references/references.js';
import type { LocationServices } from '../ledger/services.js';
import type { Entity } from '../model/entity.js';
import type { Entities } from './entities.js';
import type { Quotas } from './usage/quotas.js';

/** Runs in the transaction that changes an entity, and refuses the change by throwing. */
export type ChangeHook = (tx: Transaction, before: Entity | undefined, after: Entity) => Promise<void>;

/** What the parts of the catalog work with. */
export interface CatalogServices extends LocationServices {
  readonly entities: Entities;
  readonly references: References;
  readonly deletions: Deletions;
  readonly allocator: Allocator;
  readonly reclaimer: Reclaimer;
  readonly quotas: Quotas;
  readonly changeHooks: readonly ChangeHook[];
}

export async function runChangeHooks(
  { changeHooks }: CatalogServices,
  ...change: Parameters<ChangeHook>
): Promise<void> {
  for (const hook of changeHooks) await hook(...change);
}
