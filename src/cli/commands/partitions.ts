import { once } from 'node:events';
import type { SingleBar } from 'cli-progress';
import { type Command, InvalidArgumentError } from 'commander';
import type { PartitionReply, RepairEvent } from '../../client/endpoints/partitions.js';
import { unavailable } from '../../model/errors.js';
import {
  MAX_PAGE_SIZE,
  REPAIR_MODES,
  type RepairMode,
  type RepairResult,
  type RepairRow,
} from '../../partitions/types.js';
import { formatBytes } from '../../support/bytes.js';
import { plural } from '../../support/plural.js';
import { addVerb, type CommonOptions, connect, parseCount, UsageError } from '../cli.js';
import { formatTable, output, print, tell, warn } from '../output.js';
import { progressBar } from '../progress.js';

interface ListOptions extends CommonOptions {
  readonly where?: string;
  readonly limit?: number;
}

interface RepairOptions extends CommonOptions {
  readonly mode: RepairMode;
  readonly scope?: string;
  readonly statistics?: boolean;
  readonly apply?: boolean;
  readonly all?: boolean;
}

/** Waits for a slow reader, so that a million rows do not pile up in memory. */
async function printAndWait(text: string): Promise<void> {
  print(text);
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
}

function formatPartitions(partitions: readonly PartitionReply[], first: boolean): string {
  return formatTable(
    first ? ['PARTITION', 'FILES', 'SIZE', 'ROWS', 'LOCATION'] : [],
    partitions.map(({ name, files, bytes, rows, location, format }) => [
      name,
      files ?? '-',
      bytes === null ? '-' : formatBytes(bytes),
      rows ?? '-',
      format ? `${location} (${format})` : location,
    ]),
  );
}

async function list(name: string, options: ListOptions): Promise<void> {
  const { where, limit = Infinity, json } = options;
  if (limit < 1) throw new UsageError('--limit must be at least 1');
  const client = connect(options);
  let pageToken: string | undefined;
  let shown = 0;
  do {
    const { items: partitions, nextPageToken } = await client.listPartitions({
      name,
      where,
      limit: Math.min(limit - shown, MAX_PAGE_SIZE),
      pageToken,
    });
    if (json && shown === 0) print('[');
    if (partitions.length > 0) {
      const items = (): string =>
        partitions.map((item, i) => `${shown + i > 0 ? ',' : ' '} ${JSON.stringify(item)}`).join('\n');
      await printAndWait(json ? items() : formatPartitions(partitions, shown === 0));
    }
    shown += partitions.length;
    pageToken = nextPageToken;
  } while (pageToken && shown < limit);
  if (json) print(']');
  else if (pageToken) tell(`There are more than these ${plural(shown, 'partition')}. Raise --limit, or leave it out.`);
  else if (shown === 0)
    tell(where ? 'No partition matches.' : 'No partition is registered. `lakewarden partition repair` finds them.');
}

function advance(bar: SingleBar, { phase, done, total }: Extract<RepairEvent, { event: 'progress' }>): void {
  const payload = { phase: phase === 'scan' ? 'Listing' : 'Comparing' };
  if (!bar.isActive) bar.start(total, done, payload);
  bar.setTotal(total);
  bar.update(done, payload);
}

function formatRows(rows: readonly RepairRow[], first: boolean): string {
  return formatTable(
    first ? ['PARTITION', 'ACTION', 'STATUS', 'DETAIL'] : [],
    rows.map(({ partition, action, status, detail }) => [partition, action, status, detail]),
  );
}

function summarize({ dryRun, totals }: RepairResult, statistics: boolean | undefined): string {
  const { found, added, dropped, updated, skipped } = totals;
  const counts = dryRun
    ? { 'to add': added, 'to drop': dropped, 'to update': updated, skipped }
    : { added, dropped, updated, skipped };
  const parts = Object.entries(counts).flatMap(([label, number]) => (number > 0 ? plural(number, label, label) : []));
  const advice = dryRun && added + dropped + updated > 0 ? ' This was a dry run: add --apply to make the changes.' : '';
  return `${statistics ? 'Measured' : 'Found'} ${plural(found, 'partition')}: ${parts.join(', ') || 'nothing to change'}.${advice}`;
}

async function follow(events: AsyncIterable<RepairEvent>, json: boolean | undefined): Promise<RepairResult> {
  const bar = await progressBar('{phase} [{bar}] {value}/{total}');
  let first = true;
  try {
    for await (const item of events) {
      if (item.event === 'result') {
        const { dryRun, rows, totals, warnings } = item;
        return { dryRun, rows, totals, warnings };
      }
      if (item.event === 'rows') {
        if (process.stdout.isTTY) bar?.stop();
        await printAndWait(
          json ? item.rows.map((row) => JSON.stringify(row)).join('\n') : formatRows(item.rows, first),
        );
        first = false;
      } else if (bar) advance(bar, item);
    }
  } finally {
    bar?.stop();
  }
  throw unavailable('The server stopped answering before the repair ended. Run it again to finish');
}

async function repair(name: string, options: RepairOptions): Promise<void> {
  const { mode, scope, statistics, apply, all, json } = options;
  const target = statistics ? 'STATISTICS' : 'PARTITIONS';
  // A reader such as `head` ends this process, and with it the repair. That must not pass for success.
  const interrupted = (): void => {
    tell('error: The output was closed before the repair ended. Run it again to finish');
    process.exitCode = 1;
  };
  const events = connect(options).streamPartitionRepair({ name, target, mode, scope, dryRun: !apply, allRows: all });
  if (apply) process.once('exit', interrupted);
  const result = await follow(events, json).finally(() => process.off('exit', interrupted));
  if (!all) output(options, result, ({ rows }) => (rows.length > 0 ? formatRows(rows, true) : undefined));
  warn(result.warnings);
  tell(summarize(result, statistics));
  if (mode === 'ADD' && !statistics && result.totals.added === 0) {
    tell('This looked only for new directories. --mode sync also finds partitions whose directory is gone.');
  }
}

function parseMode(text: string): RepairMode {
  const mode = REPAIR_MODES.find((known) => known === text.toUpperCase());
  if (!mode) throw new InvalidArgumentError('It must be add, drop or sync');
  return mode;
}

export function addPartitionCommands(program: Command): void {
  addVerb(program, 'partition', 'list <table>', 'List the registered partitions')
    .option('--where <filter>', `SQL over the partition keys, such as "dt >= '2026-01-01'"`)
    .option('--limit <count>', 'how many to show (default: all)', parseCount)
    .action(list);
  addVerb(program, 'partition', 'repair <table>', 'Compare the partitions with storage; a dry run without --apply')
    .option('--mode <mode>', 'add new directories, drop missing ones, or sync for both', parseMode, 'ADD')
    .option('--scope <spec>', 'only these partitions, such as dt=2026-01-01')
    .option('--statistics', 'measure the files, bytes and rows of registered partitions')
    .option('--apply', 'make the changes')
    .option('--all', 'stream every row, not only the first 10,000')
    .action(repair);
}
