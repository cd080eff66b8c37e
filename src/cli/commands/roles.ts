import { Argument, type Command } from 'commander';
import type { GrantRequest } from '../../client/endpoints/access.js';
import { type Role, roles } from '../../model/caller.js';
import { addVerb, type CommonOptions, connect, UsageError } from '../cli.js';
import { formatTable, output } from '../output.js';

const kinds = ['metalake', 'catalog', 'schema', 'table'] as const;
type OnOptions = CommonOptions & Partial<Record<(typeof kinds)[number], string>>;

function grantOf(role: Role, user: string, options: OnOptions): GrantRequest {
  const [kind, another] = kinds.filter((candidate) => options[candidate] !== undefined);
  if (!kind || another) throw new UsageError('Give one of --metalake, --catalog, --schema and --table');
  return { role, user, kind, name: options[kind] ?? '' };
}

export function addRoleCommands(program: Command): void {
  for (const [verb, description, done] of [
    ['grant', 'Grant a role, which holds for all below too', 'now has'],
    ['revoke', 'Revoke a role', 'is no longer granted'],
  ] as const) {
    const command = addVerb(program, 'role', verb, description)
      .addArgument(new Argument('<role>').choices(roles))
      .argument('<user>', 'a user, or group:NAME');
    for (const kind of kinds) command.option(`--${kind} <name>`, `on this ${kind}`);
    command.action(async (role: Role, user: string, options: OnOptions) => {
      const reply = await connect(options)[`${verb}Role`](grantOf(role, user, options));
      output(options, reply, ({ kind, name }) => `${user} ${done} ${role} on the ${kind} ${name}.`);
    });
  }

  addVerb(program, 'role', 'list [user]', 'List granted roles').action(
    async (user: string | undefined, options: CommonOptions) => {
      const { items } = await connect(options).listGrants({ user });
      const rows = items.map((grant) => [
        grant.user,
        grant.role,
        `${grant.kind} ${grant.name}`,
        grant.createdBy,
        grant.createdAt,
      ]);
      output(options, items, () => formatTable(['USER', 'ROLE', 'ON', 'GRANTED BY', 'GRANTED AT'], rows));
    },
  );
}
