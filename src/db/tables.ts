import type { Generated } from 'kysely';
import type { EntityKind } from '../model/names.js';

export interface EntitiesTable {
  id: Generated<number>;
  /** 0 for a metalake. */
  parent_id: number;
  /** Tables and views share their names; schemas have their own. */
  is_relation: number;
  name: string;
  kind: EntityKind;
  format: string | null;
  comment: string | null;
  properties: string;
  location: string | null;
  layout: string | null;
  data: string | null;
  /** The resolved `location` property of a catalog or schema. */
  base: string | null;
  in_use: Generated<number>;
  version: Generated<number>;
  created_by: string;
  created_at: number;
  modified_by: string | null;
  modified_at: number | null;
  /** Shared by all that one drop took. */
  drop_id: string | null;
  dropped_by: string | null;
  dropped_at: number | null;
  restorable_until: number | null;
  /** 1 from a change of the table until the ledger has read which files it needs now. */
  unread: Generated<number>;
  /** An `Origin` as JSON, for what was imported. */
  origin: string | null;
  is_protected: Generated<number>;
}

export type LedgerState = 'pending' | 'live' | 'restorable' | 'reclaiming' | 'kept' | 'released';

export interface LedgerTable {
  /** The `allocationId`. */
  id: string;
  state: LedgerState;
  table_id: number | null;
  /** The table's name when the row last changed state. */
  table_name: string;
  catalog_id: number;
  /** Who must be told of the end. Null when the default chain chose the location. */
  provider: string | null;
  /** JSON with all that a reclaim needs to know about the table. */
  context: string;
  location: string | null;
  /** Set once the path is claimed. */
  resolved: string | null;
  /** A directory above the location. While it is missing, the storage is away and not empty. */
  root: string | null;
  /** By this the storage knows the folder or store again. Null in rows from release 0.1.0. */
  identity: string | null;
  owned: Generated<number>;
  deletes_data: Generated<number>;
  /** The files are meant to go. */
  purge: Generated<number>;
  data_deleted: Generated<number>;
  told: Generated<number>;
  taken_over: Generated<number>;
  /** Set once a create is staged: the UUID by which its commit finds this row. */
  staged_as: string | null;
  /** It was pending while deletions were paused, so its create may have finished after a backup. */
  in_doubt: Generated<number>;
  /** When a pending row ends by itself, by the database's clock. */
  expires_at: number | null;
  reason: 'dropped' | 'abandoned' | null;
  drop_id: string | null;
  created_at: number;
  ended_at: number | null;
  ended_by: string | null;
  /** When the retention ends. */
  due_at: number | null;
}

export interface TasksTable {
  id: Generated<number>;
  kind: string;
  key: string;
  payload: string;
  /** While there is a lease, this is its end. */
  due_at: number;
  /** Set when the task was enqueued again while it ran. */
  requeue_at: number | null;
  lease: string | null;
  taken_over: Generated<number>;
  /** Failures so far. */
  attempts: Generated<number>;
  last_error: string | null;
}

/** A feature adds its own tables to this interface, beside the code that queries them. */
export interface Tables {
  migrations: { version: number; applied_at: number };
  flags: { name: string; value: string };
  entities: EntitiesTable;
  ledger: LedgerTable;
  tasks: TasksTable;
  audit: {
    id: Generated<number>;
    at: number;
    principal: string;
    request_id: string;
    action: string;
    entity_id: number | null;
    name: string;
    detail: string | null;
    /** Its place in the feed. On PostgreSQL it is null for a moment after the commit. */
    position: number | null;
    /** The ids of what lay above the entity, joined by commas. They decide who may read the event once it is gone. */
    ancestors: string | null;
  };
}
