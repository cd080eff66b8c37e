import type { Migration } from '../migration.js';

export const migration: Migration = ({ id, text, integer }) => [
  // A schedule outlives its tables, so that it can say why it has stopped and be pointed at another.
  `create table schedules (
    id ${id},
    metalake_id ${integer} not null references entities (id) on delete cascade,
    name ${text} not null,
    template ${text} not null,
    table_id ${integer},
    watched_id ${integer},
    definition ${text} not null,
    owner ${text} not null,
    paused ${integer} not null,
    revision ${integer} not null default 1,
    next_at ${integer},
    watching_after ${integer},
    first_event_at ${integer},
    retry_at ${integer},
    created_by ${text} not null,
    created_at ${integer} not null,
    modified_by ${text},
    modified_at ${integer}
  )`,
  'create unique index schedules_by_name on schedules (metalake_id, name)',
  'create index schedules_by_watched on schedules (watched_id) where watched_id is not null',
  'create index schedules_by_start on schedules (watching_after) where watching_after is not null',

  `create table schedule_runs (
    id ${id},
    schedule_id ${integer} not null references schedules (id) on delete cascade,
    scheduled_at ${integer} not null,
    cause ${text} not null,
    attempt ${integer} not null,
    run_id ${integer},
    status ${text},
    reason ${text},
    finished_at ${integer}
  )`,
  'create index schedule_runs_by_schedule on schedule_runs (schedule_id, id)',
  'create index schedule_runs_by_run on schedule_runs (run_id) where run_id is not null',

  `create table schedule_feed (position ${integer} not null)`,
  'insert into schedule_feed (position) values (0)',
];
