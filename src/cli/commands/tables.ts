import { type Command, Option } from 'commander';
import type { TableReply, TableSize } from '../../client/endpoints/catalog.js';
import { allPages } from '../../client/pages.js';
import { formatBytes } from '../../support/bytes.js';
import { plural } from '../../support/plural.js';
import { absoluteLocation, addVerb, type CommonOptions, connect } from '../cli.js';
import { previewDrop } from '../drop-preview.js';
import {
  type AlterOptions,
  byWhom,
  type CreateOptions,
  type DropOptions,
  dropRequest,
  formatProperties,
  type IdOptions,
  leftAsItIs,
  reportDrop,
  withAlterOptions,
  withCreateOptions,
  withDropOptions,
  withIdOption,
} from '../entity-options.js';
import { formatFields, formatTable, output, warn } from '../output.js';

interface ListOptions extends CommonOptions {
  readonly catalog?: string;
  readonly search?: string;
  readonly dropped?: boolean;
}

interface TableOptions extends CreateOptions {
  readonly format: string;
  readonly columns?: string;
  readonly partitionBy?: string;
}

function describeSize(size: TableSize | undefined): string {
  const { bytes, files = 0, historyBytes, measuredAt, error } = size ?? {};
  if (bytes === undefined) return error ? `unknown: ${error}` : 'not measured yet';
  const history = historyBytes ? `, of which ${formatBytes(historyBytes)} is history` : '';
  const stale = error ? `. Stale: ${error}` : '';
  return `${formatBytes(bytes)} in ${plural(files, 'file')}${history}, measured at ${measuredAt}${stale}`;
}

function shortSize(size: TableSize | undefined): string {
  return size?.bytes === undefined ? '-' : `${formatBytes(size.bytes)}${size.stale ? ' (stale)' : ''}`;
}

function describe(table: TableReply, size?: string): string {
  const fields = formatFields({
    Name: table.name,
    Id: table.id,
    Format: table.kind === 'view' ? `${table.format} view` : table.format,
    Comment: table.comment,
    Location: `${table.location} (${table.owned ? 'owned' : 'adopted'})`,
    Protected: table.protected ? 'yes, against drops' : undefined,
    'Mirror of': table.mirrorOf,
    'Partitioned by': table.partitionedBy.join(', '),
    Size: size,
    Created: byWhom(table.createdAt, table.createdBy),
    Changed: byWhom(table.modifiedAt, table.modifiedBy),
  });
  const columns = table.columns.map(({ name, type, nullable, comment }) => [
    name,
    nullable ? type : `${type} not null`,
    comment,
  ]);
  return (
    fields +
    (columns.length > 0 ? `\n\n${formatTable(['COLUMN', 'TYPE', 'COMMENT'], columns)}` : '') +
    formatProperties(table.properties)
  );
}

function warnOfProtectedProperty(properties: Readonly<Record<string, string>> = {}): void {
  if ('protected' in properties) warn(['A property does not stop a drop. Use: lakewarden table protect']);
}

async function list(schema: string | undefined, options: ListOptions): Promise<void> {
  const client = connect(options);
  const { catalog, search } = options;
  if (options.dropped) {
    const items = await allPages((pageToken) => client.listDroppedTables({ catalog, schema, limit: 1000, pageToken }));
    const rows = items.map((table) => [
      table.name,
      table.format,
      table.droppedBy,
      table.droppedAt,
      table.restorableUntil,
      table.id,
    ]);
    return output(options, items, () =>
      formatTable(['NAME', 'FORMAT', 'DROPPED BY', 'DROPPED AT', 'RESTORABLE UNTIL', 'ID'], rows),
    );
  }
  const items = await allPages((pageToken) => client.listTables({ catalog, schema, search, pageToken }));
  const rows = items.map(({ name, kind, format, location, size }) => [
    name,
    kind === 'view' ? 'view' : format,
    location,
    shortSize(size),
  ]);
  output(options, items, () => formatTable(['NAME', 'FORMAT', 'LOCATION', 'SIZE'], rows));
}

