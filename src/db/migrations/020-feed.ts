import type { Migration } from '../migration.js';

export const migration: Migration = ({ dialect, text, integer }) => [
  `alter table audit add column position ${integer}`,
  `alter table audit add column ancestors ${text}`,
  'update audit set position = id',
  'create unique index audit_by_position on audit (position) where position is not null',
  'create index audit_unplaced on audit (id) where position is null',
  'create index audit_by_time on audit (at)',
  'create index audit_by_action on audit (action, id)',

  `create table feed (id ${text} primary key, trimmed ${integer} not null)`,
  `insert into feed values (${
    dialect === 'sqlite' ? 'lower(hex(randomblob(4)))' : 'left(gen_random_uuid()::text, 8)'
  }, 0)`,

  `create table feed_receivers (
    key ${text} primary key,
    position ${integer} not null,
    delivered_at ${integer},
    failing_since ${integer},
    failures ${integer} not null default 0,
    last_error ${text}
  )`,
];
