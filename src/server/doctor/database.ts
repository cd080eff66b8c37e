import { statfs } from 'node:fs/promises';
import { sql } from 'kysely';
import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import type { Database } from '../../db/database.js';
import { formatBytes } from '../../support/bytes.js';
import type { Config } from '../config.js';
import { about } from './finding.js';

const LOW_DISK_SPACE = 2 ** 30;
const MAX_CLOCK_DIFFERENCE = 5000;

type PostgresFacts = Record<'version' | 'read_only' | 'fsync' | 'synchronous_commit', string> & {
  readonly may_create: boolean | null;
  readonly now: number;
};

export async function checkDatabase(db: Database, { dataDir }: Config): Promise<DoctorFinding[]> {
  if (db.dialect === 'postgres') return checkPostgres(db);
  const { ok, warning } = about('database', 'SQLite');
  // It changes no row, but fails if the file cannot be written.
  await db.transaction((tx) => tx.sql.deleteFrom('flags').where('name', 'is', null).execute());
  const { bavail, bsize } = await statfs(dataDir);
  const free = `${formatBytes(bavail * bsize)} free in ${dataDir}`;
  return [bavail * bsize < LOW_DISK_SPACE ? warning(`Only ${free}`, 'Give it a larger disk') : ok(`Writable, ${free}`)];
}

async function checkPostgres(db: Database): Promise<DoctorFinding[]> {
  const { ok, warning, failed } = about('database', 'PostgreSQL');
  const before = Date.now();
  const { rows } = await sql<PostgresFacts>`
    select current_setting('server_version') as version, current_setting('transaction_read_only') as read_only,
      current_setting('fsync') as fsync, current_setting('synchronous_commit') as synchronous_commit,
      has_schema_privilege(current_schema(), 'create') as may_create, ${db.now} as now`.execute(db.sql);
  const facts = rows[0] as PostgresFacts;
  const findings: DoctorFinding[] = [];
  if (facts.read_only === 'on') findings.push(failed('It is read-only', 'Point the setting database at the primary'));
  if (!facts.may_create) {
    findings.push(failed('This user cannot create tables, so no migration can run', 'Grant it CREATE on its schema'));
  }
  for (const setting of ['fsync', 'synchronous_commit'] as const) {
    if (facts[setting] !== 'off') continue;
    findings.push(warning(`${setting} is off, so a crash can lose acknowledged commits`, `Set ${setting} to on`));
  }
  const apart = Math.max(before - facts.now, facts.now - Date.now());
  if (apart > MAX_CLOCK_DIFFERENCE) {
    const detail = `Its clock is ${Math.round(apart / 1000)} s from this machine's`;
    findings.push(warning(detail, 'Synchronise both, as with NTP. Retentions and token expiry depend on it'));
  }
  return findings.length > 0 ? findings : [ok(`Version ${facts.version}, writable and durable`)];
}
