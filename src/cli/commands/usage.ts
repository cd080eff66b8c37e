import { type Command, Option } from 'commander';
import type { Client } from '../../client/client.js';
import type { UsageFigures, UsageReport, UsageSeries } from '../../client/endpoints/usage.js';
import { unavailable } from '../../model/errors.js';
import { formatBytes } from '../../support/bytes.js';
import { plural } from '../../support/plural.js';
import { type CommonOptions, connect, parseCount, withCommonOptions } from '../cli.js';
import { asText, formatCsv } from '../csv.js';
import { type Cell, formatTable, output, tell, warn } from '../output.js';

interface Scope {
  readonly catalog?: string;
  readonly schema?: string;
  readonly table?: string;
}

interface UsageOptions extends CommonOptions, Scope {
  readonly by: string;
  readonly since?: string;
  readonly limit?: number;
  readonly refresh?: boolean;
  readonly daily?: boolean;
  readonly csv?: boolean;
}

const UNSET = '(none)';
const PARTS = ['liveBytes', 'historyBytes', 'droppedBytes', 'keptBytes', 'bytes'] as const;
const PART_HEADINGS = ['LIVE', 'HISTORY', 'DROPPED', 'KEPT', 'TOTAL'];
const PART_COLUMNS = ['live_bytes', 'history_bytes', 'dropped_bytes', 'kept_bytes', 'total_bytes'];
const PROGRESS_EVERY = 10;

/** Nothing has been measured there, which is not the same as nothing being there. */
function isUnknown({ locations, measuredAt }: UsageFigures): boolean {
  return locations > 0 && measuredAt === undefined;
}

function formatGrowth(bytes: number): string {
  return `${bytes > 0 ? '+' : bytes < 0 ? '-' : ''}${formatBytes(Math.abs(bytes))}`;
}

function formatReport({ by, since, items, total, quotas }: UsageReport): string {
  const row = (key: string, figures: UsageFigures): Cell[] => {
    const { files, growthBytes = 0, measuredAt, stale, unmeasured } = figures;
    const numbers = [
      ...PARTS.map((part) => formatBytes(figures[part])),
      files,
      ...(since ? [formatGrowth(growthBytes)] : []),
    ];
    const notes = [stale > 0 && `${stale} stale`, unmeasured > 0 && `${unmeasured} not measured`].filter(Boolean);
    const measured = [measuredAt?.replace(/:\d\d\.\d+Z$/, 'Z'), notes.length > 0 && `(${notes.join(', ')})`];
    return [key, ...(isUnknown(figures) ? numbers.map(() => '-') : numbers), measured.filter(Boolean).join(' ')];
  };
  const headings = [by.toUpperCase(), ...PART_HEADINGS, 'FILES', ...(since ? [`SINCE ${since}`] : []), 'MEASURED'];
  const rows = items.map((item) => row(item.key ?? UNSET, item));
  const table = formatTable(
    headings,
    items.length === 1 && items[0]?.locations === total.locations ? rows : [...rows, row('(total)', total)],
  );
  if (quotas.length === 0) return table;
  const limits = quotas.map(({ name, quotaBytes, usedBytes, state }) => [
    name,
    formatBytes(usedBytes),
    formatBytes(quotaBytes),
    `${Math.floor((100 * usedBytes) / quotaBytes)}%`,
    state,
  ]);
  return `${table}\n\n${formatTable(['QUOTA OF', 'USED', 'QUOTA', 'SHARE', 'STATE'], limits)}`;
}

function reportAsCsv({ by, since, items }: UsageReport): string {
  const growth = since ? ['growth_bytes'] : [];
  const headings = [asText(by), ...PART_COLUMNS, 'files', ...growth, 'measured_at', 'locations', 'stale', 'unmeasured'];
  const rows = items.map((item) => {
    const numbers = [...PARTS.map((part) => item[part]), item.files, ...(since ? [item.growthBytes] : [])];
    const known = isUnknown(item) ? numbers.map(() => undefined) : numbers;
    return [asText(item.key ?? ''), ...known, item.measuredAt, item.locations, item.stale, item.unmeasured];
  });
  return formatCsv([headings, ...rows]);
}

/** A row for each day, and a column for each group. */
function formatSeries({ days, items }: UsageSeries, csv: boolean | undefined): string {
  const rows = days.map(({ day, bytes }, i) => {
    const sizes = [bytes, ...items.map((item) => item.bytes[i] ?? 0)];
    return [day, ...(csv ? sizes : sizes.map(formatBytes))];
  });
  const keys = items.map(({ key }) => key ?? UNSET);
  return csv
    ? formatCsv([['day', 'total_bytes', ...keys.map(asText)], ...rows])
    : formatTable(['DAY', 'TOTAL', ...keys], rows);
}

async function refresh(client: Client, scope: Scope): Promise<void> {
  let lines = 0;
  for await (const { measured, failed, failures, done } of client.refreshUsage(scope)) {
    if (!done && ++lines % PROGRESS_EVERY === 0) tell(`Measured ${plural(measured, 'location')} so far.`);
    if (!done) continue;
    warn(failures.map(({ location, error }) => `cannot measure ${location}: ${error}`));
    if (failed > failures.length) warn([`cannot measure ${plural(failed - failures.length, 'more location')}`]);
    if (failed > 0) process.exitCode = 1;
    return;
  }
  throw unavailable('The server stopped before it had measured everything');
}

async function showUsage(options: UsageOptions): Promise<void> {
  const { catalog, schema, table, by, since, limit, csv } = options;
  const client = connect(options);
  const question = { catalog, schema, table, by, since, limit };
  if (options.refresh) {
    // A mistake in the question should show before a long wait, not after it.
    await client.getUsage({ ...question, limit: 1 });
    await refresh(client, { catalog, schema, table });
  }
  let reply: UsageReport | UsageSeries;
  if (options.daily) {
    reply = await client.getUsageByDay(question);
    output(options, reply, (series) => formatSeries(series, csv));
  } else {
    reply = await client.getUsage(question);
    output(options, reply, csv ? reportAsCsv : formatReport);
    const { unmeasured } = reply.total;
    if (unmeasured > 0 && !options.refresh) {
      tell(`The sums leave out ${plural(unmeasured, 'location')} with no figure yet. Measure now with --refresh.`);
    }
  }
  if (reply.more) tell(`${reply.more} more are in the total, but not shown. Raise --limit.`);
  else if (reply.items.length === 1 && reply.items[0]?.key === null) {
    warn([`no table has or inherits the property '${by}'. --by also takes catalog, schema and table`]);
  }
}

export function addUsageCommand(program: Command): void {
  withCommonOptions(program.command('usage').description('Show who uses how much storage, and the quotas'))
    .option('--by <key>', 'catalog, schema, table, or an inherited property such as team', 'catalog')
    .option('--since <age>', 'add the growth over a period such as 30d, or since a date in UTC')
    .option('--refresh', 'measure first, by listing the storage')
    .addOption(new Option('--catalog <name>', 'only this catalog').conflicts(['schema', 'table']))
    .addOption(new Option('--schema <name>', 'only this schema, with its nested schemas').conflicts('table'))
    .option('--table <name>', 'only this table')
    .option('--daily', 'a row for each day of --since (default: 30d), for the 10 largest or --limit')
    .option('--limit <count>', 'only this many of the largest', parseCount)
    .addOption(new Option('--csv', 'print the result as CSV, in bytes').conflicts('json'))
    .action(showUsage);
}
