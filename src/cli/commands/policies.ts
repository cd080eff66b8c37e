import type { Command } from 'commander';
import type { PlanEntry, PolicyReply } from '../../client/endpoints/policies.js';
import { describeSetting } from '../../client/policy-settings.js';
import { invalid } from '../../model/errors.js';
import { formatName, parseNameIn } from '../../model/names.js';
import { addVerb, collect, collectPairs, connect, type MetalakeOptions, UsageError, withMetalake } from '../cli.js';
import { type IfNotExistsOption, leftAsItIs, withIfNotExists } from '../entity-options.js';
import { formatFields, formatTable, output, tell } from '../output.js';

type Pairs = Record<string, string>;
type Content = Record<string, unknown>;

const objectKinds = ['catalog', 'schema', 'table'] as const;
type ObjectKind = (typeof objectKinds)[number];

type Options = MetalakeOptions & Partial<Record<ObjectKind, string>>;

interface ContentOptions extends Options {
  readonly option?: Pairs;
  readonly comment?: string;
}

interface CreateOptions extends ContentOptions, IfNotExistsOption {
  readonly disabled?: boolean;
}

interface AlterOptions extends ContentOptions {
  readonly unset?: string[];
  readonly rename?: string;
}

const SETTINGS_HELP = `
Types, and their settings:
  compaction      target-size, engine (auto, server or spark),
                  min-data-file-mse, min-delete-file-number, data-file-mse-weight,
                  delete-file-number-weight, max-partition-num, and --option for Iceberg's own
  expiry          older-than, retain-last, interval
  orphans         older-than, include-adopted, interval
  retention       column, keep, include-adopted, interval
  partition-sync  mode (ADD, DROP or SYNC), interval
Each type also takes window, such as 22:00-06:00 or 'Sat,Sun 00:00-24:00', and its timezone.

Example:
  lakewarden policy create week expiry older-than=7d retain-last=10`;

/** `older-than` and `older_than` are `olderThan`. */
const fieldName = (key: string): string => key.replace(/[-_]([a-z])/g, (_, letter: string) => letter.toUpperCase());

function contentOf(old: Content, settings: Pairs = {}, options: Pairs = {}, unset: readonly string[] = []): Content {
  const kept = (entries: object, keys: readonly string[]): Content =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => !keys.includes(key)));
  const { rewriteOptions: oldOptions, ...rest } = kept(old, unset.map(fieldName));
  const rewriteOptions = { ...kept(oldOptions ?? {}, unset), ...options };
  const given = Object.fromEntries(Object.entries(settings).map(([key, value]) => [fieldName(key), value]));
  return { ...rest, ...(Object.keys(rewriteOptions).length > 0 && { rewriteOptions }), ...given };
}

function objectOf(options: Options): { kind: ObjectKind; name: string } | undefined {
  const [kind, other] = objectKinds.filter((each) => options[each] !== undefined);
  if (other) throw new UsageError('Give only one of --catalog, --schema and --table');
  return kind && { kind, name: formatName(parseNameIn(options.metalake, kind, options[kind] ?? '')) };
}

function scopeOf(options: Options): { kind: ObjectKind | 'metalake'; name: string } {
  return objectOf(options) ?? { kind: 'metalake', name: formatName({ kind: 'metalake', path: [options.metalake] }) };
}

function renderPolicy(policy: PolicyReply & { attachedTo?: readonly { kind: string; name: string }[] }): string {
  const { name, type, enabled, comment, content, attachedTo } = policy;
  const settings = Object.entries(content).map(([key, value]) => [key, describeSetting(key, value)]);
  const objects = attachedTo?.map((object) => `${object.kind} ${object.name}`).join(', ');
  return formatFields({
    ...{
      Policy: name,
      Type: type,
      Enabled: enabled,
      Comment: comment,
      'Attached to': objects === '' ? 'nothing' : objects,
    },
    ...Object.fromEntries(settings),
  });
}

function renderEntries(entries: readonly PlanEntry[]): string {
  return formatTable(
    ['TABLE', 'POLICY', 'ACTION', 'SCORE', 'REASON'],
    entries.map(({ table, policy, action, score, reason, runId }) => [
      ...[table, policy, action, score],
      action === 'run' && runId ? `${reason} (${runId})` : reason,
    ]),
  );
}

async function create(name: string, type: string, settings: Pairs, options: CreateOptions): Promise<void> {
  const { metalake, comment, option, disabled } = options;
  const request = { metalake, name, type, comment, content: contentOf({}, settings, option), enabled: !disabled };
  const policy = await connect(options).createPolicy({ ...request, ifNotExists: options.ifNotExists });
  if (policy.existed) return output(options, policy, () => leftAsItIs(`policy ${name}`));
  output(options, policy, renderPolicy);
  tell('It does nothing until you attach it with `lakewarden policy attach`.');
}

