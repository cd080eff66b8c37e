import { type Command, Option } from 'commander';
import { describeBorrowers } from '../client/borrowers.js';
import type { Client } from '../client/client.js';
import type { DropReply } from '../client/endpoints/catalog.js';
import type { Properties } from '../model/properties.js';
import { formatDuration } from '../support/duration.js';
import { plural } from '../support/plural.js';
import { shellWord } from '../support/shell-word.js';
import { type CommonOptions, collect, collectPairs, connect } from './cli.js';
import { formatTable, output, warn } from './output.js';

export interface IfNotExistsOption {
  readonly ifNotExists?: boolean;
}

export interface CreateOptions extends CommonOptions, IfNotExistsOption {
  readonly comment?: string;
  readonly location?: string;
  readonly property?: Record<string, string>;
}

export interface IdOptions extends CommonOptions {
  readonly id?: string;
}

export interface AlterOptions extends IdOptions {
  readonly rename?: string;
  readonly comment?: string;
  readonly location?: string;
  readonly set?: Record<string, string>;
  readonly unset?: string[];
}

export interface DropOptions extends IdOptions {
  readonly purge?: boolean;
  readonly keepFiles?: boolean;
  readonly now?: boolean;
}

export function withIfNotExists(command: Command): Command {
  return command.option('--if-not-exists', 'if the name is taken, change nothing and succeed');
}

/** What `--if-not-exists` says, for `what` such as "policy week". */
export function leftAsItIs(what: string): string {
  return `The ${what} already exists, and was left as it is.`;
}

export function withCreateOptions(command: Command): Command {
  return withIfNotExists(command)
    .option('--comment <text>', 'what it is for')
    .option('-p, --property <key=value>', 'a property; may be repeated', collectPairs);
}

export function withIdOption(command: Command): Command {
  return command.option('--id <id>', 'refuse unless the name still has this id, which `show` prints');
}

export function withAlterOptions(command: Command): Command {
  return withIdOption(command)
    .option('--rename <name>', 'a new name; no file moves')
    .option('--comment <text>', 'what it is for')
    .option('--set <key=value>', 'set a property; may be repeated', collectPairs)
    .option('--unset <key>', 'remove a property; may be repeated', collect);
}

export function withDropOptions(command: Command, purge: string): Command {
  return withIdOption(command)
    .addOption(new Option('--purge', purge).conflicts('keepFiles'))
    .option('--keep-files', 'leave every file where it is')
    .option('--now', "skip the catalog's drop-retention, so that nothing can be restored");
}

export function dropRequest({ id, purge, keepFiles, now }: DropOptions): {
  id?: string;
  files: 'auto' | 'keep' | 'purge';
  now?: boolean;
} {
  return { id, files: purge ? 'purge' : keepFiles ? 'keep' : 'auto', now };
}

export function formatProperties(properties: Properties): string {
  const entries = Object.entries(properties);
  return entries.length === 0 ? '' : `\n\n${formatTable(['PROPERTY', 'VALUE'], entries)}`;
}

export function byWhom(time: string | undefined, who: string | undefined): string | undefined {
  return time && (who ? `${time} by ${who}` : time);
}

type Dropped = DropReply['locations'][number];

export const keepReasons: Record<NonNullable<Dropped['keptBecause']>, string> = {
  requested: 'as asked',
  'gc-disabled': 'because gc.enabled is false',
  external: 'because the table is external',
  adopted: 'because the location was adopted, not allocated',
  'not-purged': 'because this format keeps them unless purged',
};

function describeFiles({ id, location, files, keptBecause, restorableUntil = '' }: Dropped): string {
  if (keptBecause) {
    const advice = keptBecause === 'not-purged' ? `. Delete them with: lakewarden location reclaim ${id}` : '.';
    return `The files at ${location} are kept, ${keepReasons[keptBecause]}${advice}`;
  }
  if (files === 'deleted') return `The table's files at ${location} are deleted.`;
  if (files === 'deleting')
    return `The table's files at ${location} are being deleted. Follow it with: lakewarden location show ${id}`;
  const wait = formatDuration(Math.ceil((Date.parse(restorableUntil) - Date.now()) / 60_000) * 60_000);
  return `The table's files at ${location} will be deleted at ${restorableUntil}, within ${wait}.`;
}

function describeLocation(dropped: Dropped): string {
  const { id, neededBy, keptBecause } = dropped;
  if (!neededBy) return describeFiles(dropped);
  const fate = keptBecause
    ? ''
    : ` Those stay until they are needed no more, or until: lakewarden location reclaim --force ${id}`;
  return `${describeFiles(dropped)}\nFiles there are still needed by ${describeBorrowers(neededBy)}.${fate}`;
}

const MAX_LOCATIONS_SHOWN = 20;

/** Says what happens to the files, and when. */
function describeDrop({ name, locations, moreLocations = 0, outsideFiles, outsideFileCount }: DropReply): string {
  const tables = new Set(locations.map(({ table }) => table));
  const cascaded = tables.size > 0 && !tables.has(name);
  const lines = [
    `Dropped ${name}${cascaded ? `, with ${moreLocations ? 'all its tables' : plural(tables.size, 'table')}` : ''}.`,
  ];
  lines.push(...locations.slice(0, MAX_LOCATIONS_SHOWN).map(describeLocation));
  const hidden = locations.length + moreLocations - MAX_LOCATIONS_SHOWN;
  if (hidden > 0) lines.push(`See the other ${plural(hidden, 'location')} with: lakewarden location list`);
  if (outsideFileCount > 0) {
    lines.push(`Kept ${plural(outsideFileCount, 'file')} outside the table's locations, such as ${outsideFiles[0]}.`);
  }
  const restorable = locations.find(({ restorableUntil }) => restorableUntil);
  if (restorable) {
    const command = `lakewarden table undrop ${cascaded ? 'NAME' : shellWord(name)}`;
    lines.push(`Until ${restorable.restorableUntil}, restore ${cascaded ? 'a table' : 'it'} with: ${command}`);
  }
  return lines.join('\n');
}

export async function warnIfPaused(client: Client): Promise<void> {
  const { reason } = await client.getDeletions({});
  if (reason) warn([`no file is being deleted (${reason}). Go on with: lakewarden location resume`]);
}

export async function reportDrop(options: CommonOptions, reply: DropReply): Promise<void> {
  output(options, reply, describeDrop);
  if (reply.neededByUnsure) warn([`other tables may need files there. ${reply.neededByUnsure}`]);
  if (reply.locations.some(({ files }) => files === 'deleting')) await warnIfPaused(connect(options));
}
