import { type Command, Option } from 'commander';
import { describeAdvice } from '../../client/advice.js';
import type { FileCounts, TableHealth } from '../../client/endpoints/maintenance.js';
import type { Engine } from '../../client/policy-content.js';
import { capitalize } from '../../model/errors.js';
import { formatBytes } from '../../support/bytes.js';
import { plural } from '../../support/plural.js';
import { addVerb, type CommonOptions, collect, collectPairs, connect, parseCount } from '../cli.js';
import { reportRun } from '../job-follow.js';
import { type Cell, formatFields, formatTable, output } from '../output.js';

type Pairs = Record<string, string>;

interface RunOptions extends CommonOptions {
  readonly wait: boolean;
}

interface CompactOptions extends RunOptions {
  readonly engine?: Engine;
  readonly targetSize?: string;
  readonly partition?: string[];
  readonly where?: string;
  readonly sortOrder?: string;
  readonly option?: Pairs;
  readonly parameter?: Pairs;
}

const USES = {
  live: 'live',
  history: 'history',
  orphans: 'orphans',
  recentOrphans: 'recent orphans',
  borrowed: 'used by other tables',
  other: 'hidden files, links',
} as const;

function renderStorage(storage: NonNullable<TableHealth['storage']>): string {
  const total = Object.values(storage).reduce((sum, { bytes }) => sum + bytes, 0);
  const rows = (Object.keys(USES) as (keyof typeof USES)[])
    .filter((use, i) => i < 3 || storage[use].files > 0)
    .map((use) => {
      const { files, bytes } = storage[use];
      return [USES[use], files, formatBytes(bytes), `${Math.round((100 * bytes) / Math.max(1, total))}%`];
    });
  return formatTable(['STORAGE', 'FILES', 'SIZE', 'SHARE'], rows);
}

function countCells({
  dataFiles,
  smallFiles,
  positionDeleteFiles,
  equalityDeleteFiles,
  bytes,
  rows,
}: FileCounts): Cell[] {
  const deleteFiles = positionDeleteFiles + equalityDeleteFiles;
  const average = bytes / Math.max(1, dataFiles + deleteFiles);
  return [dataFiles, deleteFiles, smallFiles, formatBytes(bytes), formatBytes(Math.round(average)), rows];
}

function renderHealth(health: TableHealth): string {
  const { table, total, manifests, partitions, partitionCount, snapshots, storage, advice } = health;
  const { positionDeleteFiles, equalityDeleteFiles } = total;
  const fields = formatFields({
    Table: table,
    Snapshots: snapshots.count > 0 ? `${snapshots.count}, from ${snapshots.oldestAt} to ${snapshots.newestAt}` : 0,
    Branches: snapshots.branches.join(', '),
    Tags: snapshots.tags.join(', '),
    Manifests: manifests,
    'Delete files': `${positionDeleteFiles} by position, ${equalityDeleteFiles} by equality`,
  });
  const rows = partitions.map((each) => [each.partition || '(unpartitioned)', ...countCells(each)]);
  if (partitionCount > rows.length) rows.push([`(${plural(partitionCount - rows.length, 'more partition')})`]);
  const headings = ['PARTITION', 'DATA FILES', 'DELETE FILES', 'UNDER 32 MiB', 'SIZE', 'AVERAGE', 'ROWS'];
  const verdicts = advice.map((each) => [`${capitalize(each.type)}:`, describeAdvice(table, each)]);
  const files = formatTable(headings, [...rows, ['(total)', ...countCells(total)]]);
  return [fields, files, ...(storage ? [renderStorage(storage)] : []), formatTable([], verdicts)].join('\n\n');
}

export function addMaintenanceCommands(program: Command): void {
  addVerb(
    program,
    'table',
    'health <table>',
    "Show an Iceberg table's files, snapshots and orphans, and what they call for",
  )
    .option('--limit <count>', 'how many partitions to show, those with the most files first', parseCount, 20)
    .option('--no-storage', 'do not list the locations, which takes long on a large table')
    .action(async (name: string, options: CommonOptions & { limit: number; storage: boolean }) => {
      const { limit, storage } = options;
      output(options, await connect(options).getTableHealth({ name, limit, storage }), renderHealth);
    });

  addVerb(program, 'table', 'compact <table>', "Merge an Iceberg table's small files, and apply its deletes")
    .addOption(
      new Option('--engine <engine>', 'auto is the server where it can, and else Spark').choices([
        'auto',
        'server',
        'spark',
      ]),
    )
    .option('--target-size <size>', 'of the new files, such as 256MB (default: its policy, its property, or 512MB)')
    .option('--partition <name>', 'only this partition, such as region=eu; may be repeated', collect)
    .option('--where <condition>', 'on Spark: only the files that may hold such rows, in Spark SQL')
    .option('--sort-order <order>', 'on Spark: sort by these columns, or by zorder(a,b)')
    .option('--option <key=value>', "an option of Iceberg's rewrite, such as min-input-files=2", collectPairs)
    .option('--parameter <key=value>', 'on Spark: a parameter of the job, such as spark_driver_memory=4g', collectPairs)
    .option('--no-wait', 'queue the run, and return')
    .action(async (name: string, options: CompactOptions) => {
      const { engine, targetSize, partition: partitions, where, sortOrder, option, parameter } = options;
      const client = connect(options);
      await reportRun(
        client,
        await client.compactTable({
          name,
          engine,
          targetSize,
          partitions,
          where,
          sortOrder,
          options: option,
          jobConf: parameter,
        }),
        options,
      );
    });

  addVerb(program, 'table', 'expire <table>', "Expire an Iceberg table's old snapshots, and delete their files")
    .option('--older-than <age>', 'such as 7d, or a time in UTC (default: its policy, its property, or 5d)')
    .option(
      '--retain-last <count>',
      'snapshots to keep on each branch (default: its policy, its property, or 1)',
      parseCount,
    )
    .option('--dry-run', 'show what would go, and change nothing')
    .option('--no-wait', 'queue the run, and return')
    .action(
      async (name: string, options: RunOptions & { olderThan?: string; retainLast?: number; dryRun?: boolean }) => {
        const { olderThan, retainLast, dryRun } = options;
        const client = connect(options);
        await reportRun(client, await client.expireSnapshots({ name, olderThan, retainLast, dryRun }), options);
      },
    );
}
