import type { Migration } from '../migration.js';

export const migration: Migration = ({ text, integer }) => [
  `create table trimmed_partitions (
    table_id ${integer} not null references entities (id) on delete cascade,
    sort_key ${text} not null,
    run ${text} not null,
    batch ${text} not null,
    trimmed_at ${integer} not null,
    deletes_in ${text},
    stored ${text} not null,
    primary key (table_id, sort_key)
  )`,
  'create index trimmed_partitions_by_batch on trimmed_partitions (batch)',
  'create index trimmed_partitions_by_run on trimmed_partitions (table_id, run, batch)',
];
