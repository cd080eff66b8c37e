import { z } from 'zod';
import { conflict } from '../../model/errors.js';
import { optional } from '../../support/validate.js';
import type { TableMetadata } from './metadata.js';
import { NO_UUID } from './parse.js';
import { oneOf } from './shapes.js';
import { int, type Long, long, own } from './values.js';

export const tableRequirementShape = oneOf('type', 'requirement', [
  z.object({ type: z.literal('assert-create') }),
  z.object({ type: z.literal('assert-table-uuid'), uuid: optional(z.string()) }),
  z.object({ type: z.literal('assert-ref-snapshot-id'), ref: z.string(), 'snapshot-id': optional(long) }),
  z.object({ type: z.literal('assert-last-assigned-field-id'), 'last-assigned-field-id': int }),
  z.object({ type: z.literal('assert-current-schema-id'), 'current-schema-id': int }),
  z.object({ type: z.literal('assert-last-assigned-partition-id'), 'last-assigned-partition-id': int }),
  z.object({ type: z.literal('assert-default-spec-id'), 'default-spec-id': int }),
  z.object({ type: z.literal('assert-default-sort-order-id'), 'default-sort-order-id': int }),
]);

export type TableRequirement = z.output<typeof tableRequirementShape>;

function changed(what: string, expected: Long, actual: Long): string | undefined {
  return expected === actual ? undefined : `${what} changed: expected id ${expected} != ${actual}`;
}

function refFailure(base: TableMetadata, name: string, expected: Long | undefined): string | undefined {
  const ref = own(base.refs, name);
  if (!ref) return expected === undefined ? undefined : `branch or tag ${name} is missing, expected ${expected}`;
  if (expected === undefined) return `${ref.type} ${name} was created concurrently`;
  return changed(`${ref.type} ${name} has`, expected, ref['snapshot-id']);
}

function failure(base: TableMetadata, requirement: TableRequirement): string | undefined {
  switch (requirement.type) {
    case 'assert-create':
      return 'table already exists';
    case 'assert-table-uuid': {
      const uuid = base['table-uuid'];
      const holds = uuid === NO_UUID || uuid.toLowerCase() === requirement.uuid?.toLowerCase();
      return holds ? undefined : `UUID does not match: expected ${requirement.uuid} != ${uuid}`;
    }
    case 'assert-ref-snapshot-id':
      return refFailure(base, requirement.ref, requirement['snapshot-id']);
    case 'assert-last-assigned-field-id':
      return changed('last assigned field id', requirement['last-assigned-field-id'], base['last-column-id']);
    case 'assert-current-schema-id':
      return changed('current schema', requirement['current-schema-id'], base['current-schema-id']);
    case 'assert-last-assigned-partition-id':
      return changed(
        'last assigned partition id',
        requirement['last-assigned-partition-id'],
        base['last-partition-id'],
      );
    case 'assert-default-spec-id':
      return changed('default partition spec', requirement['default-spec-id'], base['default-spec-id']);
    case 'assert-default-sort-order-id':
      return changed('default sort order', requirement['default-sort-order-id'], base['default-sort-order-id']);
  }
}

/** Throws a `conflict` for the first requirement that an existing table does not meet. */
export function checkRequirements(base: TableMetadata, requirements: readonly TableRequirement[]): void {
  for (const requirement of requirements) {
    const reason = failure(base, requirement);
    if (reason) throw conflict(`Requirement failed: ${reason}`);
  }
}
