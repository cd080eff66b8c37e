import type { Caller, Role } from '../model/caller.js';
import { type Entity, isTable, lineage, whyMirrored } from '../model/entity.js';
import { LakewardenError } from '../model/errors.js';
import { formatName } from '../model/names.js';

/**
 * - `see`: know that it exists. A grant on anything inside a metalake, catalog or schema is enough.
 * - `read`: load a table, its partitions and its files.
 * - `write`: create, change, lock and drop tables, and create schemas.
 * - `unlist`: take a table out of the catalog without its files, and put it back. Unlike `write`, a mirror allows it.
 * - `admin`: change and drop metalakes, catalogs and schemas, attach policies, grant roles.
 * - `run-job`: start, watch and cancel jobs.
 */
export type Action = 'see' | 'read' | 'write' | 'unlist' | 'admin' | 'run-job';

const sufficientRoles: Record<Action, readonly Role[]> = {
  see: ['reader', 'writer', 'admin'],
  read: ['reader', 'writer', 'admin'],
  write: ['writer', 'admin'],
  unlist: ['writer', 'admin'],
  admin: ['admin'],
  'run-job': ['job-runner'],
};

/** Another catalog owns a mirror, so no role lets anyone but an import from there write it. */
function mirrorRefusal({ importing }: Caller, entity: Entity | undefined): string | undefined {
  if (!entity || !isTable(entity)) return undefined;
  if (!importing?.mirror) return whyMirrored(entity);
  // The table may have been taken over while the import was at work.
  const isOwn = entity.origin?.mirror && entity.origin.source === importing.source;
  return isOwn ? undefined : `${formatName(entity.name)} is not a mirror of a table in ${importing.source}`;
}

export function refuseIfMirror(caller: Caller, entity: Entity | undefined): void {
  const reason = mirrorRefusal(caller, entity);
  if (reason) throw new LakewardenError('forbidden', reason);
}

/** The one place that decides access. With no entity, the action concerns the whole server. */
export function isAllowed(caller: Caller, entity: Entity | undefined, action: Action): boolean {
  const { grants } = caller;
  if (action === 'write' && mirrorRefusal(caller, entity)) return false;
  if (grants === 'all') return true;
  if (action === 'see' && entity && (grants.ancestors.has(entity.id) || grants.roles.has(entity.id))) return true;
  return isAllowedAt(
    caller,
    lineage(entity).map(({ id }) => id),
    action,
  );
}

/** Whether a role on one of these entities allows an action. For what is known only by ids, as a past event is. */
export function isAllowedAt({ grants }: Caller, ids: readonly number[], action: Action): boolean {
  return (
    grants === 'all' || ids.some((id) => grants.roles.get(id)?.some((role) => sufficientRoles[action].includes(role)))
  );
}

export function forbidden(caller: Caller, action: Action, what: string): LakewardenError {
  const role = sufficientRoles[action][0];
  return new LakewardenError('forbidden', `${caller.principal} lacks the role ${role} on ${what}`);
}

export function authorize(caller: Caller, entity: Entity, action: Action): void {
  if (isAllowed(caller, entity, action)) return;
  if (action === 'write' && isAllowed(caller, entity, 'unlist')) refuseIfMirror(caller, entity);
  throw forbidden(caller, action, formatName(entity.name));
}

/** `what` completes "Only a server administrator may …". */
export function requireServerAdmin(caller: Caller, what: string): void {
  if (caller.grants !== 'all') throw new LakewardenError('forbidden', `Only a server administrator may ${what}`);
}
