import { tableNameOf } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { isSecretProperty } from '../../support/secrets.js';
import { contextOf, type LedgerRow } from '../rows.js';

/** Whose a location was, for when its table, and perhaps its schema and catalog, are gone. */
export interface FormerOwner {
  readonly tableId: number | null;
  readonly catalogId: number;
  readonly createdAt: number;
  readonly path: readonly string[];
  /** The ids of the entities that were above the table. */
  readonly ancestors: readonly number[];
  readonly tableProperties: Properties;
  readonly schemaProperties: Properties;
  readonly catalogProperties: Properties;
}

function withoutSecrets(properties: Properties): Properties {
  return Object.fromEntries(Object.entries(properties).filter(([key]) => !isSecretProperty(key)));
}

export function formerOwnerOf(row: Pick<LedgerRow, 'context' | 'table_id' | 'catalog_id' | 'created_at'>): FormerOwner {
  const context = contextOf(row);
  return {
    tableId: row.table_id,
    catalogId: row.catalog_id,
    createdAt: row.created_at,
    path: tableNameOf(context.tableIdentifier).path,
    ancestors: context.dropped?.ancestors ?? context.ancestors ?? [row.catalog_id],
    tableProperties: withoutSecrets(context.tableProperties),
    schemaProperties: withoutSecrets(context.schemaProperties),
    catalogProperties: withoutSecrets((context.dropped ?? context).catalogProperties),
  };
}
