import type { Generated } from 'kysely';
import type { AuditColumns } from '../model/audit.js';

export interface PoliciesTable extends AuditColumns {
  id: Generated<number>;
  metalake_id: number;
  name: string;
  comment: string | null;
  type: string;
  enabled: number;
  content: string;
  /** Rises with each change of `content` or `enabled`. */
  revision: Generated<number>;
}

export interface StatisticsTable extends AuditColumns {
  table_id: number;
  /** Empty for the whole table. */
  partition_name: string;
  name: string;
  value: string;
}

declare module '../db/tables.js' {
  interface Tables {
    policies: PoliciesTable;
    policy_attachments: { entity_id: number; policy_id: number };
    statistics: StatisticsTable;
    /** What the scheduler knows of a table. It looks again when the version or the stamp differs, or at `due_at`. */
    maintenance_states: {
      table_id: number;
      table_version: number;
      stamp: string;
      due_at: number | null;
      state: string;
    };
  }
}
