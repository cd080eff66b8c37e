import type { Migration } from '../migration.js';

export const migration: Migration = ({ id, text, integer }) => [
  // Led by the parent, it would tempt PostgreSQL to look for an exact name among all of its siblings.
  'create index entities_by_folded_name on entities (lower(name), parent_id, is_relation) where drop_id is null',

  `create table hive_folders (
    schema_id ${integer} primary key references entities (id) on delete cascade,
    base ${text} not null,
    generation ${integer} not null
  )`,

  `create table hive_locks (
    id ${id},
    catalog_id ${integer} not null references entities (id) on delete cascade,
    database_name ${text} not null,
    table_name ${text} not null,
    principal ${text} not null,
    user_name ${text} not null,
    host_name ${text} not null,
    agent ${text},
    acquired_at ${integer},
    heartbeat_at ${integer} not null
  )`,
  'create index hive_locks_by_table on hive_locks (catalog_id, database_name, table_name, id)',
];
