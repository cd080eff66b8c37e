import { open, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { TokenReply } from '../../client/endpoints/access.js';
import { codeOf, invalid, messageOf } from '../../model/errors.js';
import { tokenFile } from '../../thrift/token-file.js';
import { addVerb, type CommonOptions, collect, connect, withCommonOptions } from '../cli.js';
import { type ConfigOptions, isLocalRun, sourcesOf, withConfigOptions } from '../config-options.js';
import { formatTable, output, tell, warn } from '../output.js';

interface TokenOptions extends CommonOptions, ConfigOptions {
  readonly admin?: boolean;
  readonly group?: string[];
  readonly expiresIn?: string;
  readonly comment?: string;
  readonly local?: boolean;
  readonly hiveFile?: string;
}

type Created = TokenReply & { token: string; store?: string; warnings?: string[] };

function inGroups(groups: readonly string[] | undefined): string {
  return groups ? ` (in ${groups.map((group) => `group:${group}`).join(', ')})` : '';
}

/** The file comes first, so that a path which cannot be written leaves no token behind. */
async function createInFile(path: string, create: () => Promise<Created>): Promise<Created> {
  const file = await open(path, 'wx', 0o600).catch((error) => {
    throw invalid(
      codeOf(error) === 'EEXIST'
        ? `${path} exists already. Remove it first`
        : `Cannot write ${path}: ${messageOf(error)}`,
    );
  });
  try {
    const created = await create();
    await file.writeFile(tokenFile(created.token));
    return created;
  } catch (error) {
    await rm(path);
    throw error;
  } finally {
    await file.close();
  }
}

async function createToken(user: string, options: TokenOptions, command: Command): Promise<void> {
  const { admin, group: groups, expiresIn, comment, hiveFile } = options;
  const request = { user, admin, groups, expiresIn, comment, hive: hiveFile === undefined ? undefined : true };
  const local = isLocalRun(command);
  const create = async (): Promise<Created> =>
    local
      ? (await import('../../server/offline.js')).createTokenLocally(sourcesOf(options), request)
      : connect(options).createToken(request);
  const created = await (hiveFile === undefined ? create() : createInFile(hiveFile, create));
  warn(created.warnings);
  const rights = admin ? 'a server administrator' : 'who has only the roles that `lakewarden role grant` gives';
  const made = `Created the token ${created.id} in ${created.store ?? options.url} for ${user}${inGroups(created.groups)}, ${rights}.`;
  if (hiveFile === undefined) {
    tell(`${made} It is shown only once.`);
    return output(options, created, ({ token }) => token);
  }
  const file = resolve(hiveFile);
  const use = `Start Spark with HADOOP_TOKEN_FILE_LOCATION=${file} and hive.metastore.sasl.enabled=true.`;
  output(options, { ...created, token: undefined, file }, () => `${made}\n${use}`);
}

export function addTokenCommands(program: Command): void {
  withConfigOptions(addVerb(program, 'token', 'create <user>', 'Create an API token, and print it'))
    .option('--admin', 'make it a server administrator')
    .option('--group <name>', 'also give it the roles of group:NAME; may be repeated', collect)
    .option('--expires-in <duration>', 'such as 90d (default: never)')
    .option('--hive-file <file>', 'make it a token for the Hive port, and write it to a file that Spark signs in with')
    .option('--comment <text>', 'what it is for')
    .option(
      '--local',
      "write it straight into the database, on the server's machine; --data-dir and --config imply this",
    )
    .action(createToken);

  addVerb(program, 'token', 'list', 'List API tokens').action(async (options: CommonOptions) => {
    const { items } = await connect(options).listTokens({});
    const rows = items.map((token) => [
      token.hive ? `${token.id} (Hive)` : token.id,
      token.user,
      token.admin ? 'yes' : 'no',
      token.createdAt,
      token.expiresAt ?? 'never',
      token.groups?.join(',') ?? '-',
      token.comment,
    ]);
    output(options, items, () => formatTable(['ID', 'USER', 'ADMIN', 'CREATED', 'EXPIRES', 'GROUPS', 'COMMENT'], rows));
  });

  addVerb(program, 'token', 'revoke <id>', 'Revoke an API token, by its id or by the token itself').action(
    async (given: string, options: CommonOptions) => {
      const id = /^lw_([0-9a-f]+)_/.exec(given)?.[1] ?? given;
      output(options, await connect(options).revokeToken({ id }), ({ user }) => `Revoked the token ${id} of ${user}.`);
    },
  );

  withCommonOptions(program.command('whoami').description('Show who the server takes you for')).action(
    async (options: CommonOptions) => {
      output(options, await connect(options).whoAmI({}), ({ user, groups, admin, authentication }) =>
        authentication
          ? `${user}${inGroups(groups)}${admin ? ', a server administrator' : ''}`
          : `${user}; authentication is off, so all is allowed`,
      );
    },
  );
}
