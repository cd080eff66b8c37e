import type { Command } from 'commander';
import type { TokenReply } from '../../client/endpoints/access.js';
import { addVerb, type CommonOptions, connect, withCommonOptions } from '../cli.js';
import { formatTable, output, tell, warn } from '../output.js';
import { type StoreOptions, sourcesOf, withStoreOptions } from '../store-options.js';

interface TokenOptions extends CommonOptions, StoreOptions {
  readonly admin?: boolean;
  readonly expiresIn?: string;
  readonly comment?: string;
  readonly local?: boolean;
}

async function createToken(user: string, options: TokenOptions, command: Command): Promise<void> {
  const { admin, expiresIn, comment } = options;
  const request = { user, admin, expiresIn, comment };
  const local = options.local || options.dataDir !== undefined || command.getOptionValueSource('config') === 'cli';
  const created: TokenReply & { token: string; store?: string; warnings?: string[] } = local
    ? await (await import('../../server/offline.js')).createTokenLocally(sourcesOf(options), request)
    : await connect(options).createToken(request);
  warn(created.warnings);
  const rights = admin ? 'a server administrator' : 'who has only the roles that `lakewarden role grant` gives';
  tell(
    `Created the token ${created.id} in ${created.store ?? options.url} for ${user}, ${rights}. It is shown only once.`,
  );
  output(options, created, ({ token }) => token);
}

export function addTokenCommands(program: Command): void {
  withStoreOptions(addVerb(program, 'token', 'create <user>', 'Create an API token, and print it'))
    .option('--admin', 'make it a server administrator')
    .option('--expires-in <duration>', 'such as 90d (default: never)')
    .option('--comment <text>', 'what it is for')
    .option(
      '--local',
      "write it straight into the database, on the server's machine; --data-dir and --config imply this",
    )
    .action(createToken);

  addVerb(program, 'token', 'list', 'List API tokens').action(async (options: CommonOptions) => {
    const { items } = await connect(options).listTokens({});
    const rows = items.map((token) => [
      token.id,
      token.user,
      token.admin ? 'yes' : 'no',
      token.createdAt,
      token.expiresAt ?? 'never',
      token.comment,
    ]);
    output(options, items, () => formatTable(['ID', 'USER', 'ADMIN', 'CREATED', 'EXPIRES', 'COMMENT'], rows));
  });

  addVerb(program, 'token', 'revoke <id>', 'Revoke an API token, by its id or by the token itself').action(
    async (given: string, options: CommonOptions) => {
      const id = /^lw_([0-9a-f]+)_/.exec(given)?.[1] ?? given;
      output(options, await connect(options).revokeToken({ id }), ({ user }) => `Revoked the token ${id} of ${user}.`);
    },
  );

  withCommonOptions(program.command('whoami').description('Show who the server takes you for')).action(
    async (options: CommonOptions) => {
      output(options, await connect(options).whoAmI({}), ({ user, admin, authentication }) =>
        authentication
          ? `${user}${admin ? ', a server administrator' : ''}`
          : `${user}; authentication is off, so all is allowed`,
      );
    },
  );
}
