import { type Command, Option } from 'commander';
import type { Client } from '../../client/client.js';
import { RUN_STATUSES, type RunReply } from '../../client/endpoints/jobs.js';
import { formatDuration } from '../../support/duration.js';
import { shellWord } from '../../support/shell-word.js';
import { addVerb, connect, type MetalakeOptions, parseCount, parsePair, withMetalake } from '../cli.js';
import { durationOf, followLog, formatResult, reportRun, writeLog } from '../job-follow.js';
import { formatFields, formatTable, output, tell, warn } from '../output.js';

interface RunOptions extends MetalakeOptions {
  readonly wait?: boolean;
  readonly dryRun?: boolean;
  readonly table?: string;
  readonly timeout?: string;
}

interface ListOptions extends MetalakeOptions {
  readonly template?: string;
  readonly status?: RunReply['status'];
  readonly table?: string;
  readonly limit: number;
}

function formatPairs(pairs: Readonly<Record<string, string>> = {}): string[] {
  return Object.entries(pairs).map(([key, value]) => `${key}=${shellWord(value)}`);
}

/** `12` will do for `job-12`. */
function runName(id: string, { metalake }: MetalakeOptions): { metalake: string; id: string } {
  return { metalake, id: /^\d+$/.test(id) ? `job-${id}` : id };
}

function formatRun(run: RunReply): string {
  return formatFields({
    Job: run.id,
    Template: run.template,
    Status: run.status,
    Reason: run.reason,
    'Exit code': run.exitCode,
    Result: formatResult(run),
    Table: run.table,
    Values: formatPairs(run.jobConf).join(' '),
    Labels: formatPairs(run.labels).join(' '),
    Command: run.command?.map(shellWord).join(' '),
    'Time limit': run.timeoutMs && formatDuration(run.timeoutMs),
    Queued: `${run.queuedAt} by ${run.createdBy}`,
    Started: run.startedAt,
    Finished: run.finishedAt,
    Duration: durationOf(run),
  });
}

async function runJob(template: string, pairs: readonly string[], options: RunOptions): Promise<void> {
  const client = connect(options);
  const { metalake, table, timeout } = options;
  const request = { metalake, template, jobConf: Object.fromEntries(pairs.map(parsePair)), table, timeout };
  if (options.dryRun) {
    const preview = await client.dryRunJob(request);
    warn(preview.warnings);
    return output(options, preview, ({ command, environment, values }) =>
      command
        ? [...formatPairs(environment), ...command.map(shellWord)].join(' ')
        : ['Inside the server:', template, ...formatPairs(values)].join(' '),
    );
  }
  await reportRun(client, await client.runJob(request), options);
}

async function listJobs(options: ListOptions): Promise<void> {
  const { metalake, template, status, table, limit } = options;
  const { items, nextPageToken } = await connect(options).listJobs({ metalake, template, status, table, limit });
  output(options, items, (runs) =>
    formatTable(
      ['ID', 'TEMPLATE', 'STATUS', 'EXIT', 'QUEUED', 'DURATION', 'TABLE'],
      runs.map((run) => [run.id, run.template, run.status, run.exitCode, run.queuedAt, durationOf(run), run.table]),
    ),
  );
  if (nextPageToken) tell('There are older runs. Raise --limit to see them.');
}

async function readStoredLog(
  client: Client,
  name: { metalake: string; id: string },
  write: (text: string) => void,
): Promise<RunReply> {
  for (let after = 0; ; ) {
    const { text, next, more, run } = await client.getJobLog({ ...name, after });
    write(text);
    if (!more) return run;
    after = next;
  }
}

async function showLog(id: string, options: MetalakeOptions & { follow?: boolean }): Promise<void> {
  let text = '';
  const write = (piece: string): void => {
    if (options.json) text += piece;
    else writeLog(process.stdout, piece);
  };
  const run = await (options.follow ? followLog : readStoredLog)(connect(options), runName(id, options), write);
  output(options, { text, run }, () => undefined);
  if (run.status === 'failed') tell(`${run.id} failed: ${run.reason}`);
}

async function cancelJob(id: string, options: MetalakeOptions & { wait?: boolean }): Promise<void> {
  const client = connect(options);
  let run = await client.cancelJob(runName(id, options));
  while (options.wait && !run.finishedAt) run = await client.getJob({ ...runName(id, options), waitMs: 30_000 });
  output(options, run, ({ status }) => `${run.id} ${status.startsWith('cancel') ? 'is' : 'has already'} ${status}`);
}

export function addJobCommands(program: Command): void {
  const verb = (usage: string, description: string): Command =>
    withMetalake(addVerb(program, 'job', usage, description));

  verb('run <template>', 'Run a template')
    .argument('[key=value...]', 'values for its parameters')
    .option('--wait', 'follow the log, and exit with 1 unless the run succeeds')
    .option('--dry-run', 'check the run and print its command, without running it')
    .option('--table <name>', "hold this table's lock from start to end")
    .option('--timeout <duration>', 'stop the run after this long, such as 30m; 0 for no limit')
    .action(runJob);

  verb('list', 'List runs, newest first')
    .option('--template <name>', 'only the runs of this template')
    .addOption(new Option('--status <status>', 'only the runs with this status').choices(RUN_STATUSES))
    .option('--table <name>', 'only the runs on this table')
    .option('--limit <count>', 'how many to show', parseCount, 100)
    .action(listJobs);

  verb('show <id>', 'Show a run').action(async (id: string, options: MetalakeOptions) =>
    output(options, await connect(options).getJob(runName(id, options)), formatRun),
  );

  verb('logs <id>', "Print a run's log").option('-f, --follow', 'go on until the run ends').action(showLog);

  verb('cancel <id>', 'Cancel a run').option('--wait', 'wait until it has stopped').action(cancelJob);
}
