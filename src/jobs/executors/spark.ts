import { join } from 'node:path';
import type { SparkTemplate } from '../../client/job-template.js';
import { invalid } from '../../model/errors.js';
import { nonBlank } from '../../model/properties.js';
import { SPARK_RESOURCE_CONFIGS } from '../spark-defaults.js';
import { findOnPath, isExecutable } from '../staging/local-files.js';
import type { JobExecutor } from './executor.js';

export const HOW_TO_GET_SPARK =
  "Install Java 17 and run 'pip install pyspark', or unpack a release from https://spark.apache.org/downloads.html. " +
  "Then put spark-submit on the server's PATH, or name Spark's folder in SPARK_HOME or the setting jobs.sparkHome";

function sparkArguments(job: SparkTemplate): string[] {
  const flags = {
    '--class': job.className?.trim(),
    '--jars': job.jars.join(','),
    '--files': job.files.join(','),
    '--archives': job.archives.join(','),
  };
  // Spark refuses a blank master or size. Left out, it comes from spark-defaults.conf.
  const configs = Object.entries(job.configs).filter(
    ([key, value]) => value.trim() || !Object.hasOwn(SPARK_RESOURCE_CONFIGS, key),
  );
  return [
    ...Object.entries(flags).flatMap(([flag, value]) => (value ? [flag, value] : [])),
    ...configs.flatMap(([key, value]) => ['--conf', `${key}=${value}`]),
    job.executable,
    ...job.arguments,
  ];
}

/** In `sparkHome`, else in SPARK_HOME, else on PATH. */
export async function findSparkSubmit(
  sparkHome: string | undefined,
  environment: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  const home = sparkHome ?? nonBlank(environment.SPARK_HOME);
  return home ? join(home, 'bin', 'spark-submit') : findOnPath('spark-submit', environment.PATH);
}

/** Runs Spark templates through `spark-submit`. */
export function sparkExecutor(sparkHome: string | undefined, environment: NodeJS.ProcessEnv): JobExecutor {
  const atStart = { ...environment };
  const find = (): Promise<string | undefined> => findSparkSubmit(sparkHome, atStart);
  return {
    name: 'spark',
    jobTypes: ['spark'],
    async check(): Promise<void> {
      const program = await find();
      if (program && (await isExecutable(program))) return;
      throw invalid(
        `Spark is not installed on the server${program ? `: ${program} is missing` : ''}. ${HOW_TO_GET_SPARK}`,
      );
    },
    async command({ job }): Promise<string[]> {
      if (job.jobType !== 'spark') throw invalid(`The executor 'spark' cannot run a ${job.jobType} job`);
      return [(await find()) ?? 'spark-submit', ...sparkArguments(job)];
    },
  };
}
