import { type Command, Option } from 'commander';
import { describeBorrowers } from '../../client/borrowers.js';
import type { Client } from '../../client/client.js';
import { type FindingReply, type LocationReply, locationStates } from '../../client/endpoints/locations.js';
import { allPages } from '../../client/pages.js';
import { conflict, hasType, LakewardenError } from '../../model/errors.js';
import { formatBytes } from '../../support/bytes.js';
import { plural } from '../../support/plural.js';
import { absoluteLocation, addVerb, type CommonOptions, connect } from '../cli.js';
import { byWhom, warnIfPaused } from '../entity-options.js';
import { formatFields, formatTable, output } from '../output.js';

interface ListOptions extends CommonOptions {
  readonly state?: LocationReply['state'] | 'all';
  readonly stuck?: boolean;
  readonly catalog?: string;
  readonly table?: string;
  readonly path?: string;
}

const SHORT_ID = 8;

function describe(entry: LocationReply): string {
  return formatFields({
    Id: entry.id,
    State: entry.state,
    Table: entry.table,
    Location: entry.location,
    Resolved: entry.resolved,
    Provider: entry.provider,
    Ownership: entry.owned ? 'owned' : 'adopted',
    Created: entry.createdAt,
    [entry.reason === 'abandoned' ? 'Abandoned' : 'Dropped']: byWhom(entry.endedAt, entry.endedBy),
    Files: entry.reason && (entry.dataDeleted ? 'deleted' : entry.phase === 'delete' ? 'being deleted' : 'not deleted'),
    'Provider told': entry.reason && entry.provider !== 'default' ? (entry.providerTold ? 'yes' : 'no') : undefined,
    'Needed by': entry.neededBy && describeBorrowers(entry.neededBy),
    'Not known yet': entry.neededByUnsure,
    Phase: entry.phase,
    Attempts: entry.phase && entry.attempts,
    'Last error': entry.lastError,
    'Next try': entry.phase && (entry.nextTryAt ?? 'running now'),
  });
}

function formatEntries(entries: readonly LocationReply[]): string {
  return formatTable(
    ['ID', 'STATE', 'TABLE', 'LOCATION', 'PHASE', 'ATTEMPTS', 'NEXT TRY', 'LAST ERROR'],
    entries.map(({ id, state, table, location, phase, attempts, nextTryAt, lastError, neededBy }) => [
      ...[id.slice(0, SHORT_ID), state, table, location ?? '-'],
      ...(phase
        ? [phase, attempts, nextTryAt ?? 'now', lastError ?? (neededBy && `waits for ${describeBorrowers(neededBy)}`)]
        : []),
    ]),
  );
}

function formatFindings(findings: readonly FindingReply[]): string {
  if (findings.length === 0) return 'The ledger and the storage agree, and nothing is stuck.';
  return formatTable(
    ['PROBLEM', 'LOCATION', 'SIZE', 'TABLE', 'ID', 'DETAIL'],
    findings.map(({ problem, location, size, table, id, detail }) => {
      const measured =
        size && `${size.complete ? '' : 'at least '}${formatBytes(size.bytes)} in ${plural(size.files, 'file')}`;
      return [problem, location, measured, table, id?.slice(0, SHORT_ID), detail];
    }),
  );
}

/** A row by its id, its path or its table's name. A path or a name must leave no doubt. */
async function findId(client: Client, text: string): Promise<string> {
  if (/^[0-9a-f]{6,8}(-[0-9a-f-]*)?$/i.test(text)) {
    try {
      return (await client.getLocation({ id: text })).id;
    } catch (error) {
      // A table may have a name such as 202601.
      if (!hasType(error, 'not-found')) throw error;
    }
  }
  const filter = /^[.~]|\//.test(text) ? { path: absoluteLocation(text) } : { table: text };
  const { items } = await client.listLocations(filter);
  const current = items.filter(({ state, phase }) => state !== 'released' || phase);
  const [entry, another] = current.length > 0 ? current : items.slice(-1);
  if (!entry)
    throw new LakewardenError(
      'not-found',
      `No location matches ${text}. Start a path with ./, or see them with: lakewarden location list`,
    );
  if (another) throw conflict(`Several locations match ${text}. Give the id of one:\n${formatEntries(current)}`);
  return entry.id;
}

async function idsBelow(client: Client, text: string): Promise<string[]> {
  const path = absoluteLocation(text);
  const entries = await allPages((pageToken) => client.listLocations({ path, pageToken }));
  const ids = entries.flatMap(({ id, state }) => (state === 'released' || state === 'pending' ? [] : id));
  if (ids.length === 0) throw new LakewardenError('not-found', `No location lies at or below ${path}`);
  return ids;
}

