import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, invalid, messageOf, unavailable, unsupported } from '../../model/errors.js';
import { joinLocation, normalizeLocation, withSlash } from '../../model/location.js';
import { openStorage } from '../../storage/open-storage.js';
import type { Storage } from '../../storage/storage.js';
import { KeyedQueue } from '../../support/keyed-queue.js';
import { packageRoot } from '../../support/package-root.js';
import type { ArrowField } from './arrow-schema.js';
import { readDataset } from './dataset.js';
import type { Manifest } from './manifest.js';

const SCRIPT = join(packageRoot, 'assets', 'lance', 'write-dataset.cjs');
const TIME_LIMIT = 10 * 60_000;

/** The temporary folder lies outside the storage roots, to which the server's own storage is confined. */
const staging = openStorage({});

/** Each writer is a process of some hundred megabytes, so they queue in a few lanes. */
const LANES = 2;
const writers = new KeyedQueue();
let started = 0;

function inTurn<T>(work: () => Promise<T>): Promise<T> {
  return writers.run([`lane ${started++ % LANES}`], work);
}

/** The optional package's entry file. It is looked for on each use, so installing it needs no restart. */
export function findLancePackage(): string | undefined {
  const paths = [packageRoot, ...(process.env.NODE_PATH ?? '').split(delimiter).filter(Boolean)];
  try {
    return createRequire(import.meta.url).resolve('@lancedb/lancedb', { paths });
  } catch (error) {
    if (codeOf(error) === 'MODULE_NOT_FOUND') return undefined;
    throw error;
  }
}

export function requireLancePackage(): string {
  const found = findLancePackage();
  if (found) return found;
  // In a clone, npm leaves an optional peer out unless it is told to save it as something else.
  throw unsupported(
    'Writing a Lance dataset needs the optional Lance package. Declare the table and write it with a Lance client, ' +
      'or run this where Lakewarden is installed: npm install @lancedb/lancedb@0.37.1 apache-arrow@18.1.0 --save-optional',
  );
}

/** Arrow IPC files, or the fields of a dataset with no rows. */
export type DatasetSource = { readonly files: readonly Buffer[] } | { readonly fields: readonly ArrowField[] };

/** The manifest that was written, or Lance's reason for refusing the data. */
async function runWriter(
  directory: string,
  args: { lancePackage: string; fileVersion?: string; signal: AbortSignal },
): Promise<Manifest | string> {
  const { lancePackage, fileVersion = '', signal } = args;
  const [dataset, refusalFile] = [join(directory, 'table.lance'), join(directory, 'refusal')];
  for (const path of [dataset, refusalFile]) await rm(path, { recursive: true, force: true });
  try {
    const options = { signal, timeout: TIME_LIMIT, killSignal: 'SIGKILL' } as const;
    await promisify(execFile)(process.execPath, [SCRIPT, lancePackage, directory, fileVersion], options);
  } catch (error) {
    signal.throwIfAborted();
    const reason = /^\w*Error: (.*)/m.exec(messageOf(error))?.[1] ?? 'it crashed or ran out of time';
    throw unavailable(`The Lance package failed: ${reason}`, error);
  }
  if (!(await staging.stat(refusalFile)))
    return (await readDataset(staging, dataset, { signal })) ?? 'it wrote nothing';
  // Lance goes on to repeat itself, to dump its structures, and to name a place in its own source.
  const [line = ''] = (await readFile(refusalFile, 'utf8')).split(/\n|\s+Caused by:| in schema:| \{ |, \S+\.rs:\d/);
  const reason = line.replace(/^lance error: (LanceError\(\w+\): )?/, '');
  if (/os error \d+/.test(reason)) throw unavailable(`The Lance package failed: ${reason}`);
  return reason;
}

/** Arrow's JSON has metadata as a list of pairs. */
function toArrowJson({ metadata = {}, children, ...field }: ArrowField): object {
  const pairs = Object.entries(metadata).map(([key, value]) => ({ key, value }));
  return { ...field, children: children.map(toArrowJson), metadata: pairs };
}

function holdsMap(fields: readonly ArrowField[]): boolean {
  return fields.some(({ type, children }) => type.name === 'map' || holdsMap(children));
}

/** Uses Lance's default file version, which most readers know, unless a type needs a later one. */
async function stage(directory: string, lancePackage: string, signal: AbortSignal): Promise<void> {
  let result = await runWriter(directory, { lancePackage, signal });
  if (typeof result === 'string' ? /file (format|version)/i.test(result) : holdsMap(result.fields)) {
    result = await runWriter(directory, { lancePackage, fileVersion: '2.2', signal });
  }
  if (typeof result === 'string') throw invalid(`Lance cannot store this data: ${result}`);
  if (result.fields.length === 0) throw invalid('A Lance dataset needs at least one column');
}

/** Manifests go last, since they are what makes the location a dataset. */
async function copyDataset(storage: Storage, from: string, to: string, signal: AbortSignal): Promise<void> {
  const prefix = withSlash(normalizeLocation(from));
  const paths: string[] = [];
  for await (const batch of staging.walk(from, { signal })) {
    paths.push(...batch.map((file) => file.location.slice(prefix.length)));
  }
  const isManifest = (path: string): number => Number(path.startsWith('_versions/'));
  for (const path of paths.sort((a, b) => isManifest(a) - isManifest(b))) {
    const content = await staging.read(prefix + path, { signal });
    await storage.create(joinLocation(normalizeLocation(to), path), content, { signal });
  }
}

/**
 * Writes a dataset at an empty location. It is made in a temporary folder and then copied, so the Lance package needs
 * no credentials, and nothing is written once the signal has aborted.
 */
export async function writeDataset(
  storage: Storage,
  location: string,
  source: DatasetSource,
  signal: AbortSignal,
): Promise<void> {
  const lancePackage = requireLancePackage();
  const inputs: [string, Buffer | string][] =
    'files' in source
      ? source.files.map((file, i) => [`${i}.arrow`, file])
      : [['schema.json', JSON.stringify({ fields: source.fields.map(toArrowJson) })]];
  const directory = await mkdtemp(join(tmpdir(), 'lakewarden-lance-'));
  try {
    for (const [name, content] of inputs) await writeFile(join(directory, name), content);
    await inTurn(() => stage(directory, lancePackage, signal));
    await copyDataset(storage, join(directory, 'table.lance'), location, signal);
  } finally {
    await rm(directory, { recursive: true, force: true, maxRetries: 3 });
  }
}
