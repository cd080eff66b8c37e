import { type Generated, type Selectable, sql, type Updateable } from 'kysely';
import type { Queryable, Transaction } from '../../db/database.js';
import { type AuditColumns, auditOfRow } from '../../model/audit.js';
import { LakewardenError } from '../../model/errors.js';
import { isPrintable } from '../../model/names.js';
import type { Plan, Schedule } from './schedule.js';

interface SchedulesTable extends AuditColumns {
  id: Generated<number>;
  metalake_id: number;
  name: string;
  /** Follows a rename. */
  template: string;
  table_id: number | null;
  watched_id: number | null;
  /** JSON of a `Definition`, with `table` and `watched`. */
  definition: string;
  /** JSON of an `Owner`. */
  owner: string;
  paused: number;
  revision: Generated<number>;
  next_at: number | null;
  watching_after: number | null;
  first_event_at: number | null;
  retry_at: number | null;
}

declare module '../../db/tables.js' {
  interface Tables {
    schedules: SchedulesTable;
  }
}

export type Changes = Updateable<SchedulesTable>;

/** Someone else changed the schedule since it was read. Whoever meets this reads it again. */
export class StaleSchedule extends LakewardenError {
  constructor({ name }: Schedule) {
    super('conflict', `The schedule ${name} was changed meanwhile. Try again`);
  }
}

export function toSchedule(row: Selectable<SchedulesTable>): Schedule {
  return {
    ...JSON.parse(row.definition),
    id: row.id,
    metalakeId: row.metalake_id,
    name: row.name,
    template: row.template,
    owner: JSON.parse(row.owner),
    paused: row.paused === 1,
    revision: row.revision,
    nextAt: row.next_at ?? undefined,
    watchingAfter: row.watching_after ?? undefined,
    firstEventAt: row.first_event_at ?? undefined,
    retryAt: row.retry_at ?? undefined,
    audit: auditOfRow(row),
  };
}

export function columnsOf({
  template,
  owner,
  ...definition
}: Plan): Pick<SchedulesTable, 'template' | 'owner' | 'table_id' | 'watched_id' | 'definition'> {
  return {
    template,
    owner: JSON.stringify(owner),
    table_id: definition.table?.id ?? null,
    watched_id: definition.watched?.id ?? null,
    definition: JSON.stringify(definition),
  };
}

export async function scheduleById(db: Queryable, id: number): Promise<Schedule | undefined> {
  const row = await db.sql.selectFrom('schedules').selectAll().where('id', '=', id).executeTakeFirst();
  return row && toSchedule(row);
}

export async function scheduleByName(db: Queryable, metalakeId: number, name: string): Promise<Schedule | undefined> {
  if (!isPrintable(name)) return undefined;
  const query = db.sql.selectFrom('schedules').selectAll().where('metalake_id', '=', metalakeId);
  const row = await query.where('name', '=', name).executeTakeFirst();
  return row && toSchedule(row);
}

/** Reads a schedule, and keeps others from changing it until the commit. */
export async function holdSchedule(tx: Transaction, id: number): Promise<Schedule | undefined> {
  const query = tx.sql.selectFrom('schedules').selectAll().where('id', '=', id);
  const row = await (tx.dialect === 'postgres' ? query.forUpdate() : query).executeTakeFirst();
  return row && toSchedule(row);
}

/** Throws `StaleSchedule` unless the schedule is still as it was read. */
export async function swap(tx: Transaction, schedule: Schedule, changes: Changes): Promise<void> {
  const { numUpdatedRows } = await tx.sql
    .updateTable('schedules')
    .set({ ...changes, revision: schedule.revision + 1 })
    .where('id', '=', schedule.id)
    .where('revision', '=', schedule.revision)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n) throw new StaleSchedule(schedule);
}

/** Schedules go by the database's clock, as tasks do, since the clocks of servers differ. */
export async function readClock(db: Queryable): Promise<number> {
  return Number((await db.sql.selectNoFrom(db.now.as('now')).executeTakeFirstOrThrow()).now);
}

export async function followTemplateRename(
  tx: Transaction,
  metalakeId: number,
  from: string,
  to: string,
): Promise<void> {
  await tx.sql
    .updateTable('schedules')
    .set({ template: to, revision: sql`revision + 1` })
    .where('metalake_id', '=', metalakeId)
    .where('template', '=', from)
    .execute();
}

/** The names of the first few. */
export async function schedulesOfTemplate(db: Queryable, metalakeId: number, template: string): Promise<string[]> {
  const query = db.sql.selectFrom('schedules').select('name').where('metalake_id', '=', metalakeId);
  return (await query.where('template', '=', template).orderBy('name').limit(5).execute()).map(({ name }) => name);
}