export function addTableCommands(program: Command): void {
  const verb = (usage: string, description: string): Command => addVerb(program, 'table', usage, description);

  withCreateOptions(verb('create <name>', "Create a table, at a location from its catalog's provider"))
    .option('--format <format>', 'parquet, orc, csv, json, text, iceberg or lance', 'parquet')
    .option('--columns <columns>', 'such as "id long not null, name string"')
    .option(
      '--partition-by <columns>',
      'some of those columns, separated by commas. Iceberg also takes day(ts), bucket(16, id)…',
    )
    .option('--location <location>', 'ask for this location')
    .action(async (name: string, options: TableOptions) => {
      const { format, columns, partitionBy, comment, property: properties } = options;
      warnOfProtectedProperty(properties);
      const location = options.location && absoluteLocation(options.location);
      const table = await connect(options).createTable({
        name,
        format,
        columns,
        comment,
        properties,
        partitionBy,
        location,
        ifNotExists: options.ifNotExists,
      });
      if (table.existed) return output(options, table, () => leftAsItIs(`table ${table.name} at ${table.location}`));
      const adopted = table.owned
        ? ''
        : '\nThat location already holds files, so it is adopted, and a drop will keep them.';
      output(options, table, () => `Created the table ${table.name} at ${table.location}${adopted}`);
    });

  verb('list [schema]', 'List tables: all of them, or those of a schema')
    .option('--catalog <name>', 'only those of a catalog')
    .option('--search <text>', 'only those with this text in their name')
    .addOption(
      new Option('--dropped', 'dropped tables that can be restored, with who dropped them and when').conflicts(
        'search',
      ),
    )
    .action(list);

  verb('show <name>', 'Show a table').action(async (name: string, options: CommonOptions) => {
    output(options, await connect(options).getTable({ name }), (table) => describe(table, describeSize(table.size)));
  });

  withAlterOptions(verb('alter <name>', "Change a table's name, comment, properties or location"))
    .option('--location <location>', 'a new location; no file moves, and the old one stays reserved')
    .action(async (name: string, options: AlterOptions) => {
      const { id, rename: newName, comment, set, unset } = options;
      warnOfProtectedProperty(set);
      const location = options.location && absoluteLocation(options.location);
      output(
        options,
        await connect(options).alterTable({ name, id, newName, comment, set, unset, location }),
        describe,
      );
    });

  withIdOption(verb('rename <name> <new-name>', 'Rename a table, or move it to another schema. No file moves')).action(
    async (name: string, newName: string, options: IdOptions) => {
      const renamed = await connect(options).alterTable({ name, id: options.id, newName });
      output(options, renamed, (table) => `Renamed it to ${table.name}.`);
    },
  );

  withDropOptions(
    verb('drop <name>', 'Drop a table'),
    "delete all that is provably the table's, even if it is external",
  )
    .option('--dry-run', 'say what would be freed and when, and change nothing')
    .action(async (name: string, options: DropOptions & { dryRun?: boolean }) => {
      if (options.dryRun) return previewDrop(name, options);
      await reportDrop(options, await connect(options).dropTable({ name, ...dropRequest(options) }));
    });

  for (const [action, description, state] of [
    ['protect', 'Refuse every drop of a table, also in a cascade, until an admin lifts that', 'is protected'],
    ['unprotect', 'Let a protected table be dropped again', 'is not protected'],
  ] as const) {
    withIdOption(verb(`${action} <name>`, description)).action(async (name: string, options: IdOptions) => {
      const table = await connect(options)[`${action}Table`]({ name, id: options.id });
      output(options, table, () => `The ${table.kind} ${table.name} ${state} against drops.`);
    });
  }

  verb('undrop <name>', 'Restore a dropped table, with its partitions and its dropped parents')
    .option('--as <name>', 'restore it under another name')
    .option('--id <id>', 'which of several with this name, from `table list --dropped` (default: the latest)')
    .action(async (name: string, options: CommonOptions & { as?: string; id?: string }) => {
      const table = await connect(options).undropTable({ name, as: options.as, id: options.id });
      output(options, table, () => `Restored ${table.name} at ${table.location}`);
    });
}
