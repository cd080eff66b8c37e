import type { Migration } from '../migration.js';

export const migration: Migration = () => [
  'create index dropped_tables_by_time on entities (dropped_at, id) where restorable_until is not null',
  'create index dropped_tables_by_name on entities (name, dropped_at, id) where restorable_until is not null',
  'drop index entities_by_drop',
  'create index entities_by_drop on entities (drop_id, restorable_until) where drop_id is not null',
  // Without it, each page of the ledger sorts all the rows of its states.
  'create index ledger_by_state_and_age on ledger (state, created_at, id)',
];
