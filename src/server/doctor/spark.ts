import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import { findSparkSubmit, HOW_TO_GET_SPARK } from '../../jobs/executors/spark.js';
import { messageOf } from '../../model/errors.js';
import type { Config } from '../config.js';
import { about } from './finding.js';

const TIME_LIMIT = 60_000;

export async function checkSpark({ jobs, maintenance }: Config, signal: AbortSignal): Promise<DoctorFinding[]> {
  const program = await findSparkSubmit(jobs.sparkHome, process.env);
  const { ok, failed } = about('spark', program ?? 'spark-submit');
  const missingJars = maintenance.icebergJars
    .filter((jar) => jar.startsWith('/') && !existsSync(jar))
    .map((jar) => about('spark', jar).failed('There is no such file', 'Correct maintenance.icebergJars'));
  if (!program) return [ok('Not installed. Only Spark jobs need it'), ...missingJars];
  try {
    const { stdout, stderr } = await promisify(execFile)(program, ['--version'], { signal, timeout: TIME_LIMIT });
    return [ok(`It starts, as version ${/version (\d\S+)/.exec(stderr + stdout)?.[1] ?? 'unknown'}`), ...missingJars];
  } catch (error) {
    const lastLine = messageOf(error).trim().split('\n').at(-1);
    return [failed(`It does not start: ${lastLine}`, HOW_TO_GET_SPARK), ...missingJars];
  }
}
