import type { Migration } from '../migration.js';

export const migration: Migration = ({ dialect, id, text, integer }) => {
  const sqlite = dialect === 'sqlite';
  const fromPayload = (key: string): string =>
    sqlite ? `json_extract(payload, '$.${key}')` : `(payload::json ->> '${key}')::bigint`;
  const freedFiles = sqlite
    ? `select expiry, json_extract(value, '$.location') from freed_files, json_each(files)`
    : `select expiry, value ->> 'location' from freed_files, json_array_elements(files::json)`;
  return [
    `alter table ledger add column identity ${text}`,

    `create table deletions (
      id ${text} primary key,
      state ${text} not null,
      reason ${text} not null,
      table_id ${integer},
      table_version ${integer},
      ledger_id ${text},
      requested_by ${text},
      forced ${integer} not null default 0,
      files ${integer} not null default 0,
      bytes ${integer} not null default 0,
      kept ${integer} not null default 0,
      result ${text},
      waits_for ${text},
      changed_at ${integer} not null default 0
    )`,
    'create unique index deletions_by_ledger_row on deletions (ledger_id) where ledger_id is not null',
    'create index deletions_by_table on deletions (table_id)',
    'create index deletions_by_state on deletions (state, changed_at)',
    `create table deletion_files (
      id ${id},
      deletion_id ${text} not null,
      location ${text} not null,
      size ${integer},
      modified_at ${integer}
    )`,
    'create index deletion_files_in_order on deletion_files (deletion_id, id)',

    // The purges and expiries that are under way join the one queue.
    `insert into deletions (id, state, reason, table_id, ledger_id, requested_by)
      select id, 'queued', 'drop', table_id, id, ended_by from ledger where id in (select ledger_id from ledger_files)`,
    'insert into deletion_files (deletion_id, location) select ledger_id, location from ledger_files order by id',
    'drop table ledger_files',
    `insert into deletions (id, state, reason, table_id, table_version)
      select key, 'queued', 'expiry', ${fromPayload('tableId')}, ${fromPayload('version')}
      from tasks where kind = 'maintenance.delete'`,
    `insert into deletion_files (deletion_id, location) ${freedFiles}
      where expiry in (select id from deletions) order by freed_files.id`,
    'drop table freed_files',
    "update tasks set kind = 'location.delete', payload = 'null' where kind = 'maintenance.delete'",

    // The default has every table that exists read once before anything more is deleted.
    `alter table entities add column unread ${integer} not null default 1`,
    'create index unread_entities on entities (format, id) where unread = 1',
    `create table table_reads (
      table_id ${integer} primary key references entities (id) on delete cascade,
      revision ${integer} not null,
      sources ${text} not null,
      problem ${text}
    )`,
    'create index failed_table_reads on table_reads (table_id) where problem is not null',
    `create table borrowings (
      id ${id},
      table_id ${integer} references entities (id) on delete set null,
      source ${text} not null,
      folder ${text} not null,
      whole ${integer} not null
    )`,
    'create unique index borrowings_by_table on borrowings (table_id, whole, source)',
    'create index borrowings_by_folder on borrowings (folder)',
    `create table borrowed_files (
      borrowing_id ${integer} not null,
      location ${text} not null,
      primary key (borrowing_id, location)
    )`,
    'create index borrowed_files_by_location on borrowed_files (location)',
  ];
};
