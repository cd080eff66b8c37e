import type { SingleBar } from 'cli-progress';
import { type Command, Option } from 'commander';
import { type ImportItem, importActions } from '../../client/endpoints/import.js';
import { Selection } from '../../import/selection.js';
import { type Address, parseAddress } from '../../import/sources/address.js';
import { messageOf, unavailable } from '../../model/errors.js';
import { DEFAULT_CATALOG, parseName } from '../../model/names.js';
import { plural } from '../../support/plural.js';
import { absoluteLocation, type CommonOptions, collect, connect, UsageError, withCommonOptions } from '../cli.js';
import { print, printable, tell } from '../output.js';
import { progressBar } from '../progress.js';

interface ImportOptions extends CommonOptions {
  readonly catalog: string;
  readonly schema?: string;
  readonly include?: string[];
  readonly exclude?: string[];
  readonly apply?: boolean;
  readonly takeOver?: boolean;
  readonly sourceToken?: string;
}

type Action = ImportItem['action'];

const WORDS: Record<Action, readonly [planned: string, done: string]> = {
  add: ['to add', 'added'],
  update: ['to update', 'updated'],
  remove: ['to remove', 'removed'],
  'take-over': ['to take over', 'taken over'],
  unchanged: ['unchanged', 'unchanged'],
  skip: ['skipped', 'skipped'],
  fail: ['would fail', 'failed'],
};
const CHANGES: readonly Action[] = ['add', 'update', 'remove', 'take-over'];

/** Prints each line as it comes and keeps only counts, so that a lake of any size fits in memory. */
class Report {
  readonly #options: ImportOptions;
  readonly #bar: SingleBar | undefined;
  readonly #mask: (text: string) => string;
  readonly #totals = Object.fromEntries(importActions.map((action) => [action, 0])) as Record<Action, number>;
  #count = 0;

  constructor(options: ImportOptions, bar: SingleBar | undefined, mask: (text: string) => string) {
    this.#options = options;
    this.#bar = bar;
    this.#mask = mask;
  }

  readonly add = (given: ImportItem): void => {
    const item = { ...given, detail: given.action === 'fail' ? this.#mask(given.detail ?? '') : given.detail };
    const { action, kind, name, format, location, detail, warnings = [] } = item;
    this.#totals[action]++;
    const first = this.#count++ === 0;
    if (action === 'unchanged' && !this.#options.json) return;
    // The bar is drawn again at the next step.
    if (!this.#options.json || process.stdout.isTTY) this.#bar?.stop();
    if (this.#options.json) {
      process.stdout.write(`${first ? '{"items": [' : ','}\n  ${JSON.stringify(item)}`);
      return;
    }
    const what = kind === 'table' && format ? format : kind;
    const note = [CHANGES.includes(action) || !location ? '' : `${location}:`, detail].filter(Boolean).join(' ');
    print(`${action.padEnd(9)}  ${what.padEnd(7)}  ${name.padEnd(40)}  ${note}`.trimEnd());
    for (const warning of warnings) tell(`warning: ${name}: ${warning}`);
  };

  readonly progress = (
    done: number,
    total: number,
    note = '',
    phase = this.#options.apply ? 'Importing' : 'Planning',
  ): void => {
    const payload = { phase, note: printable(note) };
    if (this.#bar && !this.#bar.isActive) this.#bar.start(total, done, payload);
    this.#bar?.setTotal(total);
    this.#bar?.update(done, payload);
  };

  /** `error` is what stopped the import, if anything did. */
  end(error?: string): void {
    const { apply = false, json } = this.#options;
    const totals = this.#totals;
    this.#bar?.stop();
    if (totals.fail > 0) process.exitCode = 1;
    if (error !== undefined && this.#count === 0) return;
    if (json) {
      const rest = JSON.stringify({ applied: apply, totals, error }).slice(1);
      process.stdout.write(`${this.#count === 0 ? '{"items": [' : '\n'}], ${rest}\n`);
      return;
    }
    const counts = importActions.flatMap((action) => {
      const word = WORDS[action][Number(apply)] ?? '';
      return totals[action] > 0 ? plural(totals[action], word, word) : [];
    });
    const advice =
      !apply && CHANGES.some((action) => totals[action] > 0) ? ' This is a plan: add --apply to carry it out.' : '';
    print(counts.length > 0 ? `${counts.join(', ')}.${advice}` : 'Found nothing to import.');
    if (error !== undefined && apply) tell('What was imported stays. Run the same command again to finish.');
  }
}

async function importFolder(path: string, options: ImportOptions, report: Report): Promise<void> {
  const { catalog, schema, include, exclude, apply } = options;
  const request = { location: absoluteLocation(path), catalog, schema, include, exclude, apply };
  for await (const line of connect(options).importFolder(request)) {
    if (line.event === 'end') return;
    if (line.event === 'progress') {
      report.progress(line.done, line.total, '', line.phase === 'search' ? 'Searching' : undefined);
    } else {
      const { event, ...item } = line;
      report.add(item);
    }
  }
  throw unavailable('The server stopped before the import had ended');
}

async function importCatalog(address: Address, options: ImportOptions, report: Report): Promise<void> {
  const { CatalogImport } = await import('../../import/catalog-import.js');
  const request = {
    source: address.label,
    catalog: parseName('catalog', options.catalog),
    schema: options.schema === undefined ? undefined : parseName('schema', options.schema).path.slice(2),
    selection: new Selection(options),
    apply: options.apply === true,
    takeOver: options.takeOver === true,
    report: report.add,
    progress: report.progress,
  };
  const client = connect(options);
  const source = await address.open();
  try {
    await new CatalogImport(client, source, request).run();
  } finally {
    await source.close();
  }
}

export function addImportCommand(program: Command): void {
  const description =
    'Bring in the tables of a folder, a bucket prefix or another catalog: thrift://HOST:9083, glue://REGION, ' +
    'an Iceberg REST catalog at https://..., sqlite:///FILE or postgres://...';
  withCommonOptions(
    program.command('import <source>').summary('Bring in a lake or another catalog').description(description),
  )
    .option('--catalog <name>', 'the catalog to import into', DEFAULT_CATALOG)
    .option('--schema <name>', 'only this schema of a catalog; for a folder, the schema for all that it holds')
    .option('--include <pattern>', "only what matches, such as 'sales.*'; may be repeated", collect)
    .option('--exclude <pattern>', "not what matches, such as '*.tmp_*'; may be repeated", collect)
    .option('--apply', 'make the changes; without it, only print the plan')
    .option('--take-over', 'read the source a last time, and let its tables be written here')
    .addOption(new Option('--source-token <token>', 'a bearer token for a REST catalog').env('LAKEWARDEN_SOURCE_TOKEN'))
    .action(async (source: string, options: ImportOptions) => {
      const address = parseAddress(source, options.sourceToken);
      if (!address && options.takeOver) {
        throw new UsageError('Tables from a folder are no mirrors, so there is nothing to take over');
      }
      const mask = address?.mask ?? ((text: string) => text);
      const bar = await progressBar('{phase} [{bar}] {value}/{total} {note}');
      const report = new Report(options, bar, mask);
      try {
        await (address ? importCatalog(address, options, report) : importFolder(source, options, report));
      } catch (error) {
        const message = mask(messageOf(error));
        report.end(message);
        // As any other kind of error, the source's refusal would bring advice about our own tokens.
        throw address ? new Error(message) : error;
      }
      report.end();
    });
}
