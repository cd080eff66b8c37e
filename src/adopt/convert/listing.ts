// Finds the files that make up a Parquet table: all in its location, or those of its registered partitions.
import { createHash } from 'node:crypto';
import type { Database } from '../../db/database.js';
import { isIgnored, valuesOfName } from '../../formats/hive/names.js';
import { schemeOf } from '../../formats/hive/scheme.js';
import type { Bound } from '../../formats/iceberg/files/bounds.js';
import { typedPartitionColumns } from '../../formats/iceberg/files/partition-fields.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import { type Boundaries, checkOutsideDataDirectory, checkWithinRoots } from '../../ledger/claims.js';
import type { Table } from '../../model/entity.js';
import { unavailable, unsupported } from '../../model/errors.js';
import { isOnDisk, joinLocation, normalizeLocation, selfAndAncestors, withSlash } from '../../model/location.js';
import { LAST } from '../../partitions/sort-key.js';
import { readIdentities } from '../../partitions/store.js';
import type { FileEntry, Storage } from '../../storage/storage.js';
import { pacer } from '../../support/pacing.js';
import { forEachInParallel } from '../../support/parallel.js';
import { typedValue } from './partition-value.js';

const PARALLEL_LISTINGS = 8;
/** What a conversion writes, and one that was killed leaves behind. */
const ICEBERG_FILE = /^metadata\/[^/]+\.(avro|metadata\.json)$/;

export interface ListingServices {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
}

/** A partition's folder, or that of a table without partitions. */
export interface DataFolder {
  readonly name: string;
  /** As the manifests spell it. */
  readonly location: string;
  readonly values: readonly (Bound | null)[];
}

export interface DataFile {
  readonly path: string;
  readonly size: number;
  readonly folder: DataFolder;
}

interface FileVisitor {
  onData?(files: readonly DataFile[]): Promise<void>;
  /** A file in the table's location that lies in no registered partition. */
  onOther?(file: FileEntry): void;
}

/** Engines differ on whether a `%` in a `file:` URI is an escape. In a plain path it never is. */
function spell(location: string): string {
  return isOnDisk(location) ? normalizeLocation(location) : location;
}

export class TableFolders {
  /** By resolved location. */
  readonly #folders = new Map<string, DataFolder>();
  readonly #storage: Storage;
  readonly #root: string;
  readonly #signal: AbortSignal;

  private constructor(storage: Storage, root: string, signal: AbortSignal) {
    this.#storage = storage;
    this.#root = root;
    this.#signal = signal;
  }

  static async read(
    { db, storage, boundaries }: ListingServices,
    table: Table,
    metadata: TableMetadata,
    signal: AbortSignal,
  ): Promise<TableFolders> {
    const root = await storage.resolve(table.location);
    const folders = new TableFolders(storage, root, signal);
    const { keys } = schemeOf(table.layout, table.properties);
    const columns = typedPartitionColumns(metadata, metadata['default-spec-id']);
    const base = spell(table.location);
    if (keys.length === 0) folders.#add(root, { name: '', location: base, values: [] });
    const pause = pacer(signal);
    for await (const rows of readIdentities(db, table.id, [{ from: '', to: LAST }])) {
      for (const { name, directory, location, format } of rows) {
        if (format !== null && format !== table.format) {
          throw unsupported(`The partition ${name} has the format ${format}. Rewrite it as Parquet, or drop it`);
        }
        const raw = valuesOfName(name);
        const values = keys.map((key, i) => typedValue(key, columns[i]?.type ?? '', raw[i] ?? null));
        const resolved = location === null ? joinLocation(root, directory) : await storage.resolve(location);
        if (location !== null)
          for (const check of [checkWithinRoots, checkOutsideDataDirectory]) check(boundaries, resolved);
        folders.#add(resolved, { name, values, location: location ? spell(location) : joinLocation(base, directory) });
        await pause();
      }
    }
    return folders;
  }

  /** The partitions outside the table's location, by resolved location. */
  get elsewhere(): [string, DataFolder][] {
    return [...this.#folders].filter(([resolved]) => !selfAndAncestors(resolved).includes(this.#root));
  }

  /** Returns a digest of the data files' paths, sizes and times, whatever their order. */
  async walk({ onData, onOther }: FileVisitor = {}): Promise<bigint> {
    const signal = this.#signal;
    const all = new Set([this.#root, ...this.elsewhere.map(([resolved]) => resolved)]);
    const tops = [...all].filter((folder) => !selfAndAncestors(folder).some((up) => up !== folder && all.has(up)));
    const pause = pacer(signal);
    let digest = 0n;
    await forEachInParallel(tops, PARALLEL_LISTINGS, async (top) => {
      for await (const entries of this.#storage.walk(top, { signal })) {
        const files: DataFile[] = [];
        for (const entry of entries) {
          const file = this.#sort(entry, onOther);
          if (!file) continue;
          files.push(file);
          digest ^= createHash('sha256')
            .update(`${entry.size} ${entry.modifiedAt} ${file.path}`)
            .digest()
            .readBigUInt64BE();
        }
        await onData?.(files);
        await pause();
      }
      // A walk takes a missing directory for an empty one. In an object store the two are the same.
      if (isOnDisk(top) && !(await this.#storage.directoryExists(top, { signal }))) {
        throw unavailable(`The folder ${top} is missing, so its files may only be out of reach`);
      }
    });
    return digest;
  }

  #add(resolved: string, folder: DataFolder): void {
    const other = this.#folders.get(resolved);
    if (other) {
      throw unsupported(
        `The partitions ${other.name} and ${folder.name} share ${resolved}, and Iceberg lists a file once`,
      );
    }
    this.#folders.set(resolved, folder);
  }

  #sort(entry: FileEntry, onOther: FileVisitor['onOther']): DataFile | undefined {
    const { location, size, link } = entry;
    // Engines pass over empty files, and S3 clients mark directories with them.
    if (size === 0 || location.endsWith('/')) return undefined;
    const inRoot = location.startsWith(withSlash(this.#root)) ? location.slice(withSlash(this.#root).length) : '';
    if (ICEBERG_FILE.test(inRoot)) return undefined;
    const home = selfAndAncestors(location).find((path) => this.#folders.has(path));
    const folder = this.#folders.get(home ?? '');
    const relative = home === undefined ? inRoot : location.slice(withSlash(home).length);
    if (link && !folder) this.#refuseIfOnTheWay(location);
    // The name of a partition key may start with an underscore.
    if (relative.split('/').some((part) => isIgnored(part) && (folder || !part.includes('=')))) return undefined;
    if (!folder) return void onOther?.(entry);
    if (link) throw unsupported(`${location} is a link. Replace it with what it leads to`);
    return { path: joinLocation(folder.location, relative), size, folder };
  }

  /** A walk does not follow links, so the partitions behind one would seem empty. */
  #refuseIfOnTheWay(link: string): void {
    for (const resolved of this.#folders.keys()) {
      if (resolved.startsWith(withSlash(link)))
        throw unsupported(`${link} is a link. Replace it with what it leads to`);
    }
  }
}
