import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { codeOf, invalid, messageOf } from '../model/errors.js';
import { expandHome } from '../model/location.js';
import { coerceText, innerSchema } from '../support/coerce.js';
import { decodeText } from '../support/text.js';
import { validate } from '../support/validate.js';
import { type Config, checkCombinations, configSchema } from './config.js';

type Tree = Record<string, unknown>;

export interface ConfigSources {
  readonly file?: string;
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** They win over the environment, which wins over the file. */
  readonly overrides?: Tree;
}

interface LoadedConfig {
  readonly config: Config;
  readonly warnings: readonly string[];
}

export interface Setting {
  readonly path: readonly string[];
  readonly variable: string;
  readonly schema: z.core.$ZodType;
}

/** The CLI's own variables, those given to jobs, and those that Kubernetes makes for a service of this name. */
const OTHER_VARIABLES = /^LAKEWARDEN_(URL|TOKEN|CONFIG|JOB_ID|FENCING_TOKEN|SERVICE_.*|PORT_\d+_.*)$/;

export function listSettings(group: z.ZodObject = configSchema, above: readonly string[] = []): Setting[] {
  return Object.entries(group.shape).flatMap(([key, schema]) => {
    const path = [...above, key];
    const inner = innerSchema(schema);
    if (inner instanceof z.ZodObject) return listSettings(inner, path);
    return { path, schema, variable: `LAKEWARDEN_${path.join('_').replace(/[A-Z]/g, '_$&').toUpperCase()}` };
  });
}

function isTree(value: unknown): value is Tree {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function merge(base: Tree, over: Tree): Tree {
  const merged = { ...base };
  for (const [key, value] of Object.entries(over)) {
    const old = merged[key];
    if (value !== undefined) merged[key] = isTree(old) && isTree(value) ? merge(old, value) : value;
  }
  return merged;
}

/** Spells keys as the schema does, so that `data-dir` and `DATA_DIR` are `dataDir`, and names a key that is none. */
function normalize(group: z.ZodObject, given: Tree, above: string): Tree {
  const plain = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');
  const known = Object.keys(group.shape);
  const result: Tree = {};
  for (const [written, value] of Object.entries(given)) {
    const key = known.find((candidate) => plain(candidate) === plain(written));
    if (!key) throw invalid(`Unknown setting '${above}${written}'. Did you mean '${above}${closest(written, known)}'?`);
    if (key in result) throw invalid(`The setting '${above}${key}' is given twice`);
    const schema = group.shape[key];
    const inner = innerSchema(schema);
    if (value === null) continue;
    if (inner instanceof z.ZodObject && isTree(value)) result[key] = normalize(inner, value, `${above}${key}.`);
    else if (inner instanceof z.ZodRecord && inner.valueType instanceof z.ZodObject && isTree(value)) {
      const entry = inner.valueType;
      result[key] = Object.fromEntries(
        Object.entries(value).map(([name, one]) => [
          name,
          isTree(one) ? normalize(entry, one, `${above}${key}.${name}.`) : one,
        ]),
      );
    } else result[key] = typeof value === 'string' ? coerceText(schema, value) : value;
  }
  return result;
}

/** `~` is the home folder, and a relative path starts at `from`. */
function absolute(path: string, from: string): string {
  return resolve(from, expandHome(path, homedir()));
}

/** The settings that name a file or a folder. */
const PATHS = [
  'dataDir',
  'tls.certFile',
  'tls.keyFile',
  'locks.dynamodb.hudiConfig',
  'jobs.stagingDir',
  'jobs.sparkHome',
];
const STORE_KEY_FILE = /^storage\.stores\.[^.]+\.keyFile$/;

function anchorPaths(tree: Tree, from: string, above = ''): Tree {
  const anchor = (name: string, value: unknown): unknown => {
    if (isTree(value)) return anchorPaths(value, from, `${name}.`);
    if (Array.isArray(value)) return value.map((item) => anchor(name, item));
    if (typeof value !== 'string' || value === '') return value;
    // A plugin may also be the name of a package.
    const isPath =
      name === 'plugins' ? /^[.~]|\.[cm]?js$/.test(value) : PATHS.includes(name) || STORE_KEY_FILE.test(name);
    return isPath ? absolute(value, from) : value;
  };
  return Object.fromEntries(Object.entries(tree).map(([key, value]) => [key, anchor(above + key, value)]));
}

async function fromFile(file: string): Promise<Tree> {
  const { parse } = await import('yaml');
  let parsed: unknown;
  try {
    parsed = parse(decodeText(await readFile(file)), { prettyErrors: true, logLevel: 'error' }) ?? {};
  } catch (error) {
    // The lines after the first quote the file, which may hold secrets.
    const cause = codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error).split(':\n')[0];
    throw invalid(`Cannot read the configuration ${file}: ${cause}`);
  }
  if (!isTree(parsed)) throw invalid(`The configuration ${file} must be a map of settings, in YAML or JSON`);
  return anchorPaths(normalize(configSchema, parsed, ''), dirname(resolve(file)));
}

function fromEnvironment(env: NonNullable<ConfigSources['env']>, warnings: string[]): Tree {
  const settings = new Map(listSettings().map((setting) => [setting.variable, setting]));
  let tree: Tree = {};
  for (const [variable, text] of Object.entries(env)) {
    if (!variable.startsWith('LAKEWARDEN_') || !text || OTHER_VARIABLES.test(variable)) continue;
    if (variable === 'LAKEWARDEN_PORT' && text.startsWith('tcp://')) continue;
    const setting = settings.get(variable);
    if (setting) {
      const value = coerceText(setting.schema, text);
      tree = merge(tree, setting.path.reduceRight((inner, key) => ({ [key]: inner }), value) as Tree);
      continue;
    }
    const near = closest(variable, [...settings.keys()]);
    if (distance(variable, near) <= 2) throw invalid(`Unknown setting ${variable}. Did you mean ${near}?`);
    warnings.push(`${variable} is not a setting, and was ignored`);
  }
  return tree;
}

export async function loadConfig({ file, env = {}, overrides = {} }: ConfigSources): Promise<LoadedConfig> {
  const warnings: string[] = [];
  const given = anchorPaths(merge(fromEnvironment(env, warnings), overrides), process.cwd());
  const config = validate(configSchema, merge(file === undefined ? {} : await fromFile(file), given), 'configuration');
  checkCombinations(config);
  return { config: { ...config, dataDir: absolute(config.dataDir, process.cwd()) }, warnings };
}
