import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import type { Database } from '../../db/database.js';
import { readFlag } from '../../db/flags.js';
import { readVersion } from '../../db/migrate.js';
import { openDatabase } from '../../db/open.js';
import { messageOf } from '../../model/errors.js';
import { DEFAULT_CATALOG } from '../../model/names.js';
import type { Config } from '../config.js';
import { sqliteFile } from '../data-directory.js';
import { firstCatalogProperties } from '../first-start.js';
import { type ConfigSources, loadConfig } from '../load-config.js';
import { checkAllocators } from './allocators.js';
import { type CatalogFacts, checkCatalog, readCatalogs } from './catalogs.js';
import { checkDatabase } from './database.js';
import { about } from './finding.js';
import { checkSpark } from './spark.js';
import { checkStores } from './stores.js';

interface DatabaseFindings {
  readonly findings: DoctorFinding[];
  /** Undefined if no server has started on it yet. */
  readonly catalogs?: CatalogFacts[];
}

function unusable({ database }: Config, error: unknown): DatabaseFindings {
  const advice = database
    ? 'Check the host, user and password in the setting database, and that the database exists and is writable'
    : "Let the server's user write its data directory, and check the free space there";
  const { failed } = about('database', database ? 'PostgreSQL' : 'SQLite');
  return { findings: [failed(messageOf(error), advice)], catalogs: [] };
}

async function examine(db: Database, config: Config): Promise<DatabaseFindings> {
  const findings = await checkDatabase(db, config);
  // `token create` makes a database too, but only a server's first start puts a catalog in it.
  const hasStarted = (await readVersion(db)) > 0 && (await readFlag(db, 'initialized')) !== undefined;
  const catalogs = hasStarted ? await readCatalogs(db) : undefined;
  return { findings, catalogs };
}

async function checkRest(config: Config, database: DatabaseFindings, signal: AbortSignal): Promise<DoctorFinding[]> {
  const first = { name: DEFAULT_CATALOG, properties: firstCatalogProperties(join(config.dataDir, 'warehouse')) };
  const [stores, allocators, spark] = await Promise.all([
    checkStores(config, database.catalogs ?? [], signal),
    checkAllocators(config.allocators, signal),
    checkSpark(config, signal),
  ]);
  const catalogs = (database.catalogs ?? [first]).flatMap((catalog) => checkCatalog(catalog, stores.objectStore));
  return [...database.findings, ...stores.findings, ...catalogs, ...allocators, ...spark];
}

/** Checks a running server's deployment. */
export async function runDoctor(config: Config, db: Database, signal: AbortSignal): Promise<DoctorFinding[]> {
  return checkRest(config, await examine(db, config).catch((error) => unusable(config, error)), signal);
}

async function examineUnchanged(config: Config): Promise<DatabaseFindings> {
  const target = config.database ?? sqliteFile(config.dataDir);
  if (!config.database && !existsSync(target)) {
    const advice = "The first start creates it. If a server has run before, give that server's --data-dir or --config";
    return { findings: [about('database', 'SQLite').warning(`There is none in ${config.dataDir}`, advice)] };
  }
  // Not migrated, since servers of an earlier release may be using it.
  const db = await openDatabase(target, config.databaseTimeout, { prepare: readVersion });
  try {
    return await examine(db, config);
  } finally {
    await db.close();
  }
}

/** Checks the deployment that some settings describe, whether or not a server runs. */
export async function runDoctorLocally(sources: ConfigSources): Promise<DoctorFinding[]> {
  const { config } = await loadConfig(sources);
  const database = await examineUnchanged(config).catch((error) => unusable(config, error));
  return checkRest(config, database, new AbortController().signal);
}
