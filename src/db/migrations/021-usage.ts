import type { Migration } from '../migration.js';

export const migration: Migration = ({ text, integer }) => [
  // No foreign key, since the days of a location are kept for longer than its ledger row.
  `create table usage_locations (
    ledger_id ${text} primary key,
    standing ${text} not null,
    files ${integer} not null,
    bytes ${integer} not null,
    history_bytes ${integer} not null,
    measured_at ${integer},
    tried_at ${integer} not null,
    error ${text},
    owner ${text}
  )`,
  "create index gone_usage_locations on usage_locations (tried_at, ledger_id) where standing = 'gone'",
  `create table usage_days (
    ledger_id ${text} not null,
    day ${integer} not null,
    standing ${text} not null,
    files ${integer} not null,
    bytes ${integer} not null,
    history_bytes ${integer} not null,
    primary key (ledger_id, day)
  )`,
  `create table usage_totals (
    entity_id ${integer} primary key references entities (id) on delete cascade,
    figures ${text} not null,
    quota_state ${text} not null,
    counted_at ${integer} not null
  )`,
];
