import { hostname } from 'node:os';
import { basename } from 'node:path';
import type { Command } from 'commander';
import type { LockReply } from '../../client/endpoints/locks.js';
import { messageOf } from '../../model/errors.js';
import { formatDuration, parseDuration } from '../../support/duration.js';
import { absoluteLocation, addVerb, type CommonOptions, connect, UsageError } from '../cli.js';
import type { LockBackend } from '../lock-backends.js';
import { formatTable, output, tell, warn } from '../output.js';

interface Options extends CommonOptions {
  readonly path?: string;
  readonly name?: string;
  readonly hudi?: boolean;
  readonly catalog?: string;
  readonly hudiConfig?: string;
  readonly dynamodbTable?: string;
  readonly dynamodbRegion?: string;
  readonly dynamodbEndpoint?: string;
  readonly key?: string;
  readonly tableNameKey?: boolean;
  readonly holder?: string;
}

interface RunOptions extends Options {
  readonly timeout?: number;
  readonly lease?: number;
  readonly purpose?: string;
}

function addLockVerb(program: Command, usage: string, description: string): Command {
  return addVerb(program, 'lock', usage, description)
    .option('--path <path>', "a table's base path, in place of its name")
    .option('--name <name>', "with --path: the table's name, unless it has a hoodie.properties")
    .option('--hudi', 'with --path: it is a Hudi table')
    .option('--catalog <name>', 'with a path that no table has: whose lock provider to use')
    .optionsGroup('Without a server:')
    .option('--hudi-config <file>', "a properties file with Hudi's hoodie.write.lock.* settings")
    .option('--dynamodb-table <table>', 'the lock table')
    .option('--dynamodb-region <region>', 'its region')
    .option('--dynamodb-endpoint <url>', "an endpoint other than the region's")
    .option('--key <key>', 'also take this key')
    .option('--table-name-key', "also take the table's bare name, as Hudi's older provider does")
    .optionsGroup('Options:');
}

async function backendOf(verb: string, table: string | undefined, options: Options): Promise<LockBackend> {
  const { path, name, hudi, catalog, hudiConfig, key, tableNameKey } = options;
  const dynamodb = { table: options.dynamodbTable, region: options.dynamodbRegion, endpoint: options.dynamodbEndpoint };
  const toDynamoDb = (hudiConfig ?? dynamodb.table ?? dynamodb.region ?? dynamodb.endpoint) !== undefined;
  const direct = toDynamoDb || (verb === 'key' && path !== undefined && catalog === undefined);
  if (table !== undefined && path !== undefined) throw new UsageError('Give a table or --path, not both');
  if (path === undefined && (name ?? hudi ?? catalog) !== undefined) {
    throw new UsageError('--name, --hudi and --catalog go with --path');
  }
  if (options.holder !== undefined && (table ?? path) !== undefined) {
    throw new UsageError('Give --holder, or a table or --path, not both');
  }
  if ((table ?? path ?? options.holder) === undefined && verb !== 'list') {
    throw new UsageError(`Name a table, or give --path${verb === 'release' ? ' or --holder' : ''}`);
  }
  if (direct && (table ?? catalog) !== undefined) {
    throw new UsageError('Without a server there are no tables or catalogs to name. Give --path');
  }
  if (!direct && (key ?? tableNameKey) !== undefined) {
    throw new UsageError('Through the server, the properties lock-key and lock-table-name-key add keys');
  }
  // Hudi hashes a path as it was typed, so one that is absolute already is left exactly as it is.
  const asTyped = path === undefined || /^\s*(\/|$|[a-z][a-z0-9+.-]*:\/)/i.test(path);
  const address = { table, path: asTyped ? path : absoluteLocation(path), name, hudi, catalog };
  const { directBackend, serverBackend } = await import('../lock-backends.js');
  if (!direct) return serverBackend(connect(options), address);
  return directBackend(address, { dynamodb, hudiConfig, key, tableNameKey });
}

