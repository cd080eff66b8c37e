import type { Audit } from './entity.js';

/** The columns in which a row says who made it, and who last changed it. */
export interface AuditColumns {
  created_by: string;
  created_at: number;
  modified_by: string | null;
  modified_at: number | null;
}

export function auditOfRow(row: AuditColumns): Audit {
  return {
    createdBy: row.created_by,
    createdAt: row.created_at,
    modifiedBy: row.modified_by ?? undefined,
    modifiedAt: row.modified_at ?? undefined,
  };
}
