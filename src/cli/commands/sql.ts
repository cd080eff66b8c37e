import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { SqlResult } from '../../client/endpoints/partitions.js';
import { invalid, LakewardenError, messageOf } from '../../model/errors.js';
import { splitScript } from '../../sql/script.js';
import { plural } from '../../support/plural.js';
import { decodeText } from '../../support/text.js';
import { type CommonOptions, connect, UsageError, withCommonOptions } from '../cli.js';
import { formatTable, print, tell, warn } from '../output.js';

interface SqlOptions extends CommonOptions {
  readonly file?: string;
}

function show({ columns, rows }: SqlResult): void {
  // Every row carries the same long token, so it is shown once.
  const tokenAt = columns.indexOf('next_page_token');
  const shown = <T>(cells: readonly T[]): T[] => cells.filter((_, i) => i !== tokenAt);
  print(formatTable(shown(columns), rows.map(shown)));
  const token = rows[0]?.[tokenAt];
  if (token) print(`next_page_token: ${token}`);
  tell(`(${plural(rows.length, 'row')})`);
  if (rows.some((row) => row[columns.indexOf('status')] === 'DRY_RUN' && row[columns.indexOf('action')] !== 'SKIP')) {
    tell('This was a dry run. Add dry_run => false to apply it.');
  }
}

async function run(options: SqlOptions, statement: string, signal?: AbortSignal): Promise<void> {
  const result = await connect(options).runSql({ statement }, { signal });
  if (options.json) print(JSON.stringify(result));
  else show(result);
  warn(result.warnings);
}

async function runScript(options: SqlOptions, script: string): Promise<void> {
  const { statements, unfinished } = splitScript(script);
  if (unfinished) statements.push(unfinished);
  if (statements.length === 0) throw new UsageError('There is no statement to run');
  for (const [i, { text, line }] of statements.entries()) {
    try {
      await run(options, text);
    } catch (error) {
      if (statements.length > 1 && error instanceof LakewardenError) {
        tell(`Stopped at statement ${i + 1} of ${statements.length}, on line ${line}.`);
      }
      throw error;
    }
  }
}

async function readScript(file: string): Promise<string> {
  try {
    return decodeText(await (file === '-' ? buffer(process.stdin) : readFile(file)));
  } catch (error) {
    throw invalid(`Cannot read ${file === '-' ? 'standard input' : file}: ${messageOf(error)}`);
  }
}

async function prompt(options: SqlOptions): Promise<void> {
  tell('End each statement with a semicolon. Ctrl-C cancels one, and Ctrl-D leaves.');
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  let pending = '';
  let running: AbortController | undefined;
  let closed = false;
  const ask = (): void => {
    lines.setPrompt(pending ? '         -> ' : 'lakewarden> ');
    if (!closed) lines.prompt();
  };
  lines.on('close', () => {
    closed = true;
  });
  lines.on('SIGINT', () => {
    pending = '';
    if (running) return running.abort(new Error('Cancelled'));
    lines.write(null, { ctrl: true, name: 'e' });
    lines.write(null, { ctrl: true, name: 'u' });
    ask();
  });
  ask();
  for await (const line of lines) {
    if (!pending && /^\s*(exit|quit|\\q)\s*;?\s*$/i.test(line)) break;
    const { statements, unfinished } = splitScript(`${pending}${line}\n`);
    pending = unfinished?.text.trimStart() ?? '';
    running = new AbortController();
    try {
      for (const { text } of statements) await run(options, text, running.signal);
    } catch (error) {
      tell(`error: ${messageOf(error)}`);
    }
    running = undefined;
    ask();
  }
  lines.close();
}

export function addSqlCommand(program: Command): void {
  withCommonOptions(program.command('sql [statement]'))
    .description('Run partition SQL, from the argument, a file, standard input or a prompt')
    .option('-f, --file <file>', 'a script of statements that end with semicolons')
    .action(async (statement: string | undefined, options: SqlOptions) => {
      if (statement !== undefined && options.file !== undefined)
        throw new UsageError('Give a statement or --file, not both');
      if (statement !== undefined) return runScript(options, statement);
      if (options.file === undefined && process.stdin.isTTY) return prompt(options);
      return runScript(options, await readScript(options.file ?? '-'));
    });
}
