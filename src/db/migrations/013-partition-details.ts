import type { Migration } from '../migration.js';

export const migration: Migration = ({ dialect, text, integer }) => [
  ...['location', 'resolved', 'format', 'properties', 'data'].map(
    (column) => `alter table partitions add column ${column} ${text}`,
  ),
  'create index partitions_by_resolved on partitions (table_id, resolved) where resolved is not null',
  `create table column_statistics (
    table_id ${integer} not null references entities (id) on delete cascade,
    partition_key ${text} not null,
    column_name ${text} not null,
    data ${text} not null,
    primary key (table_id, partition_key, column_name)
  )${dialect === 'sqlite' ? ' without rowid' : ''}`,
];
