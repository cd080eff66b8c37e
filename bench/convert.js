// `table convert` against Spark's add_files, on the same local files.
import { deepStrictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { DuckDBInstance } from '@duckdb/node-api';
import { report, startServer, tempFolder, time } from './support.js';

const FILES = Number(process.env.CONVERT_FILES ?? 10_000);
const PARTITIONS = 100;
const ROWS = 100;
const interop = fileURLToPath(new URL('../.interop/iceberg/', import.meta.url));

async function writeFiles(scratch) {
  const [sample, folder] = [join(scratch, 'sample.parquet'), join(scratch, 'ours')];
  const duckdb = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const rows = `select range as id, 'name ' || range as name, range / 4 as amount, date '2026-01-01' + range::int as day`;
  await (await duckdb.connect()).run(`copy (${rows} from range(${ROWS})) to '${sample}'`);
  duckdb.closeSync();
  for (let i = 0; i < FILES; i++) {
    const partition = join(folder, `shard=${i % PARTITIONS}`);
    mkdirSync(partition, { recursive: true });
    copyFileSync(sample, join(partition, `part-${i}.parquet`));
  }
  return folder;
}

async function addFiles(url, folder, cwd) {
  const python = join(interop, 'venv/bin/python');
  const jar = readdirSync(join(interop, 'jars')).find((name) => name.includes('spark-runtime'));
  const script = fileURLToPath(new URL('convert/spark_add_files.py', import.meta.url));
  const env = { ...process.env, PYSPARK_PYTHON: python, SPARK_LOCAL_IP: '127.0.0.1' };
  const args = [script, `${url}/iceberg`, join(interop, 'jars', jar), folder];
  const { stdout } = await promisify(execFile)(python, args, { cwd, env });
  return JSON.parse(stdout.trim().split('\n').at(-1));
}

export default async function convert() {
  const scratch = await tempFolder();
  const folder = await writeFiles(scratch);
  const { url, client } = await startServer();
  // Spark goes first, since it would take the manifests that a conversion writes for data.
  const spark = await addFiles(url, folder, scratch);
  await client.addTable({ name: 'ours', location: folder });
  let run;
  const took = await time(async () => {
    ({ run } = await client.convertTable({ name: 'ours' }));
    while (!run.finishedAt) run = await client.getJob({ id: run.id, waitMs: 10_000 });
  });
  if (run.status !== 'succeeded') throw new Error(run.reason);
  const { total } = await client.getTableHealth({ name: 'ours' });
  deepStrictEqual([total.dataFiles, total.rows], [FILES, FILES * ROWS]);
  deepStrictEqual([spark.files, spark.rows], [FILES, FILES * ROWS]);
  report(`${FILES.toLocaleString('en')} files, Spark's add_files / table convert`, spark.milliseconds / took, {
    atLeast: 5,
    detail: `${Math.round(spark.milliseconds)} ms without start-up, ${Math.round(took)} ms`,
  });
}
