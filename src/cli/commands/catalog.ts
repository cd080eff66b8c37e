import type { Command } from 'commander';
import type { ContainerKind, ContainerReply } from '../../client/endpoints/containers.js';
import { defined } from '../../support/defined.js';
import { absoluteLocation, addVerb, type CommonOptions, connect } from '../cli.js';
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
import { formatFields, formatTable, output } from '../output.js';

const titles = { metalake: 'Metalake', catalog: 'Catalog', schema: 'Schema' } as const;

interface Shorthands {
  readonly location?: string;
  readonly provider?: string;
  readonly retention?: string;
}

/** The properties that have options of their own. */
function withShorthands(command: Command, kind: ContainerKind): Command {
  if (kind !== 'metalake') command.option('--location <location>', 'where new tables go');
  if (kind === 'catalog')
    command.option('--retention <duration>', 'how long dropped tables can be restored, such as 24h');
  return command;
}

function mergeProperties(given: Record<string, string> = {}, options: Shorthands): Record<string, string> {
  const location = options.location ?? given.location;
  const shorthands = {
    location: location && absoluteLocation(location),
    'table-location-provider': options.provider,
    'drop-retention': options.retention,
  };
  return Object.assign({}, given, defined(shorthands));
}

function describe(container: ContainerReply): string {
  const fields = formatFields({
    Name: container.name,
    Id: container.id,
    Comment: container.comment,
    'In use': container.inUse ? undefined : 'no',
    Created: byWhom(container.createdAt, container.createdBy),
    Changed: byWhom(container.modifiedAt, container.modifiedBy),
  });
  return fields + formatProperties(container.properties);
}

function addContainerCommands(program: Command, kind: ContainerKind): void {
  const title = titles[kind];
  const verb = (usage: string, description: string): Command => addVerb(program, kind, usage, description);

  const create = withShorthands(withCreateOptions(verb('create <name>', `Create a ${kind}`)), kind);
  if (kind === 'catalog') create.option('--provider <name>', 'the location provider, which cannot be changed later');
  create.action(async (name: string, options: CreateOptions & Shorthands) => {
    const properties = mergeProperties(options.property, options);
    const created = await connect(options)[`create${title}`]({
      name,
      comment: options.comment,
      properties,
      ifNotExists: options.ifNotExists,
    });
    if (created.existed) return output(options, created, () => leftAsItIs(`${kind} ${created.name}`));
    const final =
      kind === 'catalog' && !properties['drop-retention']
        ? ' It has no --retention, so its drops cannot be undone.'
        : '';
    output(options, created, () => `Created the ${kind} ${created.name}.${final}`);
  });

  const usage = { metalake: 'list', catalog: 'list [metalake]', schema: 'list [catalog]' }[kind];
  verb(usage, `List ${kind}s`).action(async function (this: Command) {
    const options = this.opts<CommonOptions>();
    const { items } = await connect(options)[`list${title}s`]({ parent: this.args[0] });
    const rows = items.map(({ name, inUse, properties, comment }) => [
      inUse ? name : `${name} (disabled)`,
      properties.location,
      comment,
    ]);
    output(options, items, () => formatTable(['NAME', 'LOCATION', 'COMMENT'], rows));
  });

  verb('show <name>', `Show a ${kind}`).action(async (name: string, options: CommonOptions) => {
    output(options, await connect(options)[`get${title}`]({ name }), describe);
  });

  withShorthands(withAlterOptions(verb('alter <name>', `Change a ${kind}`)), kind).action(
    async (name: string, options: AlterOptions & Shorthands) => {
      const { id, rename: newName, comment, unset } = options;
      const set = mergeProperties(options.set, options);
      output(options, await connect(options)[`alter${title}`]({ name, id, newName, comment, set, unset }), describe);
    },
  );

  for (const inUse of kind === 'schema' ? [] : [true, false]) {
    const [word, description] = inUse
      ? ['enable', `Let a ${kind} be used again`]
      : ['disable', `Stop all use of a ${kind}`];
    withIdOption(verb(`${word} <name>`, description)).action(async (name: string, options: IdOptions) => {
      const altered = await connect(options)[`alter${title}`]({ name, id: options.id, inUse });
      output(options, altered, () => `The ${kind} ${altered.name} is ${word}d.`);
    });
  }

  withDropOptions(verb('drop <name>', `Drop a ${kind}`), 'also delete the owned locations of Iceberg tables')
    .option('--cascade', 'drop all that is in it too')
    .action(async (name: string, options: DropOptions & { cascade?: boolean }) => {
      const request = { name, cascade: options.cascade, ...dropRequest(options) };
      await reportDrop(options, await connect(options)[`drop${title}`](request));
    });
}

export function addCatalogCommands(program: Command): void {
  for (const kind of ['metalake', 'catalog', 'schema'] as const) addContainerCommands(program, kind);
}
