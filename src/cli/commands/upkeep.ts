import { type Command, Option } from 'commander';
import type { CommitReply } from '../../client/endpoints/maintenance.js';
import { addVerb, type CommonOptions, connect, parseCount } from '../cli.js';
import { reportRun } from '../job-follow.js';
import { type Cell, formatTable, output, tell } from '../output.js';

interface RunOptions extends CommonOptions {
  readonly wait: boolean;
}

interface ApplyOptions extends RunOptions {
  readonly apply?: boolean;
  readonly includeAdopted?: boolean;
}

function renderHistory(commits: readonly CommitReply[]): string {
  const row = (commit: CommitReply): Cell[] => {
    const { at, user, operation, snapshotId, state, addedRows, removedRows, addedFiles, removedFiles } = commit;
    const deletes = (commit.addedPositionDeletes ?? 0) + (commit.addedEqualityDeletes ?? 0) || undefined;
    const counts = [addedRows, removedRows, addedFiles, removedFiles, deletes];
    return [at, user, operation, snapshotId, state, ...counts].map((cell) => cell ?? '-');
  };
  const headings = ['TIME', 'USER', 'OPERATION', 'SNAPSHOT', 'STATE', '+ROWS', '-ROWS', '+FILES', '-FILES', 'DELETES'];
  return formatTable(headings, commits.map(row));
}

function tellOfPreview({ apply, wait }: ApplyOptions): void {
  if (!apply && wait) tell('This was a preview, and nothing has changed. To go ahead, add --apply.');
}

async function trim(
  name: string,
  options: ApplyOptions & { column?: string; keep?: string; undo?: string | true },
): Promise<void> {
  const { column, keep, includeAdopted, apply, undo } = options;
  const client = connect(options);
  if (undo) return reportRun(client, await client.undoTrim({ name, run: undo === true ? undefined : undo }), options);
  await reportRun(client, await client.trimTable({ name, column, keep, includeAdopted, dryRun: !apply }), options);
  tellOfPreview(options);
}

export function addUpkeepCommands(program: Command): void {
  const runVerb = (usage: string, description: string): Command =>
    addVerb(program, 'table', usage, description).option('--no-wait', 'queue the run, and return');

  runVerb('clean <table>', "Find the files in an Iceberg table's locations that nothing reaches, and delete them")
    .option('--older-than <age>', 'such as 7d, or a time in UTC (default: its policy, or 3d)')
    .option('--force', 'allow an age under an hour, which is safe only while nothing writes to the table')
    .option('--include-adopted', "all the files in an adopted location are the table's, and may be deleted")
    .option('--apply', 'delete them. Without it, this is a preview')
    .action(async (name: string, options: ApplyOptions & { olderThan?: string; force?: boolean }) => {
      const { olderThan, force, includeAdopted, apply } = options;
      const client = connect(options);
      await reportRun(
        client,
        await client.cleanTable({ name, olderThan, force, includeAdopted, dryRun: !apply }),
        options,
      );
      tellOfPreview(options);
    });

  runVerb('trim <table>', 'Remove the data that is past an age, by a date or time partition column')
    .option('--column <name>', "the partition column (default: its policy's)")
    .option('--keep <age>', "such as 90d, or a time in UTC (default: its policy's)")
    .option('--include-adopted', "delete the partitions' files even in an adopted location")
    .option('--apply', 'remove it. Without it, this is a preview')
    .addOption(
      new Option('--undo [run]', 'bring back the partitions of the last trim, or of this run').conflicts([
        'column',
        'keep',
        'includeAdopted',
      ]),
    )
    .action(trim);

  runVerb('convert <table>', 'Make an Iceberg table of a Parquet table, in place. No data file is rewritten')
    .option('--dry-run', 'check every file, say what would happen, and change nothing')
    .action(async (name: string, options: RunOptions & { dryRun?: boolean }) => {
      const client = connect(options);
      await reportRun(client, await client.convertTable({ name, dryRun: options.dryRun }), options);
    });

  addVerb(program, 'table', 'history <table>', "Show an Iceberg table's commits, and who made them")
    .option('--limit <count>', 'how many, from the newest', parseCount, 50)
    .option('--until <time>', 'only those before a time in UTC, or an age such as 2h')
    .action(async (name: string, options: CommonOptions & { limit: number; until?: string }) => {
      const { items } = await connect(options).getTableHistory({ name, limit: options.limit, until: options.until });
      output(options, items, renderHistory);
    });

  runVerb('rollback <table>', 'Take an Iceberg table back to an earlier snapshot. It can be undone in the same way')
    .requiredOption('--to <snapshot|time>', "a snapshot's id, a time in UTC, or an age such as 2h")
    .option('--from <snapshot>', 'refuse unless this snapshot is still the current one')
    .option('--dry-run', 'find and check the snapshot, and change nothing')
    .action(async (name: string, options: RunOptions & { to: string; from?: string; dryRun?: boolean }) => {
      const { to, from, dryRun } = options;
      const client = connect(options);
      await reportRun(client, await client.rollBackTable({ name, to, from, dryRun }), options);
    });
}
