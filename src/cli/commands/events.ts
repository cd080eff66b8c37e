import { readFile, rename, writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { type CloudEvent, EVENT_TYPE_PREFIX, type EventQuery } from '../../client/endpoints/events.js';
import { followPages } from '../../client/follow-events.js';
import { codeOf, messageOf } from '../../model/errors.js';
import { addVerb, type CommonOptions, collect, connect, parseCount, UsageError } from '../cli.js';
import { type Cell, formatTable, output, printable, tell } from '../output.js';

interface EventOptions extends CommonOptions, Pick<EventQuery, 'after' | 'since' | 'table' | 'schema' | 'catalog'> {
  readonly type?: string[];
}

const PAGE_SIZE = 1000;

function withFilters(command: Command): Command {
  return command
    .option('--after <cursor>', 'start after this cursor, or the event with this id')
    .option('--since <age>', 'start at an age such as 24h, or a time in UTC')
    .option('--type <type>', 'such as table.commit or partition.*; may be repeated', collect)
    .option('--table <name>', 'only the events of this table or view')
    .option('--schema <name>', 'only those of this schema and all in it')
    .option('--catalog <name>', 'only those of this catalog and all in it');
}

function queryOf({ after, since, type, table, schema, catalog }: EventOptions): EventQuery {
  return { after, since, types: type, table, schema, catalog };
}

function cellsOf({ time, type, subject, data: { user, detail } }: CloudEvent): Cell[] {
  const shown = Object.keys(detail).length > 0 ? JSON.stringify(detail) : undefined;
  return [time, user, type.slice(EVENT_TYPE_PREFIX.length), subject, shown];
}

async function list(options: EventOptions & { readonly limit: number }): Promise<void> {
  if (options.limit < 1) throw new UsageError('--limit must be at least 1');
  const client = connect(options);
  const items: CloudEvent[] = [];
  for (let query = queryOf(options); ; ) {
    const page = await client.listEvents({ ...query, limit: Math.min(options.limit - items.length, PAGE_SIZE) });
    items.push(...page.items);
    query = { ...query, after: page.next, since: undefined };
    if (page.more && items.length < options.limit) continue;
    output(options, { ...page, items }, () =>
      formatTable(['TIME', 'USER', 'TYPE', 'NAME', 'DETAIL'], items.map(cellsOf)),
    );
    if (!options.json) tell(`${page.more ? 'There is more. Read on' : 'Read later events'} with --after ${page.next}`);
    return;
  }
}

async function loadCursor(file: string): Promise<string | undefined> {
  const text = await readFile(file, 'utf8').catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw new Error(`Cannot read the cursor in ${file}: ${messageOf(error)}`);
  });
  return text?.trim() || undefined;
}

/** Through a rename, so that a kill never leaves half a cursor. */
async function saveCursor(file: string, cursor: string): Promise<void> {
  try {
    await writeFile(`${file}.new`, `${cursor}\n`);
    await rename(`${file}.new`, file);
  } catch (error) {
    throw new Error(`Cannot save the cursor in ${file}: ${messageOf(error)}`);
  }
}

/** Returns once the text has left the process, so that a slow reader holds the feed back and no memory fills up. */
function write(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(text, (error) => error || resolve()));
}

/** JSON leaves some control characters as they are, and `printable` would write them in a way that is not JSON. */
function jsonLine(event: CloudEvent): string {
  return JSON.stringify(event).replace(/\p{Cc}/gu, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

async function follow(options: EventOptions & { readonly cursorFile?: string }): Promise<void> {
  const { cursorFile, json } = options;
  let cursor = cursorFile && (await loadCursor(cursorFile));
  const query = { ...queryOf(options), ...(cursor && { after: cursor, since: undefined }), limit: PAGE_SIZE };
  let isAway = false;
  const onRetry = (error: Error): void => {
    if (!isAway) tell(`${error.message}. Trying again until it is back`);
    isAway = true;
  };
  const line = json ? jsonLine : (event: CloudEvent): string => printable(formatTable([], [cellsOf(event)]));
  for await (const { items, next } of followPages(connect(options).listEvents, query, { onRetry })) {
    isAway = false;
    if (items.length > 0) await write(`${items.map(line).join('\n')}\n`);
    if (cursorFile && next !== cursor) await saveCursor(cursorFile, next);
    cursor = next;
  }
}

async function receivers(options: CommonOptions): Promise<void> {
  const { items } = await connect(options).listReceivers({});
  const rows = items.map((each) => [
    each.name,
    each.kind,
    each.target,
    each.failingSince ? `failing since ${each.failingSince}` : each.status,
    each.behind,
    each.deliveredAt,
    each.lastError,
  ]);
  output(options, items, () => formatTable(['NAME', 'KIND', 'TARGET', 'STATUS', 'BEHIND', 'DELIVERED', 'ERROR'], rows));
}

export function addEventCommands(program: Command): void {
  withFilters(addVerb(program, 'event', 'list', 'List changes, oldest first'))
    .option('--limit <count>', 'how many to show', parseCount, 100)
    .action(list);
  withFilters(addVerb(program, 'event', 'follow', 'Print changes as they happen, one a line, until interrupted'))
    .option('--cursor-file <file>', 'keep the place in this file, and go on from there if it exists')
    .action(follow);
  addVerb(program, 'event', 'receivers', 'List the webhooks and event sinks, and how far behind each is').action(
    receivers,
  );
}
