import type { Command } from 'commander';
import type { PlanEntry, PolicyReply } from '../../client/endpoints/policies.js';
import { invalid } from '../../model/errors.js';
import { DEFAULT_METALAKE, formatName, parseName } from '../../model/names.js';
import { addVerb, type CommonOptions, collect, collectPairs, connect, UsageError } from '../cli.js';
import { formatFields, formatTable, output, tell } from '../output.js';

type Pairs = Record<string, string>;
type Content = Record<string, unknown>;

const objectKinds = ['catalog', 'schema', 'table'] as const;
type ObjectKind = (typeof objectKinds)[number];

interface Options extends CommonOptions, Partial<Record<ObjectKind, string>> {
  readonly metalake: string;
}

interface ContentOptions extends Options {
  readonly option?: Pairs;
  readonly comment?: string;
}

const SETTINGS_HELP = `
Types, and their settings:
  compaction      min-data-file-mse, min-delete-file-number, data-file-mse-weight,
                  delete-file-number-weight, max-partition-num, and --option for Iceberg's own
  expiry          older-than, retain-last, interval
  partition-sync  mode (ADD, DROP or SYNC), interval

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
  if (!kind) return undefined;
  const { path } = parseName(kind, options[kind] ?? '');
  return {
    kind,
    name: formatName({ kind, path: path[0] === DEFAULT_METALAKE ? path.with(0, options.metalake) : path }),
  };
}

function scopeOf(options: Options): { kind: ObjectKind | 'metalake'; name: string } {
  return objectOf(options) ?? { kind: 'metalake', name: formatName({ kind: 'metalake', path: [options.metalake] }) };
}

function renderPolicy(policy: PolicyReply & { attachedTo?: readonly { kind: string; name: string }[] }): string {
  const { name, type, enabled, comment, content, attachedTo } = policy;
  const settings = Object.entries(content).map(([key, value]) => [
    key,
    typeof value === 'object' ? JSON.stringify(value) : value,
  ]);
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

export function addPolicyCommands(program: Command): void {
  const verb = (usage: string, description: string): Command =>
    addVerb(program, 'policy', usage, description).option('--metalake <name>', 'the metalake', DEFAULT_METALAKE);
  const objectVerb = (usage: string, description: string): Command =>
    objectKinds.reduce((command, kind) => command.option(`--${kind} <name>`, `a ${kind}`), verb(usage, description));
  const contentVerb = (usage: string, description: string): Command =>
    verb(usage, description)
      .argument('[settings...]', 'key=value', collectPairs)
      .option('--option <key=value>', "an option of Iceberg's rewrite, such as min-input-files=2", collectPairs)
      .option('--comment <text>', 'what it is for')
      .addHelpText('after', SETTINGS_HELP);

  contentVerb('create <policy> <type>', 'Create a policy. It does nothing until it is attached')
    .option('--disabled', 'so that `policy plan` can show what it would do first')
    .action(async (policy: string, type: string, settings: Pairs, options: ContentOptions & { disabled?: boolean }) => {
      const { metalake, comment, option, disabled } = options;
      const content = contentOf({}, settings, option);
      output(
        options,
        await connect(options).createPolicy({ metalake, name: policy, type, comment, content, enabled: !disabled }),
        renderPolicy,
      );
      tell('It does nothing until you attach it with `lakewarden policy attach`.');
    });

  contentVerb('alter <policy>', "Change some of a policy's settings")
    .option('--unset <key>', 'return a setting or an option to its default; may be repeated', collect)
    .option('--rename <name>', 'its new name')
    .action(
      async (policy: string, settings: Pairs, options: ContentOptions & { unset?: string[]; rename?: string }) => {
        const { metalake, comment, option, unset, rename } = options;
        const client = connect(options);
        const old = await client.getPolicy({ metalake, name: policy });
        const changed = Object.keys(settings).length > 0 || option || unset;
        const content = changed ? contentOf(old.content, settings, option, unset) : undefined;
        output(
          options,
          await client.alterPolicy({ metalake, name: policy, newName: rename, comment, content }),
          renderPolicy,
        );
      },
    );

  for (const [word, description] of [
    ['enable', 'Let a policy start jobs'],
    ['disable', 'Stop a policy from starting jobs. No inherited policy takes its place'],
  ]) {
    verb(`${word} <policy>`, `${description}`).action(async (policy: string, options: Options) => {
      const changed = await connect(options).alterPolicy({
        metalake: options.metalake,
        name: policy,
        enabled: word === 'enable',
      });
      output(options, changed, () => `The policy ${policy} is ${word}d.`);
    });
  }

  objectVerb('list', 'List policies: all, or those that a catalog, schema or table has').action(
    async (options: Options) => {
      const { items } = await connect(options).listPolicies(scopeOf(options));
      output(options, items, (policies) => {
        const inheritance = objectOf(options) ? ['INHERITED'] : [];
        return formatTable(
          ['POLICY', 'TYPE', 'ENABLED', ...inheritance, 'COMMENT'],
          policies.map((each) => [
            each.name,
            each.type,
            each.enabled,
            ...inheritance.map(() => each.inherited),
            each.comment,
          ]),
        );
      });
    },
  );

  verb('show <policy>', 'Show a policy, and what it is attached to').action(
    async (policy: string, options: Options) => {
      output(options, await connect(options).getPolicy({ metalake: options.metalake, name: policy }), renderPolicy);
    },
  );

  verb('delete <policy>', 'Delete a policy, and detach it everywhere').action(
    async (policy: string, options: Options) => {
      const reply = await connect(options).deletePolicy({ metalake: options.metalake, name: policy });
      output(options, reply, () => `Deleted the policy ${policy}.`);
    },
  );

  for (const [word, description] of [
    ['attach', 'Attach policies to a catalog, schema or table. What lies below inherits them'],
    ['detach', 'Detach policies from a catalog, schema or table'],
  ] as const) {
    objectVerb(`${word} <policies...>`, description).action(async (policies: string[], options: Options) => {
      const object = objectOf(options);
      if (!object) throw new UsageError('Say where, with --catalog, --schema or --table');
      const client = connect(options);
      if (word === 'detach') {
        // Or a mistyped name would seem to have stopped a policy that still runs.
        const own = (await client.listPolicies(object)).items.filter(({ inherited }) => !inherited);
        const stranger = policies.find((policy) => !own.some(({ name }) => name === policy));
        if (stranger)
          throw invalid(`The policy ${stranger} is not attached to the ${object.kind} ${object.name} itself`);
      }
      const reply = await client.changeAttachments({ ...object, [word]: policies });
      output(
        options,
        reply,
        ({ attached }) => `Policies on the ${object.kind} ${object.name}: ${attached.join(', ') || 'none'}`,
      );
    });
  }

  objectVerb('plan', 'Show what would run now, and why').action(async (options: Options) => {
    const { items } = await connect(options).planMaintenance(scopeOf(options));
    output(options, items, (entries) => (entries.length > 0 ? renderEntries(entries) : 'No table here has a policy.'));
  });

  objectVerb('run', 'Start what is due now, ahead of the next round').action(async (options: Options) => {
    const { items } = await connect(options).runMaintenance(scopeOf(options));
    output(options, items, (entries) => {
      const due = entries.filter(({ action }) => action !== 'skip');
      return due.length > 0 ? renderEntries(due) : 'Nothing is due.';
    });
  });
}
