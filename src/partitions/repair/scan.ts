import { formatSegment, isIgnored } from '../../formats/hive/names.js';
import { directorySegment, type PartitionKey, type PartitionScheme, readSegment } from '../../formats/hive/scheme.js';
import { withSlash } from '../../model/location.js';
import type { DirectoryEntry, Storage } from '../../storage/storage.js';
import { type Pause, pacer, sortPaced } from '../../support/pacing.js';
import { forEachInParallel, popping } from '../../support/parallel.js';
import { componentOf, tieBreakOf } from '../sort-key.js';
import type { PartialValues } from '../spec.js';

/** A directory that fits its level. Names repeat from parent to parent, so leaves of one name share one object. */
export interface Folder {
  /** As found. */
  readonly segment: string;
  /** As it appears in the partition's name. */
  readonly named: string;
  readonly component: string;
  readonly tieBreak: string;
  /** Whether a client that escapes the value as Paimon does arrives at this directory. */
  readonly rebuildable: boolean;
  /** In the order of `byValue`. */
  children: readonly Folder[];
}

export interface Skipped {
  readonly path: string;
  readonly reason: string;
}

export interface Scan {
  readonly folders: readonly Folder[];
  readonly leafCount: number;
  readonly skipped: readonly Skipped[];
  /** Directories and links that exist but were not entered. Nothing at or below them is known to be missing. */
  readonly unexplored: ReadonlySet<string>;
}

export interface ScanOptions {
  /** The sort token that each level must have, where the scan is limited. */
  readonly scope: PartialValues;
  readonly signal: AbortSignal;
  readonly onProgress: (done: number, total: number) => void;
}

type Reading = Folder | { readonly reason: string } | 'ignored' | 'out of scope';

interface Visit {
  readonly folder: Pick<Folder, 'children'>;
  /** Below the root: empty, or ending in a slash. */
  readonly path: string;
  readonly level: number;
}

const CONCURRENT_LISTINGS = 16;
const REMEMBERED_NAMES = 20_000;
const NO_CHILDREN: readonly Folder[] = [];

export function byValue(a: Folder, b: Folder): number {
  return a.component < b.component ? -1 : a.component > b.component ? 1 : 0;
}

/** The first of `paths` that is the directory or lies above it. */
export function enclosingPath(directory: string, paths: ReadonlySet<string>): string | undefined {
  if (paths.size === 0) return undefined;
  return directory
    .split('/')
    .map((_, i, segments) => segments.slice(0, i + 1).join('/'))
    .find((path) => paths.has(path));
}

function readFolder(
  scheme: PartitionScheme,
  key: PartitionKey,
  wanted: string | null | undefined,
  segment: string,
): Reading {
  const reading = readSegment(scheme, key, segment);
  if (reading.kind !== 'value') return reading.kind === 'ignored' ? 'ignored' : reading;
  const { value, token } = reading;
  const component = componentOf(value === null ? null : token);
  if (wanted !== undefined && component !== componentOf(wanted)) return 'out of scope';
  const named = formatSegment(key.name, value);
  const rebuilt = scheme.valueOnly || value === null ? directorySegment(scheme, key, value) : named;
  return {
    segment,
    named: named === segment ? segment : named,
    component,
    tieBreak: tieBreakOf(key, value, token),
    // Paimon takes a blank value for null.
    rebuildable: rebuilt === segment && value?.trim() !== '',
    children: NO_CHILDREN,
  };
}

class Scanner {
  readonly skipped: Skipped[] = [];
  readonly unexplored = new Set<string>();
  readonly #readers: readonly ((segment: string) => Reading)[];
  readonly #scope: PartialValues;
  readonly #pause: Pause;

  constructor(scheme: PartitionScheme, { scope, signal }: ScanOptions) {
    this.#scope = scope;
    this.#pause = pacer(signal);
    this.#readers = scheme.keys.map((key, level) => {
      const remembered = new Map<string, Reading>();
      return (segment) => {
        let reading = remembered.get(segment);
        if (reading === undefined) {
          reading = readFolder(scheme, key, scope[level], segment);
          if (remembered.size < REMEMBERED_NAMES) remembered.set(segment, reading);
        }
        return reading;
      };
    });
  }

  /** The entries of one directory that fit its level, in order. */
  async sift(entries: DirectoryEntry[], visit: Visit): Promise<Folder[]> {
    const folders: Folder[] = [];
    // Taking entries off the listing frees them early, which matters when one directory has a million.
    for (let entry = entries.pop(); entry; entry = entries.pop()) {
      const folder = this.#folderOf(entry, visit);
      if (folder) folders.push(folder);
      if (entries.length % 1024 === 0) await this.#pause();
    }
    return sortPaced(folders.toReversed(), byValue, this.#pause);
  }

  #folderOf({ name, kind }: DirectoryEntry, { path, level }: Visit): Folder | undefined {
    const reading = this.#readers[level]?.(name) ?? 'ignored';
    if (reading === 'out of scope') return undefined;
    if (kind === 'directory' && reading !== 'ignored' && 'segment' in reading) return reading;
    if (kind !== 'file') this.unexplored.add(path + name);
    if (reading === 'ignored' || (kind === 'file' && isIgnored(name))) return undefined;
    // If the scope fixes a value at this level or below, an entry that fits no value is outside it, and is not
    // reported.
    if ('reason' in reading && this.#scope.some((wanted, i) => i >= level && wanted !== undefined)) return undefined;
    const reason =
      kind === 'file'
        ? 'A plain file where a partition directory belongs'
        : 'reason' in reading
          ? reading.reason
          : 'A symbolic link, which is never followed';
    this.skipped.push({ path: path + name, reason });
    return undefined;
  }
}

/**
 * Finds the partition directories below `root`. Only their parents are listed, never the directories themselves.
 * Any failure, a directory that vanishes included, fails the scan.
 */
export async function scanPartitions(
  storage: Storage,
  root: string,
  scheme: PartitionScheme,
  options: ScanOptions,
): Promise<Scan> {
  const scanner = new Scanner(scheme, options);
  const top: Visit['folder'] = { children: NO_CHILDREN };
  const pending: Visit[] = [{ folder: top, path: '', level: 0 }];
  let [listed, known, leafCount] = [0, 1, 0];
  await forEachInParallel(popping(pending), CONCURRENT_LISTINGS, async (visit) => {
    const { folder, path, level } = visit;
    const directory = path === '' ? root : withSlash(root) + path.slice(0, -1);
    const children = await scanner.sift(await storage.list(directory, { signal: options.signal }), visit);
    if (level === scheme.keys.length - 1) {
      folder.children = children;
      leafCount += children.length;
    } else {
      folder.children = children.map((child) => ({ ...child }));
      for (const child of folder.children)
        pending.push({ folder: child, path: `${path}${child.segment}/`, level: level + 1 });
      known += children.length;
    }
    options.onProgress(++listed, known);
  });
  const skipped = await sortPaced(scanner.skipped, (a, b) => (a.path < b.path ? -1 : 1), pacer(options.signal));
  return { folders: top.children, leafCount, skipped, unexplored: scanner.unexplored };
}
