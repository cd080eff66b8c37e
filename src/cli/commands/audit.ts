import type { Command } from 'commander';
import { addVerb, type CommonOptions, connect, parseCount } from '../cli.js';
import { formatTable, output, tell } from '../output.js';

interface AuditOptions extends CommonOptions {
  readonly table?: string;
  readonly user?: string;
  readonly action?: string;
  readonly since?: string;
  readonly until?: string;
  readonly limit: number;
}

export function addAuditCommands(program: Command): void {
  addVerb(program, 'audit', 'list', 'Search the audit trail, newest first')
    .option('--table <name>', 'only the changes to this table')
    .option('--user <name>', 'only the changes by this user')
    .option('--action <action>', 'such as table.drop')
    .option('--since <age>', 'such as 24h, or a time in UTC')
    .option('--until <age>', 'only the changes before this, given like --since')
    .option('--limit <count>', 'how many to show', parseCount, 100)
    .action(async (options: AuditOptions) => {
      const { table, user, action, since, until, limit } = options;
      const { items, nextPageToken } = await connect(options).searchAudit({ table, user, action, since, until, limit });
      const rows = items.map((event) => [
        event.at,
        event.user,
        event.action,
        event.name,
        event.requestId,
        event.detail,
      ]);
      output(options, items, () => formatTable(['TIME', 'USER', 'ACTION', 'NAME', 'REQUEST', 'DETAIL'], rows));
      if (nextPageToken) tell('There are older events. Raise --limit, or narrow the search.');
    });
}
