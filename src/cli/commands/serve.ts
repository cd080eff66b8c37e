import type { Command } from 'commander';
import { absoluteLocation, parseCount, UsageError } from '../cli.js';
import { type ConfigOptions, sourcesOf, withConfigOptions } from '../config-options.js';
import { output } from '../output.js';

type Options = ConfigOptions & { readonly json?: boolean };

/** The commands that run on the server's own machine. */
export function addServeCommands(program: Command): void {
  withConfigOptions(program.command('serve').description('Run the server'))
    .option('--port <port>', 'the port, or 0 for any free one (default: 8090)', parseCount)
    .option('--hive-port <port>', 'also serve the Hive Metastore protocol, usually on 9083', parseCount)
    .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
    .action(async (options: ConfigOptions & { port?: number; host?: string; hivePort?: number }) => {
      const { serve } = await import('../../server/serve.js');
      await serve(sourcesOf(options, { port: options.port, host: options.host, hive: { port: options.hivePort } }));
      // A plugin may have left a timer or a socket open.
      process.exit();
    });

  withConfigOptions(program.command('backup <folder>').description("Copy the catalog's database, while servers run"))
    .option('--json', 'print the result as JSON')
    .action(async (given: string, options: Options) => {
      const { backUp } = await import('../../server/backup.js');
      const folder = absoluteLocation(given);
      if (!folder.startsWith('/')) throw new UsageError(`A backup goes to a local folder, not to '${given}'`);
      const file = await backUp(sourcesOf(options), folder);
      const restore = 'To restore it, see docs/deployment.md. Work on a copy, since a server changes the folder.';
      output(options, { file }, () => `Backed up the catalog, but not the tables' files, to ${file}\n${restore}`);
    });

  const database = program.command('database').description("Move the catalog's database");
  withConfigOptions(database.command('move <postgres-url>'))
    .description("Move a stopped server's SQLite database, or a backup, to PostgreSQL, and retire the source")
    .option('--json', 'print the result as JSON')
    .action(async (url: string, options: Options) => {
      const { moveToPostgres } = await import('../../server/move-database.js');
      const target = await moveToPostgres(sourcesOf(options), url);
      output(
        options,
        { database: target },
        () => `Moved the catalog to ${target}. Start servers with the setting database.`,
      );
    });
}
