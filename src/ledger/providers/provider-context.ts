import type { LedgerContext } from '../rows.js';
import type { TableLocationContext } from './provider.js';

/** A frozen copy, so that a provider cannot change what the catalog goes on to store. */
export function providerContext<Extra extends object>(
  allocationId: string,
  context: LedgerContext,
  signal: AbortSignal,
  extra: Extra,
): TableLocationContext & Extra {
  const { tableIdentifier: identifier, format, existingData, principal } = context;
  return Object.freeze({
    allocationId,
    tableIdentifier: Object.freeze({ ...identifier, schema: Object.freeze([...identifier.schema]) }),
    format,
    tableProperties: Object.freeze({ ...context.tableProperties }),
    schemaProperties: Object.freeze({ ...context.schemaProperties }),
    catalogProperties: Object.freeze({ ...context.catalogProperties }),
    existingData,
    principal,
    signal,
    ...extra,
  });
}
