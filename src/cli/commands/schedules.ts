import { type Command, Option } from 'commander';
import {
  MISSED_RULES,
  type ScheduleReply,
  type ScheduleSettings,
  type ShownScheduleReply,
  WATCHED_EVENTS,
} from '../../client/endpoints/schedules.js';
import { allPages } from '../../client/pages.js';
import { shellWord } from '../../support/shell-word.js';
import { wallTime } from '../../support/time-zone.js';
import { addVerb, collect, collectPairs, connect, type MetalakeOptions, parseCount, withMetalake } from '../cli.js';
import { type IfNotExistsOption, leftAsItIs, withIfNotExists } from '../entity-options.js';
import { reportRun } from '../job-follow.js';
import { formatFields, formatTable, output, warn } from '../output.js';

type Pairs = Record<string, string>;

interface SettingOptions extends MetalakeOptions, Omit<ScheduleSettings, 'jobConf' | 'events' | 'table' | 'timeout'> {
  readonly event?: ScheduleSettings['events'];
  /** False after `--no-table`. */
  readonly table?: string | false;
  readonly timeout?: string | false;
}

interface AlterOptions extends SettingOptions {
  readonly template?: string;
  readonly rename?: string;
  readonly unset?: string[];
  readonly defaultEvents?: boolean;
}

const HELP = `
A template's parameters scheduled_time and scheduled_date are filled in, and so are
{{scheduled_time}} and {{scheduled_date}} in a value.

Events: ${WATCHED_EVENTS.join(', ').replace(/(.{60,}?,) /g, '$1\n  ')}

Examples:
  lakewarden schedule create nightly report --cron '30 2 * * *' --timezone Europe/Berlin
  lakewarden schedule create on-clicks load --watch web.clicks --quiet 5m`;

function settingsOf(options: SettingOptions): ScheduleSettings {
  const { comment, cron, timezone, missed, watch, event: events, quiet, retries, retryDelay, table, timeout } = options;
  const removable = { table: table === false ? null : table, timeout: timeout === false ? null : timeout };
  return { comment, cron, timezone, missed, watch, events, quiet, retries, retryDelay, ...removable };
}

/** On the schedule's own clock, which is the one that its expression was written for. */
function localTime(instant: string | undefined, { timezone }: ScheduleReply): string | undefined {
  if (instant === undefined) return undefined;
  const { date, time } = wallTime(Date.parse(instant), timezone);
  return `${date} ${time}`;
}

function stateOf({ paused, problem, cron, nextAt }: ScheduleReply): string {
  if (paused) return 'paused';
  if (problem) return 'blocked';
  return cron && !nextAt ? 'ended' : 'active';
}

function render(schedule: ShownScheduleReply): string {
  const { runs, retries, watch } = schedule;
  const values = Object.entries(schedule.jobConf).map(([key, value]) => `${key}=${shellWord(value)}`);
  const fields = formatFields({
    Schedule: schedule.name,
    Comment: schedule.comment,
    State: stateOf(schedule),
    Problem: schedule.problem,
    Template: schedule.template,
    Values: values.join(' '),
    Table: schedule.table,
    'Time limit': schedule.timeout,
    Cron: schedule.cron,
    Watches: watch && `${watch}, for ${schedule.events?.join(', ') || 'changes to its data'}`,
    'Quiet period': schedule.quiet,
    'Time zone': schedule.timezone,
    'Missed times': schedule.missed,
    Retries: retries > 0 ? `${retries}, each after ${schedule.retryDelay}` : undefined,
    Owner: schedule.owner,
    Retry: localTime(schedule.retryAt, schedule),
    Next: schedule.nextTimes.map((time) => localTime(time, schedule)).join(', '),
  });
  if (runs.length === 0) return fields;
  const rows = runs.map(({ scheduledAt, cause, attempt, runId, status, reason }) => [
    localTime(scheduledAt, schedule),
    ...[attempt > 1 ? `retry ${attempt - 1}` : cause, runId, status, reason],
  ]);
  return `${fields}\n\n${formatTable(['SCHEDULED', 'CAUSE', 'JOB', 'STATUS', 'REASON'], rows)}`;
}

async function create(
  name: string,
  template: string,
  values: Pairs,
  options: SettingOptions & IfNotExistsOption & { paused?: boolean },
): Promise<void> {
  const { metalake, paused, ifNotExists } = options;
  const request = { metalake, name, template, jobConf: { ...values }, paused, ifNotExists, ...settingsOf(options) };
  const schedule = await connect(options).createSchedule(request);
  warn(schedule.warnings);
  output(options, schedule, schedule.existed ? () => leftAsItIs(`schedule ${name}`) : render);
}

