import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Client, createClient } from '../client/client.js';
import { expandHome } from '../model/location.js';
import { DEFAULT_METALAKE } from '../model/names.js';

const DEFAULT_URL = 'http://127.0.0.1:8090';

/** A command line that cannot be right, whatever the server would say. The exit code is 2. */
export class UsageError extends Error {}

const nouns = {
  metalake: 'Create, list, change and drop metalakes, which group catalogs',
  catalog: 'Create, list, change and drop catalogs',
  schema: 'Create, list, change and drop schemas',
  table: 'Add, create, inspect, maintain, drop and restore tables',
  location: 'Inspect the ledger of storage locations, and mend reclaims',
  partition: 'List and repair the partitions of a table',
  lock: 'Derive, hold and inspect table locks',
  template: 'Manage job templates',
  job: 'Run and watch jobs',
  schedule: "Run templates at set times, or after a table's events",
  policy: 'Manage maintenance policies',
  token: 'Manage API tokens',
  role: 'Grant, revoke and list roles',
  event: 'List and follow changes, and check on webhooks',
  audit: 'See who changed what',
} as const;

/** The options that every command has. */
export interface CommonOptions {
  readonly url: string;
  readonly token?: string;
  readonly json?: boolean;
}

export function withCommonOptions(command: Command): Command {
  return command
    .addOption(new Option('--url <url>', 'the server').env('LAKEWARDEN_URL').default(DEFAULT_URL))
    .addOption(new Option('--token <token>', 'an API token').env('LAKEWARDEN_TOKEN'))
    .option('--json', 'print the result as JSON');
}

/** Adds `lakewarden <noun> <usage>`, with the common options. */
export function addVerb(program: Command, noun: keyof typeof nouns, usage: string, description: string): Command {
  const parent =
    program.commands.find((command) => command.name() === noun) ?? program.command(noun).description(nouns[noun]);
  return withCommonOptions(parent.command(usage).description(description));
}

export interface MetalakeOptions extends CommonOptions {
  readonly metalake: string;
}

export function withMetalake(command: Command): Command {
  return command.option('--metalake <name>', 'the metalake', DEFAULT_METALAKE);
}

export function connect({ url, token }: CommonOptions): Client {
  return createClient({ url, token });
}

/** For an option that may be repeated. */
export function collect(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** Splits `key=value` at the first `=`. */
export function parsePair(text: string): [string, string] {
  const cut = text.indexOf('=');
  if (cut < 1) throw new InvalidArgumentError(`'${text}' must be written key=value`);
  return [text.slice(0, cut), text.slice(cut + 1)];
}

/** For an option or argument that takes `key=value` many times. */
export function collectPairs(text: string, pairs: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries([...Object.entries(pairs), parsePair(text)]);
}

export function parseCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number');
  return Number(text);
}

/** Makes a local path absolute, since the server runs somewhere else. A URI stays as it is. */
export function absoluteLocation(location: string): string {
  if (location === '' || /^([a-z][a-z0-9+.-]*:\/|file:)/i.test(location)) return location;
  return resolve(expandHome(location, homedir()));
}
