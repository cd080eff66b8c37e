import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../../support/database.js';
import { jars, python } from '../../support/interop.js';

/** Spark with Hive support, until the test ends. Of the Metastore it knows only `uri`. */
export async function startSpark(uri: string, settings = {}, env = {}) {
  const all = {
    'spark.hadoop.hive.metastore.uris': uri,
    'spark.master': 'local[1]',
    'spark.ui.enabled': 'false',
    'spark.ui.showConsoleProgress': 'false',
    'spark.sql.shuffle.partitions': '1',
    'spark.sql.session.timeZone': 'UTC',
    'spark.sql.codegen.wholeStage': 'false',
    'spark.driver.extraClassPath': jars('iceberg').join(':'),
    ...settings,
  };
  const cwd = await tempFolder();
  const child = spawn(python('iceberg'), [join(import.meta.dirname, 'spark_session.py'), JSON.stringify(all)], {
    cwd,
    env: { ...process.env, PYSPARK_PYTHON: python('iceberg'), SPARK_LOCAL_IP: '127.0.0.1', TZ: 'UTC', ...env },
  });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.stdin.end();
    await closed;
  });
  let errors = '';
  child.stderr.on('data', (text) => {
    errors += text;
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  async function evaluate(expression: string) {
    child.stdin.write(`${JSON.stringify(expression)}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (!line.value.startsWith('reply: ')) continue;
      const { value, error } = JSON.parse(line.value.slice('reply: '.length));
      if (error !== undefined) throw new Error(`${expression}: ${error}`);
      return value;
    }
    throw new Error(`Spark ended:\n${errors}`);
  }

  /** Runs statements, and gives the rows of the last, each as text such as `1 a`, sorted. */
  async function sql(...statements: string[]): Promise<string[]> {
    let rows = [];
    for (const statement of statements) rows = await evaluate(`sql(${JSON.stringify(statement)})`);
    return rows.map((row) => row.map(String).join(' ')).sort();
  }

  return { evaluate, sql, cwd };
}
