import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { codeOf, invalid, messageOf } from '../model/errors.js';
import type { Plugin } from './plugin-api.js';

const extensionPoints = ['locationProviders', 'lockProviders', 'jobExecutors', 'eventSinks'] as const;

/** A package is looked for beside Lakewarden, and then from the working directory. */
async function importPlugin(specifier: string): Promise<Plugin & { readonly default?: Plugin }> {
  const resolveFromHere = (): string => createRequire(join(process.cwd(), 'plugin.js')).resolve(specifier);
  if (isAbsolute(specifier)) return import(pathToFileURL(await entryOf(specifier)).href);
  try {
    return await import(specifier);
  } catch (error) {
    if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
    return import(pathToFileURL(resolveFromHere()).href);
  }
}

/** A path may name a package's folder. */
async function entryOf(path: string): Promise<string> {
  const manifest = await readFile(join(path, 'package.json'), 'utf8').catch(() => undefined);
  const { name, exports } = manifest ? JSON.parse(manifest) : {};
  return createRequire(join(path, 'plugin.js')).resolve(name && exports ? name : path);
}

/** Loads the configured plugins, and gathers what they export. */
export async function loadPlugins(specifiers: readonly string[], builtIn: Plugin = {}): Promise<Required<Plugin>> {
  const plugins = [builtIn];
  for (const specifier of specifiers) {
    const module = await importPlugin(specifier).catch((error) => {
      throw invalid(`Cannot load the plugin ${specifier}: ${messageOf(error).split('\n')[0]}`);
    });
    const plugin = [module, module.default].find((exported) => extensionPoints.some((point) => exported?.[point]));
    if (!plugin) throw invalid(`The plugin ${specifier} exports none of ${extensionPoints.join(', ')}`);
    for (const point of extensionPoints) {
      const factories: unknown = plugin[point] ?? [];
      if (!Array.isArray(factories) || !factories.every((factory) => typeof factory === 'function')) {
        throw invalid(`The plugin ${specifier} must export ${point} as an array of functions`);
      }
    }
    plugins.push(plugin);
  }
  return {
    locationProviders: plugins.flatMap((plugin) => plugin.locationProviders ?? []),
    lockProviders: plugins.flatMap((plugin) => plugin.lockProviders ?? []),
    jobExecutors: plugins.flatMap((plugin) => plugin.jobExecutors ?? []),
    eventSinks: plugins.flatMap((plugin) => plugin.eventSinks ?? []),
  };
}
