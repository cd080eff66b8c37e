// What the benchmarks that compare with a Spark job share.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const interop = fileURLToPath(new URL('../../.interop/iceberg/', import.meta.url));

export async function call(url, body) {
  const init = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(url, init);
  const text = await response.text();
  if (!response.ok) throw new Error(`${url}: ${text}`);
  return text;
}

export function sparkSettings() {
  const python = join(interop, 'venv/bin/python');
  const findHome = 'import importlib.util as u; print(u.find_spec("pyspark").submodule_search_locations[0])';
  const runtime = readdirSync(join(interop, 'jars')).find((name) => name.includes('spark-runtime'));
  process.env.SPARK_LOCAL_IP = '127.0.0.1';
  return {
    jobs: { sparkHome: execFileSync(python, ['-c', findHome], { encoding: 'utf8' }).trim() },
    maintenance: {
      icebergJars: [join(interop, 'jars', runtime)],
      // Spark's default of 200 shuffle partitions would only slow it down here.
      sparkConfigs: { 'spark.pyspark.python': python, 'spark.ui.enabled': false, 'spark.sql.shuffle.partitions': 2 },
    },
  };
}

/** The run once it has succeeded. */
export async function succeeded(client, queued) {
  let run = queued;
  while (!run.finishedAt) run = await client.getJob({ id: run.id, waitMs: 10_000 });
  if (run.status !== 'succeeded') throw new Error((await client.getJobLog({ id: run.id })).text + run.reason);
  return run;
}
