import { type FileKind, suffixOf } from '../formats/hive/file-kinds.js';
import { kindOfFile } from './file-formats.js';
import {
  below,
  type Folder,
  isKeyed,
  looksLikeValue,
  type MarkedFolder,
  markedFolder,
  readFolder,
  type Source,
} from './folder.js';

export interface SampledFile {
  /** The directories between the root and the file. */
  readonly path: readonly string[];
  readonly name: string;
  readonly location: string;
  readonly size: number;
  readonly kind: FileKind;
}

/** What a bounded look at a tree found. */
export interface Sample {
  readonly files: readonly SampledFile[];
  /** Folders below the root that are tables with metadata of their own. */
  readonly tables: readonly (MarkedFolder & { readonly path: readonly string[] })[];
  /** Directories with none below them, which give the keys of a tree that holds no file yet. */
  readonly leaves: readonly (readonly string[])[];
  /** Paths below the root. */
  readonly links: readonly string[];
  readonly hiddenFiles: readonly string[];
  /** The sampling stopped at its limit, so there may be more datasets than it saw. */
  readonly exhausted: boolean;
}

const FILES = 32;
const MAX_LISTINGS = 1000;
const MAX_DEPTH = 24;
const MAX_EMPTY_FILES = 200;

/** At most `count` items, evenly spaced, with the first and the last: the oldest and the newest, as names go. */
export function spread<T>(items: readonly T[], count: number): T[] {
  if (items.length <= count) return [...items];
  if (count === 1) return items.slice(-1);
  return Array.from({ length: count }, (_, i) => items[Math.round((i * (items.length - 1)) / (count - 1))] as T);
}

class Sampler implements Sample {
  readonly files: SampledFile[] = [];
  readonly tables: Sample['tables'][number][] = [];
  readonly leaves: (readonly string[])[] = [];
  readonly links: string[] = [];
  readonly hiddenFiles: string[] = [];
  exhausted = false;
  #listings = 0;
  readonly #source: Source;
  readonly #root: string;

  constructor(source: Source, root: string) {
    this.#source = source;
    this.#root = root;
  }

  async #takeFile(path: readonly string[], name: string): Promise<boolean> {
    const { storage, signal } = this.#source;
    const location = below(this.#root, [...path, name]);
    const size = (await storage.stat(location, { signal }))?.size;
    if (!size) return false;
    const kind = await kindOfFile(this.#source, location, size);
    this.files.push({ path, name, location, size, kind });
    return kind !== 'other';
  }

  /** Takes the chosen items, and goes on through the others for as long as none has yielded anything. */
  async #tryEach(chosen: string[], others: string[], take: (name: string) => Promise<boolean>): Promise<boolean> {
    if ((await Promise.all(chosen.map(take))).includes(true)) return true;
    for (const name of others) if (!chosen.includes(name) && (await take(name))) return true;
    return false;
  }

  async #enter(path: readonly string[], budget: number): Promise<boolean> {
    this.exhausted ||= ++this.#listings > MAX_LISTINGS;
    if (this.exhausted || path.length > MAX_DEPTH) return false;
    const folder = await readFolder(this.#source, below(this.#root, path));
    if (folder.marks.length === 0) return this.visit(path, folder, budget);
    this.tables.push({ path, ...(await markedFolder(this.#source, below(this.#root, path), folder)) });
    return true;
  }

  /** Says whether there is any data at or below the folder. */
  async visit(path: readonly string[], folder: Folder, budget: number): Promise<boolean> {
    for (const name of folder.links) this.links.push([...path, name].join('/'));
    this.hiddenFiles.push(...spread(folder.hiddenFiles, FILES));
    if (folder.directories.length === 0) this.leaves.push(path);

    const oneOfEach = [...new Map(folder.files.map((name) => [suffixOf(name), name])).values()];
    const files = [...new Set([...spread(folder.files, budget), ...spread(oneOfEach, 8)])];
    let found = await this.#tryEach(files, spread(folder.files, MAX_EMPTY_FILES), (name) => this.#takeFile(path, name));

    // Partitions resemble each other, so a few stand for all. Any other directory may be a dataset of its own.
    const alike = (name: string): boolean => isKeyed(name) || looksLikeValue(name);
    const keyed = folder.directories.filter(isKeyed);
    for (const group of [keyed, folder.directories.filter((name) => alike(name) && !isKeyed(name))]) {
      const chosen = spread(group, budget);
      const share = Math.max(1, Math.floor(budget / chosen.length));
      if (await this.#tryEach(chosen, group, (name) => this.#enter([...path, name], share))) found = true;
    }
    const named = folder.directories.filter((name) => !alike(name));
    for (const name of named) {
      if (await this.#enter([...path, name], Math.max(1, Math.floor(budget / named.length)))) found = true;
    }
    return found;
  }
}

/** Looks at a few dozen files from all over a tree, with a bounded number of requests however large it is. */
export async function sampleTree(source: Source, root: string, top: Folder): Promise<Sample> {
  const sampler = new Sampler(source, root);
  await sampler.visit([], top, FILES);
  sampler.files.sort((a, b) => (a.location < b.location ? -1 : 1));
  return sampler;
}
