import type { Command } from 'commander';
import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import { type CommonOptions, connect, withCommonOptions } from '../cli.js';
import { type ConfigOptions, isLocalRun, sourcesOf, withConfigOptions } from '../config-options.js';
import { formatTable, output } from '../output.js';

type Options = CommonOptions & ConfigOptions;

function describe(findings: readonly DoctorFinding[]): string {
  const lines = findings.flatMap(({ status, check, subject, detail, advice }) => [
    [status === 'failed' ? 'FAILED' : status, check, `${subject}: ${detail}`],
    ...(advice ? [['', '', `-> ${advice}`]] : []),
  ]);
  return formatTable([], lines);
}

export function addDoctorCommand(program: Command): void {
  withConfigOptions(withCommonOptions(program.command('doctor')))
    .description('Try the database, each store, vending, the allocators and Spark, and say what to change')
    .option('--local', 'check from this process, with no server. --config and --data-dir imply it')
    .option('--strict', 'exit with 1 on a warning too')
    .action(async (options: Options & { strict?: boolean }, command: Command) => {
      const findings = isLocalRun(command)
        ? await (await import('../../server/doctor/doctor.js')).runDoctorLocally(sourcesOf(options))
        : (await connect(options).runDoctor({})).items;
      output(options, findings, describe);
      if (findings.some(({ status }) => (options.strict ? status !== 'ok' : status === 'failed'))) process.exitCode = 1;
    });
}