async function alter(name: string, settings: Pairs, options: AlterOptions): Promise<void> {
  const { metalake, comment, option, unset, rename: newName } = options;
  const client = connect(options);
  const old = await client.getPolicy({ metalake, name });
  const changed = Object.keys(settings).length > 0 || option || unset;
  const content = changed ? contentOf(old.content, settings, option, unset) : undefined;
  output(options, await client.alterPolicy({ metalake, name, newName, comment, content }), renderPolicy);
}

async function setEnabled(name: string, enabled: boolean, options: Options): Promise<void> {
  const altered = await connect(options).alterPolicy({ metalake: options.metalake, name, enabled });
  output(options, altered, () => `The policy ${name} is ${enabled ? 'enabled' : 'disabled'}.`);
}

async function list(options: Options): Promise<void> {
  const { items } = await connect(options).listPolicies(scopeOf(options));
  const onObject = <T>(cell: T): T[] => (objectOf(options) ? [cell] : []);
  const rows = items.map(({ name, type, enabled, inherited, comment }) => [
    name,
    type,
    enabled,
    ...onObject(inherited),
    comment,
  ]);
  output(options, items, () => formatTable(['POLICY', 'TYPE', 'ENABLED', ...onObject('INHERITED'), 'COMMENT'], rows));
}

async function changeAttachments(change: 'attach' | 'detach', policies: string[], options: Options): Promise<void> {
  const object = objectOf(options);
  if (!object) throw new UsageError('Say where, with --catalog, --schema or --table');
  const client = connect(options);
  const where = `the ${object.kind} ${object.name}`;
  if (change === 'detach') {
    // The server ignores a name that is not attached, so a mistyped one would seem to have stopped a policy that still
    // runs.
    const own = (await client.listPolicies(object)).items.filter(({ inherited }) => !inherited);
    const stranger = policies.find((policy) => !own.some(({ name }) => name === policy));
    if (stranger) throw invalid(`The policy ${stranger} is not attached to ${where} itself`);
  }
  const reply = await client.changeAttachments({ ...object, [change]: policies });
  output(options, reply, ({ attached }) => `Policies on ${where}: ${attached.join(', ') || 'none'}`);
}

async function plan(options: Options): Promise<void> {
  const { items } = await connect(options).planMaintenance(scopeOf(options));
  output(options, items, () => (items.length > 0 ? renderEntries(items) : 'No table here has a policy.'));
}

async function run(options: Options): Promise<void> {
  const { items } = await connect(options).runMaintenance(scopeOf(options));
  const due = items.filter(({ action }) => action !== 'skip');
  output(options, items, () => (due.length > 0 ? renderEntries(due) : 'Nothing is due.'));
}

export function addPolicyCommands(program: Command): void {
  const verb = (usage: string, description: string): Command =>
    withMetalake(addVerb(program, 'policy', usage, description));
  const objectVerb = (usage: string, description: string): Command =>
    objectKinds.reduce((command, kind) => command.option(`--${kind} <name>`, `a ${kind}`), verb(usage, description));
  const contentVerb = (usage: string, description: string): Command =>
    verb(usage, description)
      .argument('[settings...]', 'key=value', collectPairs)
      .option('--option <key=value>', "an option of Iceberg's rewrite, such as min-input-files=2", collectPairs)
      .option('--comment <text>', 'what it is for')
      .addHelpText('after', SETTINGS_HELP);

  withIfNotExists(contentVerb('create <name> <type>', 'Create a policy. It does nothing until it is attached'))
    .option('--disabled', 'so that `policy plan` can show what it would do first')
    .action(create);
  objectVerb('list', 'List policies: all, or those that a catalog, schema or table has').action(list);
  verb('show <name>', 'Show a policy, and what it is attached to').action(async (name: string, options: Options) => {
    output(options, await connect(options).getPolicy({ metalake: options.metalake, name }), renderPolicy);
  });
  contentVerb('alter <name>', "Change some of a policy's settings")
    .option('--unset <key>', 'return a setting or an option to its default; may be repeated', collect)
    .option('--rename <name>', 'a new name')
    .action(alter);
  verb('enable <name>', 'Let a policy start jobs').action((name: string, options: Options) =>
    setEnabled(name, true, options),
  );
  verb('disable <name>', 'Stop a policy from starting jobs. No inherited policy takes its place').action(
    (name: string, options: Options) => setEnabled(name, false, options),
  );
  verb('delete <name>', 'Delete a policy, and detach it everywhere').action(async (name: string, options: Options) => {
    const reply = await connect(options).deletePolicy({ metalake: options.metalake, name });
    output(options, reply, () => `Deleted the policy ${name}.`);
  });
  objectVerb(
    'attach <policies...>',
    'Attach policies to a catalog, schema or table. What lies below inherits them',
  ).action((policies: string[], options: Options) => changeAttachments('attach', policies, options));
  objectVerb('detach <policies...>', 'Detach policies from a catalog, schema or table').action(
    (policies: string[], options: Options) => changeAttachments('detach', policies, options),
  );
  objectVerb('plan', 'Show what would run now, and why').action(plan);
  objectVerb('run', 'Start what is due now, ahead of the next round').action(run);
}
