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
export async function findNewerMetadata(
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
