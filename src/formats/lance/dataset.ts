import { z } from 'zod';
import { hasType, invalid, notFound } from '../../model/errors.js';
import { joinLocation, normalizeLocation } from '../../model/location.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { JSON_LIMITS, parseJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';
import { type Manifest, parseManifest } from './manifest.js';

/** Which version of a dataset is meant. With nothing set, it is the latest of the main branch. */
export interface Revision {
  readonly version?: number;
  readonly tag?: string;
  readonly branch?: string;
}

const MAX_VERSION = 2n ** 64n - 1n;
const tagSchema = z.object({ version: z.number().int(), branch: z.string().nullish() });

/** Manifests are named `7.manifest`, or with 20 digits that count down, so that a store lists the latest first. */
function versionOfManifest(name: string): number | undefined {
  const digits = /^(\d{1,20})\.manifest$/.exec(name)?.[1];
  if (digits === undefined) return undefined;
  return Number(digits.length === 20 ? MAX_VERSION - BigInt(digits) : digits);
}

/** The manifest file of each version. A location with none holds no dataset. */
async function listVersions(storage: Storage, location: string, options: Cancellable): Promise<Map<number, string>> {
  const directory = joinLocation(normalizeLocation(location), '_versions');
  const entries = await storage.list(directory, options).catch((error: unknown) => {
    if (hasType(error, 'not-found') && error.subject?.kind === 'directory') return [];
    throw error;
  });
  const versions = new Map<number, string>();
  for (const { name, kind } of entries) {
    const version = versionOfManifest(name);
    if (version !== undefined && kind !== 'directory') versions.set(version, joinLocation(directory, name));
  }
  return versions;
}

export async function holdsDataset(storage: Storage, location: string, options: Cancellable): Promise<boolean> {
  return (await listVersions(storage, location, options)).size > 0;
}

/** Tags and branches become paths, so their names may not lead out of the dataset. */
function checkReference(kind: string, name: string): void {
  if (!name.split('/').every((part) => /^[\p{L}\p{N}_-][\p{L}\p{N}._-]*$/u.test(part))) {
    throw invalid(`'${name}' is not the name of a Lance ${kind}`);
  }
}

async function readTag(storage: Storage, root: string, tag: string, options: Cancellable): Promise<Revision> {
  checkReference('tag', tag);
  const file = joinLocation(root, '_refs', 'tags', `${tag}.json`);
  const text = await storage.read(file, options).catch((error: unknown) => {
    throw hasType(error, 'not-found') ? notFound('tag', tag) : error;
  });
  const { version, branch } = validate(
    tagSchema,
    parseJson(text.toString(), `The Lance tag ${file}`, JSON_LIMITS),
    'Lance tag',
  );
  return { version, branch: branch ?? undefined };
}

/** Undefined if nothing has been written. A version, tag or branch that is not there is `not-found`. */
export async function findManifest(
  storage: Storage,
  location: string,
  options: Cancellable & Revision,
): Promise<string | undefined> {
  const { signal, tag } = options;
  const root = normalizeLocation(location);
  const { version, branch = 'main' } = tag === undefined ? options : await readTag(storage, root, tag, { signal });
  checkReference('branch', branch);
  const versions = await listVersions(storage, branch === 'main' ? root : joinLocation(root, 'tree', branch), {
    signal,
  });
  if (versions.size === 0 && branch !== 'main') throw notFound('branch', branch);
  if (versions.size === 0) return undefined;
  const wanted = version ?? [...versions.keys()].reduce((a, b) => Math.max(a, b));
  const file = versions.get(wanted);
  if (file === undefined) throw notFound('version', String(wanted));
  return file;
}

/** Reads the manifest that `findManifest` finds. */
export async function readDataset(
  storage: Storage,
  location: string,
  options: Cancellable & Revision,
): Promise<Manifest | undefined> {
  const file = await findManifest(storage, location, options);
  return file === undefined ? undefined : parseManifest(await storage.read(file, { signal: options.signal }), file);
}
