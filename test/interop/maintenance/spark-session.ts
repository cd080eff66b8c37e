import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { parseJson } from '../../../src/support/json.js';
import { jars, python, s3Settings } from '../../support/interop.js';

/** Starting Spark takes long, so a test file keeps one session and sends it statements. */
export function startSpark(cwd: string) {
  const all = {
    'spark.master': 'local[1]',
    'spark.ui.enabled': 'false',
    'spark.ui.showConsoleProgress': 'false',
    'spark.sql.shuffle.partitions': '1',
    'spark.sql.session.timeZone': 'Asia/Kolkata',
    'spark.driver.extraClassPath': jars('iceberg').join(':'),
    'spark.sql.extensions': 'org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions',
  };
  const script = fileURLToPath(new URL('spark_session.py', import.meta.url));
  const child = spawn(python('iceberg'), [script, JSON.stringify(all)], {
    cwd,
    env: { ...process.env, PYSPARK_PYTHON: python('iceberg'), SPARK_LOCAL_IP: '127.0.0.1', LC_ALL: 'C.UTF-8' },
  });
  const closed = once(child, 'close');
  let errors = '';
  child.stderr.on('data', (text) => {
    errors += text;
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  async function ask(...request: unknown[]) {
    child.stdin.write(`${JSON.stringify(request)}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (!line.value.startsWith('reply: ')) continue;
      const { value, error } = parseJson(line.value.slice('reply: '.length));
      if (error !== undefined) throw new Error(`${request.join(' ')}: ${error}`);
      return value;
    }
    throw new Error(`Spark ended:\n${errors}`);
  }

  return {
    sql: (statement: string) => ask('sql', statement),
    /** Runs the built-in jobs' script in this session. */
    job: (...words: string[]) => ask('job', ...words),
    deleteByEquality: (table: string, id: number) => ask('deleteByEquality', table, id),
    tokenFor: (url: string, environment: object) => ask('tokenFor', url, environment),
    async stop() {
      child.stdin.end();
      await closed;
    },
  };
}

/** Adds a server's main catalog to a session, and returns its name there. */
export async function connect(spark: ReturnType<typeof startSpark>, { url }: { url: string }): Promise<string> {
  const catalog = `lake_${randomUUID().slice(0, 8)}`;
  const { accessKeyId, secretAccessKey } = s3Settings();
  const settings = {
    '': 'org.apache.iceberg.spark.SparkCatalog',
    '.type': 'rest',
    '.uri': `${url}/iceberg`,
    '.cache-enabled': 'false',
    '.s3.access-key-id': accessKeyId,
    '.s3.secret-access-key': secretAccessKey,
  };
  for (const [key, value] of Object.entries(settings))
    await spark.sql(`set \`spark.sql.catalog.${catalog}${key}\`=${value}`);
  return catalog;
}