function formatLocks(locks: readonly LockReply[]): string {
  const rows = locks.map(({ table, keys, holder, acquiredAt, purpose, provider }) => {
    const age = acquiredAt && formatDuration(Date.now() - Date.parse(acquiredAt));
    return [table ?? keys.join(','), holder, age ?? '-', provider, purpose ?? '-'];
  });
  return formatTable(['LOCK', 'HOLDER', 'AGE', 'PROVIDER', 'PURPOSE'], rows);
}

function durationOption(flag: string): (text: string) => number {
  return (text) => {
    try {
      return parseDuration(text, flag);
    } catch (error) {
      throw new UsageError(messageOf(error));
    }
  };
}

/** Commander drops the `--`, which is all that tells a table's name from the command. */
function splitOperands(operands: readonly string[]): { table: string | undefined; command: string[] } {
  const dashes = process.argv.indexOf('--');
  const command = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  if (!command[0] || operands.length > command.length + 1) {
    throw new UsageError('Write the command after --, as in: lakewarden lock run TABLE -- COMMAND...');
  }
  return { table: operands.length > command.length ? operands[0] : undefined, command };
}

async function run(operands: readonly string[], options: RunOptions): Promise<number> {
  const { table, command } = splitOperands(operands);
  const backend = await backendOf('run', table, options);
  const { ENDING_SIGNALS, exitCodeOf, runCommand } = await import('../lock-process.js');
  const { holding } = await import('../../locks/key-set.js');
  // A signal during the wait gives back the keys taken so far. One during the release does not cut it short.
  const interrupt = new AbortController();
  for (const signal of ENDING_SIGNALS) process.on(signal, () => interrupt.abort(signal));
  const { signal } = interrupt;
  // The arguments may hold secrets.
  const { purpose = `${basename(command[0] ?? '')} on ${hostname()}`, timeout: waitMs = Number.POSITIVE_INFINITY } =
    options;
  const lock = await backend.acquire({ purpose, waitMs, leaseMs: options.lease, signal }).catch((error) => {
    if (!signal.aborted) throw error;
  });
  if (!lock) return exitCodeOf(signal.reason);
  const env: Record<string, string> = lock.fencingToken ? { LAKEWARDEN_FENCING_TOKEN: `${lock.fencingToken}` } : {};
  return holding(
    lock,
    () => runCommand(command, env, lock, signal),
    (error) => tell(`warning: The lock stays taken until its lease ends: ${messageOf(error)}`),
  );
}

export function addLockCommands(program: Command): void {
  addLockVerb(program, 'key [table]', "Print the keys of a table's lock. With --path it needs no server").action(
    async (table: string | undefined, options: Options) => {
      const reply = await (await backendOf('key', table, options)).keys();
      warn(reply.warnings);
      output(options, reply, ({ keys }) => keys.join('\n'));
    },
  );

  addLockVerb(program, 'list [table]', 'List the locks that are held').action(
    async (table: string | undefined, options: Options) => {
      const { items, warnings } = await (await backendOf('list', table, options)).list();
      warn(warnings);
      if (items.length === 0 && !options.json) tell('No lock is held');
      else output(options, items, formatLocks);
    },
  );

  addLockVerb(program, 'release [table]', 'Take a lock from whoever has it')
    .option('--holder <holder>', 'in place of a table: the lock of this holder in `lock list`')
    .option('--force', 'required, since a holder that is alive works on until its next renewal')
    .action(async (table: string | undefined, options: Options & { readonly force?: boolean }) => {
      const backend = await backendOf('release', table, options);
      if (!options.force) {
        throw new UsageError('A holder that is alive works on for a while without the lock. Add --force to release it');
      }
      output(options, await backend.forceRelease(options.holder), ({ released }) => {
        return (
          released.map(({ holder }) => `Released the lock that ${holder} held`).join('\n') || 'The lock was not held'
        );
      });
    });

  addLockVerb(program, 'run [words...]', "Run a command while holding a table's lock")
    .usage('[options] [table] -- command...')
    .option('--timeout <duration>', 'give up after waiting this long, such as 0 or 10m', durationOption('--timeout'))
    .option('--lease <duration>', 'how long the lock outlives this process if it dies', durationOption('--lease'))
    .option('--purpose <text>', 'shown to whoever finds the lock taken')
    .action(async (operands: string[], options: RunOptions) => {
      process.exitCode = await run(operands, options);
    });
}