async function refuseIfDue(client: Client): Promise<void> {
  const due: LocationReply[] = [];
  for (const state of ['restorable', 'reclaiming'] as const) {
    const entries = await allPages((pageToken) => client.listLocations({ state, pageToken }));
    for (const entry of entries) {
      if (!entry.dataDeleted && Date.parse(entry.nextTryAt ?? '') <= Date.now()) due.push(entry);
    }
  }
  const trimmed = (await client.checkLocations({ files: 'none' })).items.filter(({ problem }) => problem === 'trimmed');
  const advice = 'Keep any with `table undrop` or `location abandon`, and then add --yes';
  const warnings = [
    ...(due.length > 0 ? [`These would be reclaimed at once. ${advice}:\n${formatEntries(due)}`] : []),
    ...(trimmed.length > 0 ? [`If these trims are to go ahead, add --yes:\n${formatFindings(trimmed)}`] : []),
  ];
  if (warnings.length > 0) throw conflict(warnings.join('\n\n'));
}

export function addLocationCommands(program: Command): void {
  const verb = (usage: string, description: string): Command => addVerb(program, 'location', usage, description);

  verb('list', 'List the ledger, without its history unless asked')
    .addOption(new Option('--state <state>', 'only those in this state').choices([...locationStates, 'all']))
    .option('--stuck', 'only those whose last attempt failed')
    .option('--catalog <name>', 'only those of this catalog')
    .option('--table <name>', 'only those of this table')
    .option('--path <location>', 'only those at, above or below it')
    .action(async (options: ListOptions) => {
      const { state, stuck, catalog, table } = options;
      const filter = { state, stuck, catalog, table, path: options.path && absoluteLocation(options.path) };
      const client = connect(options);
      output(options, await allPages((pageToken) => client.listLocations({ ...filter, pageToken })), formatEntries);
      await warnIfPaused(client);
    });

  for (const [name, method, description] of [
    ['show', 'getLocation', 'Show a location, with its phase, attempts, last error and next try'],
    ['retry', 'retryLocation', 'Try a failing reclaim again now'],
    ['reclaim', 'reclaimLocation', "Delete a dropped table's files now; it can then not be restored"],
    ['abandon', 'abandonLocation', 'Give up a reclaim, leaving its files, or end a create that is under way'],
  ] as const) {
    const command = verb(name, description);
    if (name === 'reclaim') command.option('--force', 'even the files that other tables need, which then lose rows');
    command
      .argument('<location>', "its id, its path or its table's name")
      .action(async (text: string, options: CommonOptions & { force?: boolean }) => {
        const client = connect(options);
        const entry = await client[method]({ id: await findId(client, text), force: options.force });
        output(options, entry, describe);
        if (entry.phase) await warnIfPaused(client);
        if ((name === 'retry' || name === 'reclaim') && entry.lastError && entry.nextTryAt) process.exitCode = 1;
      });
  }

  verb(
    'confirm',
    "Vouch that the folder or store now at a location holds the table's files, as after a copy to a new volume",
  )
    .argument('<location>', "its id, its path or its table's name")
    .option('--all', 'every location at or below this path')
    .action(async (text: string, options: CommonOptions & { all?: boolean }) => {
      const client = connect(options);
      const confirmed: LocationReply[] = [];
      for (const id of options.all ? await idsBelow(client, text) : [await findId(client, text)]) {
        confirmed.push(await client.confirmLocation({ id }));
      }
      output(options, confirmed, formatEntries);
    });

  verb('check', 'Report stuck, kept and borrowed locations, missing files, and directories that no table claims')
    .option('--catalog <name>', 'only those of this catalog')
    .option('--full', "look for every table's files, even if that takes over a minute")
    .option('--strict', 'exit with 1 if there is any finding, for alerts')
    .action(async (options: CommonOptions & { catalog?: string; full?: boolean; strict?: boolean }) => {
      const client = connect(options);
      const { items } = await client.checkLocations({ catalog: options.catalog, files: options.full ? 'all' : 'some' });
      output(options, items, formatFindings);
      if (options.strict && items.length > 0) process.exitCode = 1;
      await warnIfPaused(client);
    });

  verb('pause', 'Hold back every deletion and release, on all servers').action(async (options: CommonOptions) => {
    output(options, await connect(options).setDeletions({ paused: true }), () => 'Deletions are paused.');
  });

  verb('resume', 'Let deletions go on, after a pause or a start from a backup')
    .option('--yes', 'even though some have fallen due, and begin at once')
    .option('--force', 'even though an Iceberg table is outdated, missing or unreadable')
    .action(async (options: CommonOptions & { yes?: boolean; force?: boolean }) => {
      const client = connect(options);
      if (!options.yes && (await client.getDeletions({})).paused) await refuseIfDue(client);
      output(
        options,
        await client.setDeletions({ paused: false, force: options.force }),
        () => 'Deletions are resumed.',
      );
    });
}
