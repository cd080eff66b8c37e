import { type Command, Option } from 'commander';
import type { Client } from '../../client/client.js';
import { ADOPTED_FORMATS } from '../../client/endpoints/adopt.js';
import { objectSchemeOf } from '../../model/location.js';
import { plural } from '../../support/plural.js';
import { absoluteLocation, addVerb, connect } from '../cli.js';
import { type CreateOptions, leftAsItIs, withCreateOptions } from '../entity-options.js';
import { formatTable, output, warn } from '../output.js';

type Added = Awaited<ReturnType<Client['addTable']>>;

interface AddOptions extends CreateOptions {
  readonly format?: (typeof ADOPTED_FORMATS)[number];
  readonly columns?: string;
  readonly partitionBy?: string;
  readonly dryRun?: boolean;
}

const SKIPPED_SHOWN = 10;

function indent(text: string): string {
  return text.replace(/^/gm, '  ');
}

function describeSkipped({ skipped, skippedCount }: Added): string[] {
  if (skippedCount === 0) return [];
  const rows = skipped.slice(0, SKIPPED_SHOWN).map(({ path, reason }) => [path, reason]);
  const more = skippedCount > rows.length ? `\nand ${skippedCount - rows.length} more, which --json lists` : '';
  return [`Skipped ${plural(skippedCount, 'path')}:\n${indent(formatTable([], rows) + more)}`];
}

/** What DuckDB calls each object store. */
const SECRET_TYPES = { s3: 's3', abfss: 'azure', gs: 'gcs' };

function describeQuery({ duckdb, format, location }: Added): string {
  if (duckdb === undefined) return `DuckDB cannot read ${format} tables. Use an engine that can, such as Spark.`;
  const scheme = objectSchemeOf(location);
  const secret = scheme ? `, given a secret of TYPE ${format === 'lance' ? format : SECRET_TYPES[scheme]}` : '';
  return `Query it with DuckDB${secret}:\n${indent(duckdb)}`;
}

function describeAdded(added: Added): string {
  const { name, format, location, columns, partitionedBy, partitionCount } = added;
  if (added.existed) return leftAsItIs(`table ${name} at ${location}`);
  const found = [
    plural(columns.length, 'column'),
    ...(partitionCount === undefined ? [] : [plural(partitionCount, 'partition')]),
  ];
  const rows = columns.map((column) => [
    column.name,
    column.type,
    partitionedBy.includes(column.name) ? 'partition key' : '',
  ]);
  return [
    `${added.dryRun ? 'Would add' : 'Added'} ${name}: ${format}, ${found.join(', ')}\n` +
      `Its files at ${location} stay when it is dropped.`,
    indent(formatTable([], rows)),
    ...describeSkipped(added),
    describeQuery(added),
  ].join('\n\n');
}

export function addAdoptCommands(program: Command): void {
  withCreateOptions(
    addVerb(
      program,
      'table',
      'add <name> <path>',
      'Adopt a folder, a bucket prefix or an Iceberg metadata file as a table',
    ),
  )
    .addOption(new Option('--format <format>', 'the format, where the files leave it open').choices(ADOPTED_FORMATS))
    .option('--columns <columns>', "the columns, such as 'id long, name string', in place of those in the files")
    .option('--partition-by <keys>', "partition keys with optional types, such as 'year integer, month'")
    .option('--dry-run', 'show what would be added, and change nothing')
    .action(async (name: string, path: string, options: AddOptions) => {
      const { format, columns, partitionBy, comment, property: properties, dryRun } = options;
      const location = absoluteLocation(path);
      const added = await connect(options).addTable({
        name,
        location,
        format,
        columns,
        partitionBy,
        comment,
        properties,
        dryRun,
        ifNotExists: options.ifNotExists,
      });
      output(options, added, describeAdded);
      warn(added.warnings);
    });
}
