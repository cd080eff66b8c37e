import type { Migration } from '../migration.js';

export const migration: Migration = ({ text, integer }) => [
  `alter table tokens add column group_names ${text}`,
  `alter table entities add column is_protected ${integer} not null default 0`,
  'create index protected_tables on entities (parent_id) where is_protected = 1',
];
