// Each function makes an empty database, and returns how to start a server on it. `newDatabase` gives the URL of an
// empty PostgreSQL database, and without it the database is SQLite.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { cliPath, startListener, startServer, tempFolder } from '../support.js';

const run = promisify(execFile);
const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const installed = join(realpathSync(here('../../.interop')), 'bench-peers');

/** Installs a peer on first use, and not in scripts/interop/setup, since no test needs it. Returns its folder. */
async function ensure(name, files, install) {
  const folder = join(installed, name);
  // A virtual environment holds its own path, so a moved checkout needs a new one.
  const hash = createHash('sha256').update(folder);
  for (const file of files) hash.update(readFileSync(file));
  const stamp = join(folder, hash.digest('hex'));
  if (!existsSync(stamp)) {
    console.error(`Installing the peer ${name}`);
    await rm(folder, { recursive: true, force: true });
    await install(folder);
    await writeFile(stamp, '');
  }
  return folder;
}

/** Returns the class path. */
async function installIceberg() {
  const [pom, ...sources] = ['pom.xml', 'IcebergServer.java', 'SyncedFileIO.java'].map(here);
  const folder = await ensure('iceberg', [pom, ...sources], async (folder) => {
    const copy = ['dependency:copy-dependencies', `-DoutputDirectory=${folder}/jars`];
    await run('mvn', ['--batch-mode', '--quiet', '--file', pom, ...copy]);
    await run('javac', ['-cp', `${folder}/jars/*`, '-d', `${folder}/classes`, ...sources]);
  });
  return `${folder}/classes:${folder}/jars/*`;
}

/** Returns its Python. */
async function installPyIceberg() {
  const requirements = here('requirements.txt');
  const folder = await ensure('pyiceberg', [requirements], async (folder) => {
    await run('python3', ['-m', 'venv', folder]);
    await run(`${folder}/bin/pip`, ['install', '--quiet', '--requirement', requirements]);
  });
  return `${folder}/bin/python`;
}

/** The URL and the size of the pool. */
async function jdbcSettings(newDatabase, folder) {
  if (!newDatabase) {
    return [`jdbc:sqlite:${folder}/catalog.db?journal_mode=WAL&synchronous=FULL&busy_timeout=30000`, '4'];
  }
  const { host, pathname, username, password } = new URL(await newDatabase());
  return [`jdbc:postgresql://${host}${pathname}?user=${username}&password=${password}`, '10'];
}

export async function icebergServer(newDatabase) {
  const classPath = await installIceberg();
  const folder = await tempFolder();
  const flags = ['-Dslf4j.internal.verbosity=ERROR', '-cp', classPath];
  const args = [...flags, 'IcebergServer', ...(await jdbcSettings(newDatabase, folder)), join(folder, 'warehouse')];
  return async () => ({ ...(await startListener('java', args)), root: '/v1' });
}

export async function pyIcebergServer(newDatabase) {
  const python = await installPyIceberg();
  const folder = await tempFolder();
  const url = !newDatabase
    ? `sqlite:///${folder}/catalog.db`
    : (await newDatabase()).replace(/^\w+/, 'postgresql+psycopg2');
  const args = [here('pyiceberg_server.py'), url, join(folder, 'warehouse')];
  return async () => ({ ...(await startListener(python, args)), root: '/v1' });
}

export async function bareServer() {
  const args = [here('bare-server.js'), await tempFolder()];
  return async () => ({ ...(await startListener(process.execPath, args)), root: '/v1' });
}

export async function lakewardenServer(newDatabase) {
  const settings = { dataDir: join(await tempFolder(), 'data'), database: await newDatabase?.() };
  return async () => ({ ...(await startServer(settings)), root: '/iceberg/v1' });
}

/** Its caller is no admin, and has a role on the catalog, so that each request is checked in full. */
export async function securedServer(newDatabase) {
  const settings = { dataDir: join(await tempFolder(), 'data'), database: await newDatabase?.() };
  const open = await startServer(settings);
  const cli = (...args) => run(process.execPath, [cliPath, ...args, '--url', open.url]);
  await cli('role', 'grant', 'writer', 'etl', '--catalog', 'main');
  const token = (await cli('token', 'create', 'etl')).stdout.trim();
  await open.stop();
  // One caller sends all the load, which is more than a caller may by default.
  const limits = { requestRate: 1_000_000 };
  return async () => ({
    ...(await startServer({ ...settings, auth: { enabled: true }, limits })),
    root: '/iceberg/v1',
    token,
  });
}
