#!/usr/bin/env node
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { codeOf } from '../model/errors.js';
import { packageVersion } from '../support/package-root.js';
import { explain } from './advice.js';
import { UsageError } from './cli.js';
import { addAdoptCommands } from './commands/adopt.js';
import { addAuditCommands } from './commands/audit.js';
import { addCatalogCommands } from './commands/catalog.js';
import { addDoctorCommand } from './commands/doctor.js';
import { addEventCommands } from './commands/events.js';
import { addImportCommand } from './commands/import.js';
import { addJobCommands } from './commands/jobs.js';
import { addLocationCommands } from './commands/locations.js';
import { addLockCommands } from './commands/locks.js';
import { addMaintenanceCommands } from './commands/maintenance.js';
import { addPartitionCommands } from './commands/partitions.js';
import { addPolicyCommands } from './commands/policies.js';
import { addRoleCommands } from './commands/roles.js';
import { addScheduleCommands } from './commands/schedules.js';
import { addServeCommands } from './commands/serve.js';
import { addSqlCommand } from './commands/sql.js';
import { addTableCommands } from './commands/tables.js';
import { addTemplateCommands } from './commands/templates.js';
import { addTokenCommands } from './commands/tokens.js';
import { addUpkeepCommands } from './commands/upkeep.js';
import { addUsageCommand } from './commands/usage.js';
import { tell } from './output.js';

const commandSets = [
  addServeCommands,
  addDoctorCommand,
  addCatalogCommands,
  addAdoptCommands,
  addImportCommand,
  addTableCommands,
  addLocationCommands,
  addUsageCommand,
  addPartitionCommands,
  addSqlCommand,
  addLockCommands,
  addTemplateCommands,
  addJobCommands,
  addScheduleCommands,
  addMaintenanceCommands,
  addUpkeepCommands,
  addPolicyCommands,
  addTokenCommands,
  addRoleCommands,
  addEventCommands,
  addAuditCommands,
];

/** `--url` and its like belong to the verb, but people also write them first. */
function withLeadingOptionsMoved(args: readonly string[]): string[] {
  let start = 0;
  while (/^--(json|(url|token)(=.*)?)$/.test(args[start] ?? ''))
    start += /^--(url|token)$/.test(args[start] ?? '') ? 2 : 1;
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return [...args.slice(start, end), ...args.slice(0, start), ...args.slice(end)];
}

// The AWS SDK warns that it will leave Node 20, which the locked version has not.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
// A reader such as `head` has seen enough.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

const program = new Command('lakewarden')
  .description("A lakehouse catalog that looks after a table's storage for its whole life")
  .version(packageVersion())
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();
for (const add of commandSets) add(program);

try {
  await program.parseAsync(withLeadingOptionsMoved(process.argv.slice(2)), { from: 'user' });
} catch (error) {
  // Commander has printed its own errors, but not those of a parser that an action called.
  if (error instanceof CommanderError && !(error instanceof InvalidArgumentError)) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    tell(`error: ${explain(error, program.args.slice(0, 2).join(' '))}`);
    process.exitCode = error instanceof UsageError || error instanceof InvalidArgumentError ? 2 : 1;
  }
}
