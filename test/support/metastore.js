// A real Hive Metastore, from the jars in pyspark. Plain JavaScript, so that benchmarks can start one too.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

function classPath() {
  const area = here('../../.interop/metastore');
  if (!['venv', 'jars'].every((part) => existsSync(join(area, part, '.installed')))) {
    throw new Error('.interop/metastore is not installed. Run: scripts/interop/setup metastore');
  }
  const [python] = readdirSync(join(area, 'venv/lib'));
  return [join(area, 'venv/lib', python, 'site-packages/pyspark/jars/*'), join(area, 'jars/*')].join(':');
}

function databaseSettings(database, folder) {
  if (!database.startsWith('postgres')) {
    const place = database === 'memory' ? 'memory:metastore' : join(folder, 'derby');
    return { 'javax.jdo.option.ConnectionURL': `jdbc:derby:${place};create=true` };
  }
  const { host, pathname, username } = new URL(database);
  return {
    'javax.jdo.option.ConnectionURL': `jdbc:postgresql://${host}${pathname}`,
    'javax.jdo.option.ConnectionDriverName': 'org.postgresql.Driver',
    'javax.jdo.option.ConnectionUserName': username,
  };
}

/**
 * Answers with `{ uri, warehouse, pid, stop }`. `database` is `memory` or `disk` for Derby, or the URL of an empty
 * PostgreSQL database. `settings` are those of hive-site.xml, and `moreClasses` joins the class path.
 * Its `lock` call does not work.
 */
export async function startMetastore({ database = 'memory', settings = {}, moreClasses = [] } = {}) {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'lakewarden-metastore-')));
  const warehouse = join(folder, 'warehouse');
  const properties = {
    ...databaseSettings(database, folder),
    'hive.metastore.warehouse.dir': `file:${warehouse}`,
    'hive.metastore.schema.verification': false,
    'datanucleus.schema.autoCreateAll': true,
    'datanucleus.connectionPoolingType': 'HikariCP',
    'java.io.tmpdir': folder,
    ...settings,
  };
  const options = Object.entries(properties).map(([key, value]) => `-D${key}=${value}`);
  // Without this, a server of Hive 2.3 cannot share equal strings on Java 17.
  const opens = '--add-opens=java.base/java.net=ALL-UNNAMED';
  const child = spawn(
    'java',
    [...options, opens, '-cp', [classPath(), ...moreClasses].join(':'), here('Metastore.java')],
    { cwd: folder },
  );
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
    await rm(folder, { recursive: true, force: true });
  };
  let output = '';
  const uri = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output = (output + text).slice(-20_000);
        const found = /^(thrift:\/\/127\.0\.0\.1:\d+)\n/m.exec(output);
        if (found) resolve(found[1]);
      });
    }
    exited.then(stop).then(() => reject(new Error(`The Metastore ended before it was ready:\n${output}`)), reject);
  });
  return { uri, warehouse, pid: child.pid, stop };
}
