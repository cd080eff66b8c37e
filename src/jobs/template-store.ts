// The rows of stored templates, and the runs and schedules that name them.

import type { Selectable } from 'kysely';
import type { Queryable, Transaction } from '../db/database.js';
import type { Entity } from '../model/entity.js';
import { LakewardenError, notFound } from '../model/errors.js';
import { isPrintable } from '../model/names.js';
import { runIdOf, selectActiveRuns } from './run-store.js';
import { followTemplateRename, schedulesOfTemplate } from './schedules/store.js';
import type { JobTemplatesTable } from './tables.js';

export const KIND = 'job template';

export async function findRow(
  db: Queryable,
  metalake: Entity,
  name: string,
): Promise<Selectable<JobTemplatesTable> | undefined> {
  if (!isPrintable(name)) return undefined;
  return db.sql
    .selectFrom('job_templates')
    .selectAll()
    .where('metalake_id', '=', metalake.id)
    .where('name', '=', name)
    .executeTakeFirst();
}

export async function getRow(db: Queryable, metalake: Entity, name: string): Promise<Selectable<JobTemplatesTable>> {
  const row = await findRow(db, metalake, name);
  if (!row) throw notFound(KIND, name);
  return row;
}

/** Runs and schedules know their template by its name. */
export async function followRename(tx: Transaction, metalake: Entity, from: string, to: string): Promise<void> {
  await tx.sql
    .updateTable('job_runs')
    .set({ template: to })
    .where('metalake_id', '=', metalake.id)
    .where('template', '=', from)
    .execute();
  await followTemplateRename(tx, metalake.id, from, to);
}

export async function refuseIfInUse(tx: Transaction, metalake: Entity, name: string): Promise<void> {
  const schedules = await schedulesOfTemplate(tx, metalake.id, name);
  if (schedules.length > 0) {
    const message = `The job template ${name} is in use by schedules: ${schedules.join(', ')}. Delete or alter them first`;
    throw new LakewardenError('in-use', message, { subject: { kind: KIND, name } });
  }
  const active = await selectActiveRuns(tx)
    .where('metalake_id', '=', metalake.id)
    .where('template', '=', name)
    .limit(1)
    .executeTakeFirst();
  if (active) {
    const message = `The job template ${name} is in use by ${runIdOf(active.id)}. Wait for it to end, or cancel it`;
    throw new LakewardenError('in-use', message, { subject: { kind: KIND, name } });
  }
}

export async function deleteWithRuns(tx: Transaction, row: Selectable<JobTemplatesTable>): Promise<void> {
  await tx.sql
    .deleteFrom('job_runs')
    .where('metalake_id', '=', row.metalake_id)
    .where('template', '=', row.name)
    .execute();
  await tx.sql.deleteFrom('job_templates').where('id', '=', row.id).execute();
}
