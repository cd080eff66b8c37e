import type { Table } from '../../model/entity.js';
import { hasType } from '../../model/errors.js';
import { joinLocation, parentLocation } from '../../model/location.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { readMetadataText } from './metadata-file.js';
import { parseTableMetadata } from './parse.js';
import { fileCounter } from './properties.js';
import { parseViewMetadata } from './view.js';

/** A Hadoop catalog names its files v1.metadata.json, v2.metadata.json and so on. */
function hadoopVersion(file: string): number | undefined {
  const digits = /(?:^|\/)v(\d{1,9})\.[^/]*$/.exec(file)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** The highest-numbered metadata file of the same table or view beside `current`, if one comes after it. */
async function findNewerMetadata(
  storage: Storage,
  current: string,
  isView: boolean,
  options: Cancellable,
): Promise<string | undefined> {
  /** Undefined for a file that is missing or broken. */
  async function uuidOf(file: string): Promise<string | undefined> {
    try {
      const text = await readMetadataText(storage, file, options);
      return isView ? parseViewMetadata(text, file)['view-uuid'] : parseTableMetadata(text, file)['table-uuid'];
    } catch (error) {
      if (hasType(error, 'not-found', 'invalid')) return undefined;
      throw error;
    }
  }

  const folder = parentLocation(current) ?? current;
  // Once a commit here has followed a Hadoop catalog's file, the numbers start again, and the two kinds do not compare.
  const numberOf = hadoopVersion(current) === undefined ? fileCounter : hadoopVersion;
  const counterOf = (file: string): number => numberOf(file) ?? -1;
  const later = (await storage.list(folder, options))
    .filter(({ name }) => /\.metadata\.json(\.gz)?$/.test(name) && counterOf(name) > counterOf(current))
    .map(({ name }) => joinLocation(folder, name))
    .sort((a, b) => counterOf(b) - counterOf(a));
  if (later.length === 0) return undefined;
  // The folder may also hold what an earlier table left there.
  const own = await uuidOf(current);
  for (const file of later) {
    const uuid = await uuidOf(file);
    if (uuid !== undefined && (own === undefined || uuid === own)) return file;
  }
  return undefined;
}

/**
 * A metadata file with which another catalog has carried on from `base`, the file at which this one took the table
 * over. Once both have committed, that file need not have the highest number. `current` is this catalog's file.
 */
async function findForkedMetadata(
  storage: Storage,
  base: string,
  current: string,
  options: Cancellable,
): Promise<string | undefined> {
  const nameOf = (file: string): string => file.slice(file.lastIndexOf('/') + 1);
  async function read(file: string): Promise<{ uuid: string; log: string[] } | undefined> {
    try {
      const metadata = parseTableMetadata(await readMetadataText(storage, file, options), file);
      return { uuid: metadata['table-uuid'], log: metadata['metadata-log'].map((e) => nameOf(e['metadata-file'])) };
    } catch (error) {
      if (hasType(error, 'not-found', 'invalid')) return undefined;
      throw error;
    }
  }

  const isHadoop = hadoopVersion(base) !== undefined;
  const counterOf = (file: string): number => (isHadoop ? hadoopVersion(file) : fileCounter(file)) ?? -1;
  const first = counterOf(base) + 1;
  const folder = parentLocation(base) ?? base;
  const later = (await storage.list(folder, options))
    .map(({ name }) => name)
    .filter((name) => /\.metadata\.json(\.gz)?$/.test(name) && counterOf(name) >= first)
    .sort((a, b) => counterOf(b) - counterOf(a));
  const own = later.length > 0 ? await read(current) : undefined;
  if (!own) return undefined;
  const known = [...own.log, nameOf(current)];
  const ours = new Set(known.filter((name) => counterOf(name) >= first));
  // The log is cut after 100 files. Below its start, only two successors of the base prove that one is not ours.
  const logStart = isHadoop ? -1 : Math.min(...known.map(counterOf));
  const isCut = logStart > first;
  const successors = later.filter((name) => counterOf(name) === first);
  const suspects = later.filter((name) => !ours.has(name) && (!isCut || counterOf(name) > logStart));
  for (const name of suspects) {
    const file = await read(joinLocation(folder, name));
    // A commit of ours that failed may have left its file, whose log then names an earlier one of ours.
    if (file?.uuid === own.uuid && !file.log.some((each) => ours.has(each))) return joinLocation(folder, name);
  }
  if (!isCut || successors.length < 2) return undefined;
  const uuids = await Promise.all(successors.map(async (name) => (await read(joinLocation(folder, name)))?.uuid));
  const twins = successors.filter((_, i) => uuids[i] === own.uuid);
  return twins[1] && joinLocation(folder, twins[1]);
}

/** A metadata file that the catalog did not write: one of an imported table's old catalog, or just a newer one. */
export async function findStrayMetadata(
  storage: Storage,
  { name, origin }: Table,
  current: string,
  options: Cancellable,
): Promise<{ file: string; forked: boolean } | undefined> {
  const isView = name.kind === 'view';
  const base = isView ? undefined : origin?.metadataFile;
  const forked = base && (await findForkedMetadata(storage, base, current, options));
  const file = forked || (await findNewerMetadata(storage, current, isView, options));
  return file === undefined ? undefined : { file, forked: Boolean(forked) };
}

/** Follows the table's name. */
export function describeFork({ origin }: Table, file: string): string {
  return (
    `was written by another catalog after it was taken over from ${origin?.source}, so no maintenance runs on it: ` +
    `its history forks at ${file}. Stop that catalog's writers, and register its newest file with overwrite`
  );
}