async function alter(name: string, values: Pairs, options: AlterOptions): Promise<void> {
  const { metalake, template, rename: newName, unset = [], defaultEvents } = options;
  const jobConf = { ...Object.fromEntries(unset.map((key) => [key, null])), ...values };
  const settings = { ...settingsOf(options), ...(defaultEvents && { events: [] }) };
  const schedule = await connect(options).alterSchedule({ metalake, name, newName, template, jobConf, ...settings });
  warn(schedule.warnings);
  output(options, schedule, render);
}

async function list(options: MetalakeOptions & { template?: string; table?: string }): Promise<void> {
  const { metalake, template, table } = options;
  const client = connect(options);
  const schedules = await allPages((pageToken) => client.listSchedules({ metalake, template, table, pageToken }));
  const rows = schedules.map((each) => [
    ...[each.name, each.template, each.cron ?? `on ${each.watch}`, each.timezone, stateOf(each)],
    ...[localTime(each.nextAt, each), each.lastRun?.status, each.table],
  ]);
  const headings = ['SCHEDULE', 'TEMPLATE', 'WHEN', 'ZONE', 'STATE', 'NEXT', 'LAST', 'TABLE'];
  output(options, schedules, () => formatTable(headings, rows));
}

async function show(name: string, options: MetalakeOptions & { runs?: number }): Promise<void> {
  output(options, await connect(options).getSchedule({ metalake: options.metalake, name, runs: options.runs }), render);
}

async function pause(name: string, options: MetalakeOptions): Promise<void> {
  const schedule = await connect(options).pauseSchedule({ metalake: options.metalake, name });
  output(options, schedule, () => `The schedule ${name} is paused.`);
}

async function resume(name: string, options: MetalakeOptions): Promise<void> {
  output(options, await connect(options).resumeSchedule({ metalake: options.metalake, name }), render);
}

async function run(name: string, options: MetalakeOptions & { at?: string; wait?: boolean }): Promise<void> {
  const client = connect(options);
  await reportRun(client, await client.runSchedule({ metalake: options.metalake, name, at: options.at }), options);
}

async function remove(name: string, options: MetalakeOptions): Promise<void> {
  const reply = await connect(options).deleteSchedule({ metalake: options.metalake, name });
  output(options, reply, () => `Deleted the schedule ${name}.`);
}

export function addScheduleCommands(program: Command): void {
  const verb = (usage: string, description: string): Command =>
    withMetalake(addVerb(program, 'schedule', usage, description));
  const settingsVerb = (usage: string, description: string): Command =>
    verb(usage, description)
      .argument('[key=value...]', "values for the template's parameters", collectPairs)
      .option('--cron <expression>', "when to run, such as '30 2 * * *' or @daily")
      .option('--timezone <zone>', 'such as Europe/Berlin; UTC unless given')
      .addOption(
        new Option('--missed <rule>', 'for times that pass during downtime or a run; once unless given').choices(
          MISSED_RULES,
        ),
      )
      .option('--watch <table>', "in place of --cron: run after this table's events")
      .option('--event <type>', 'only after this event; may be repeated', collect)
      .option('--quiet <duration>', 'how long the table must go without an event first; 30s unless given')
      .option('--table <name>', 'the table that each run works on, and whose lock it holds')
      .option('--timeout <duration>', 'stop a run after this long, such as 30m; 0 for no limit')
      .option('--retries <count>', 'how often to try a failed run again', parseCount)
      .option('--retry-delay <duration>', 'how long to wait before a retry; 1m unless given')
      .option('--comment <text>', 'what it is for')
      .addHelpText('after', HELP);

  withIfNotExists(settingsVerb('create <name> <template>', "Run a template at set times, or after a table's events"))
    .option('--paused', 'start nothing until `schedule resume`')
    .action(create);
  verb('list', 'List schedules')
    .option('--template <name>', 'only those of this template')
    .option('--table <name>', 'only those that work on this table, or watch it')
    .action(list);
  verb('show <name>', 'Show a schedule, with its next times and its last runs')
    .option('--runs <count>', 'how many runs to show, up to 100', parseCount)
    .action(show);
  settingsVerb('alter <name>', 'Change some of the settings of a schedule, and become its owner')
    .option('--template <name>', 'another template')
    .option('--unset <key>', 'remove a value; may be repeated', collect)
    .option('--no-table', 'work on no table')
    .option('--no-timeout', "go back to the template's time limit")
    .addOption(new Option('--default-events', "run after whatever changes the table's data").conflicts('event'))
    .option('--rename <name>', 'a new name')
    .action(alter);
  verb('pause <name>', 'Stop a schedule from starting runs').action(pause);
  verb('resume <name>', 'Let a paused schedule start runs again, from now on').action(resume);
  verb('run <name>', 'Start a run now')
    .option('--at <time>', 'the scheduled time to give it, such as 2026-01-31 or 1d for a day ago')
    .option('--wait', 'follow the log, and exit with 1 unless the run succeeds')
    .action(run);
  verb('delete <name>', 'Delete a schedule. A run that is under way goes on').action(remove);
}
