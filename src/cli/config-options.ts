import { type Command, Option } from 'commander';
import type { ConfigSources } from '../server/load-config.js';

/** How a command that opens the database itself finds it. */
export interface ConfigOptions {
  readonly dataDir?: string;
  readonly config?: string;
}

export function withConfigOptions(command: Command): Command {
  return command
    .option('--data-dir <folder>', 'where the database and the warehouse are (default: ~/.lakewarden)')
    .addOption(new Option('--config <file>', "the server's settings, in YAML or JSON").env('LAKEWARDEN_CONFIG'));
}

export function sourcesOf({ config, dataDir }: ConfigOptions, more: object = {}): ConfigSources {
  return { file: config, env: process.env, overrides: { dataDir, ...more } };
}

/** Whether a command that could ask a server is to open the database itself. `LAKEWARDEN_CONFIG` alone does not say so. */
export function isLocalRun(command: Command): boolean {
  const { local, dataDir } = command.opts();
  return local || dataDir !== undefined || command.getOptionValueSource('config') === 'cli';
}
