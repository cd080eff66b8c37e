// Finds the datasets below a folder. What each one is, `table add` decides.
import { kindOfFile } from '../adopt/file-formats.js';
import {
  below,
  type Folder,
  icebergMetadataFiles,
  isKeyed,
  looksLikeValue,
  readFolder,
  type Source,
} from '../adopt/folder.js';
import { spread } from '../adopt/sample.js';
import { suffixOf } from '../formats/hive/file-kinds.js';
import { hasType, messageOf } from '../model/errors.js';
import { joinLocation } from '../model/location.js';

export interface Found {
  /** The directories between the root and the dataset. */
  readonly path: readonly string[];
  readonly isIceberg?: boolean;
  /** Why it cannot be a table. */
  readonly problem?: { readonly action: 'skip' | 'fail'; readonly detail: string };
}

const MAX_DEPTH = 24;
const AT_ONCE = 16;
const SAMPLED_FILES = 8;
const MAX_CANDIDATES = 10;

/** A data file directly in the folder. Text counts only where nothing lies below, since notes lie about everywhere. */
async function findDataFile(source: Source, location: string, folder: Folder): Promise<string | undefined> {
  const oneOfEach = [...new Map(folder.files.map((name) => [suffixOf(name), name])).values()];
  for (const name of spread(oneOfEach, SAMPLED_FILES)) {
    const file = joinLocation(location, name);
    const size = (await source.storage.stat(file, source))?.size;
    const kind = size === undefined ? 'other' : await kindOfFile(source, file, size);
    if (kind !== 'other' && (kind !== 'text' || folder.directories.length === 0)) return name;
  }
  return undefined;
}

async function look(source: Source, root: string, path: readonly string[]): Promise<{ found?: Found; next?: Folder }> {
  const location = below(root, path);
  try {
    const folder = await readFolder(source, location);
    const { marks, directories } = folder;
    if (marks.length > 0) return { found: { path, isIceberg: marks.join() === 'iceberg' } };
    const byValue = path.length > 0 && directories.length > 0 && directories.every(looksLikeValue);
    if (byValue || directories.some(isKeyed)) return { found: { path } };
    const file = await findDataFile(source, location, folder);
    if (directories.length === 0) return file ? { found: { path } } : {};
    if (path.length === MAX_DEPTH) {
      return { found: { path, problem: { action: 'skip', detail: `It lies ${MAX_DEPTH} folders deep` } } };
    }
    const detail = `Files such as ${file} lie beside other folders. A table needs a folder of its own`;
    return { found: file ? { path, problem: { action: 'skip', detail } } : undefined, next: folder };
  } catch (error) {
    source.signal.throwIfAborted();
    if (path.length === 0) throw error;
    return { found: { path, problem: { action: 'fail', detail: messageOf(error) } } };
  }
}

/** Some at a time, in no particular order. */
export async function* searchFolder(source: Source, root: string): AsyncGenerator<Found[]> {
  for (const waiting: (readonly string[])[] = [[]]; waiting.length > 0; ) {
    const paths = waiting.splice(-AT_ONCE);
    const looks = await Promise.all(paths.map((path) => look(source, root, path)));
    for (const [i, { next }] of looks.entries()) {
      for (const name of next?.directories ?? []) waiting.push([...(paths[i] ?? []), name]);
    }
    yield looks.flatMap(({ found }) => found ?? []);
  }
}

/**
 * An Iceberg table's current metadata file, where its folder alone proves it. Mostly only the table's catalog knows,
 * since the newest file may be that of a commit which failed.
 */
export async function currentMetadata(source: Source, location: string): Promise<{ file: string } | { doubt: string }> {
  const folder = joinLocation(location, 'metadata');
  const files = await icebergMetadataFiles(source, folder);
  const [newest = '', second] = files;
  const versionOf = (name = ''): string | undefined => /^v(\d+)\./.exec(name)?.[1];
  // A Hadoop catalog commits by giving the file its name, and its hint may lag behind.
  const isHadoop = files.every(versionOf) && versionOf(newest) !== versionOf(second);
  const readHint = async (): Promise<string | undefined> => {
    try {
      const hint = await source.storage.read(joinLocation(folder, 'version-hint.text'), source);
      return hint.toString().trim();
    } catch (error) {
      if (hasType(error, 'not-found')) return undefined;
      throw error;
    }
  };
  if (
    second === undefined ||
    isHadoop ||
    [newest, newest.replace(/\.metadata\.json$/, '')].includes((await readHint()) ?? '')
  ) {
    return { file: joinLocation(folder, newest) };
  }
  const older = files.length > MAX_CANDIDATES ? `, and ${files.length - MAX_CANDIDATES} older` : '';
  return {
    doubt:
      'Only its catalog knows which metadata file is current. Import that catalog, or give table add one of these ' +
      `in ${folder}: ${files.slice(0, MAX_CANDIDATES).join(', ')}${older}`,
  };
}
