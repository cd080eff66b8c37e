import { isNamedOtherwise, kindByName } from '../../formats/hive/file-kinds.js';
import { isIgnored } from '../../formats/hive/names.js';
import { isFileFormat } from '../../formats/hive/scheme.js';
import { readParquetFooter } from '../../formats/parquet/footer.js';
import { hasType, notFound } from '../../model/errors.js';
import { joinLocation, withSlash } from '../../model/location.js';
import type { FileEntry, Storage } from '../../storage/storage.js';
import { pacer } from '../../support/pacing.js';
import { forEachInParallel } from '../../support/parallel.js';
import type { ManagedTable } from '../managed.js';
import { BATCH_SIZE, type StoredPartition } from '../store.js';
import type { PartitionStatistics } from '../types.js';
import { type Change, skip } from './change.js';
import { enclosingPath, type ScanOptions } from './scan.js';

interface FileTotals {
  files: number;
  bytes: number;
  lastFileAt: number | null;
}

interface Tally extends FileTotals {
  readonly stored: StoredPartition;
  rows: number;
  reached?: boolean;
  /** One of its files has the extension of its format. */
  hasNamedData?: boolean;
  /** The files whose names say that they are something else. They are not in the other figures. */
  strays?: FileTotals & { readonly example: string };
  /** Why the rows could not be counted. */
  problem?: string;
  /** Its own location is not there, perhaps because that storage is away. */
  missing?: boolean;
}

const CONCURRENT_FOOTERS = 16;
const CONCURRENT_WALKS = 4;
const MOST_WARNINGS = 10;

function addFile(totals: FileTotals, { size, modifiedAt }: FileEntry): void {
  totals.files++;
  totals.bytes += size;
  totals.lastFileAt = Math.max(totals.lastFileAt ?? 0, Math.floor(modifiedAt));
}

/** The files, bytes and rows of registered partitions, from one recursive listing and the Parquet footers. */
export class Measurement {
  readonly #storage: Storage;
  readonly #table: ManagedTable;
  readonly #options: ScanOptions;
  /** By directory. */
  readonly #tallies = new Map<string, Tally>();
  /** Of the partitions that have a location of their own. */
  readonly #elsewhere: Tally[] = [];
  /** Links, or files, where a directory on the way to a partition could be. */
  readonly #obstacles = new Set<string>();
  readonly #warnings: string[] = [];
  #unsaid = 0;
  #reached = 0;

  constructor(storage: Storage, table: ManagedTable, options: ScanOptions) {
    this.#storage = storage;
    this.#table = table;
    this.#options = options;
  }

  get count(): number {
    return this.#tallies.size + this.#elsewhere.length;
  }

  /** They name what could not be read and what was left out. Complete once all changes have been read. */
  get warnings(): string[] {
    return [...this.#warnings, ...(this.#unsaid > 0 ? [`There are ${this.#unsaid} more such warnings`] : [])];
  }

  /** `root` is the table's resolved location. */
  async take(root: string, registered: AsyncIterable<readonly StoredPartition[]>): Promise<void> {
    const { scope, signal } = this.#options;
    const depth = scope.findLastIndex((token) => token !== undefined) + 1;
    const subtrees = new Set<string>();
    for await (const page of registered) {
      for (const stored of page) {
        const tally = { stored, files: 0, bytes: 0, rows: 0, lastFileAt: null };
        if (stored.location !== null) this.#elsewhere.push(tally);
        else {
          this.#tallies.set(stored.directory, tally);
          subtrees.add(stored.directory.split('/', depth).join('/'));
        }
      }
    }
    await forEachInParallel(subtrees, CONCURRENT_WALKS, async (subtree) => {
      for await (const files of this.#storage.walk(subtree ? joinLocation(root, subtree) : root, { signal })) {
        await this.#count(files, (file) => this.#tallyOf(file, withSlash(root).length));
      }
    });
    await forEachInParallel(this.#elsewhere, CONCURRENT_WALKS, (tally) => this.#measureElsewhere(tally));
    // A walk takes a missing directory for an empty one. Asked last, this also catches storage that left meanwhile.
    const needsRoot = this.#tallies.size > 0 || this.#elsewhere.length === 0;
    if (needsRoot && !(await this.#storage.directoryExists(root, { signal }))) throw notFound('directory', root);
  }

  async #measureElsewhere(tally: Tally): Promise<void> {
    const { signal } = this.#options;
    const directory = await this.#storage.resolve(tally.stored.location ?? '');
    const isData = ({ location }: FileEntry): boolean =>
      !location.endsWith('/') && !location.slice(withSlash(directory).length).split('/').some(isIgnored);
    for await (const files of this.#storage.walk(directory, { signal })) {
      await this.#count(files, (file) => (isData(file) ? tally : undefined));
    }
    tally.missing = tally.files === 0 && !(await this.#storage.directoryExists(directory, { signal }));
  }

  /** The partition that a file below the table's location is data of. */
  #tallyOf(file: FileEntry, rootLength: number): Tally | undefined {
    const keyCount = this.#table.scheme.keys.length;
    const segments = file.location.slice(rootLength).split('/');
    if (segments.at(-1) === '') return undefined;
    if (segments.length <= keyCount) {
      // Some S3 clients mark a directory with an empty object of its name.
      if (file.size > 0) this.#obstacles.add(segments.join('/'));
      return undefined;
    }
    if (segments.slice(keyCount).some(isIgnored)) return undefined;
    return this.#tallies.get(segments.slice(0, keyCount).join('/'));
  }

  #isParquet({ format }: StoredPartition): boolean {
    return (format ?? this.#table.format) === 'parquet';
  }

  #warn(warning: string): void {
    if (this.#warnings.length < MOST_WARNINGS) this.#warnings.push(warning);
    else this.#unsaid++;
  }

  /** Counts a file as data or as a stray, by its name. Returns whether it is data. */
  #sort(tally: Tally, file: FileEntry): boolean {
    const format = tally.stored.format ?? this.#table.format;
    // Any file can be read as text, and only its SerDe knows what a Hive table reads.
    if (format !== 'text' && isFileFormat(format) && isNamedOtherwise(file.location, format)) {
      tally.strays ??= { files: 0, bytes: 0, lastFileAt: null, example: file.location };
      addFile(tally.strays, file);
      return false;
    }
    tally.hasNamedData ||= kindByName(file.location) === format;
    addFile(tally, file);
    return true;
  }

  /** CSV and JSON often lie in files called `.txt` or `.log`, so those are strays only beside properly named data. */
  #dataOf({ stored, files, bytes, lastFileAt, hasNamedData, strays }: Tally): FileTotals {
    const format = stored.format ?? this.#table.format;
    if (strays && !hasNamedData && (format === 'csv' || format === 'json')) {
      return {
        files: files + strays.files,
        bytes: bytes + strays.bytes,
        lastFileAt: Math.max(lastFileAt ?? 0, strays.lastFileAt ?? 0),
      };
    }
    if (strays) {
      const which = strays.files > 1 ? `${strays.files} files, such as ${strays.example}` : strays.example;
      this.#warn(`Not ${format} data, and not counted in ${stored.name}: ${which}`);
    }
    return { files, bytes, lastFileAt };
  }

  async #count(files: readonly FileEntry[], tallyOf: (file: FileEntry) => Tally | undefined): Promise<void> {
    const footers: [Tally, FileEntry][] = [];
    for (const file of files) {
      const tally = tallyOf(file);
      if (!tally) continue;
      if (!tally.reached) this.#reached++;
      tally.reached = true;
      if (this.#isParquet(tally.stored) && file.size > 0) footers.push([tally, file]);
      else this.#sort(tally, file);
    }
    await forEachInParallel(footers, CONCURRENT_FOOTERS, async ([tally, file]) => {
      const { location, size } = file;
      try {
        const { rowCount } = await readParquetFooter(this.#storage, location, { size, signal: this.#options.signal });
        tally.rows += rowCount;
        addFile(tally, file);
      } catch (error) {
        if (!hasType(error, 'invalid', 'not-found')) throw error;
        if (this.#sort(tally, file)) tally.problem ??= error.message;
      }
    });
    this.#options.onProgress(this.#reached, this.count);
  }

  async *changes(): AsyncGenerator<Change[]> {
    const pause = pacer(this.#options.signal);
    let changes: Change[] = [];
    let steps = 0;
    for (const tally of [...this.#tallies.values(), ...this.#elsewhere]) {
      const change = this.#changeOf(tally);
      if (change && changes.push(change) === BATCH_SIZE) {
        yield changes;
        changes = [];
      }
      if (++steps % BATCH_SIZE === 0) await pause();
    }
    yield changes;
  }

  #changeOf(tally: Tally): Change | undefined {
    const { stored, rows, problem, missing } = tally;
    const { key, name, directory, location } = stored;
    const { files, bytes, lastFileAt } = this.#dataOf(tally);
    const obstacle = files === 0 && location === null ? enclosingPath(directory, this.#obstacles) : undefined;
    if (missing || obstacle !== undefined) {
      const cause = missing ? `${location} does not exist` : `${obstacle} is a link or a file`;
      this.#warn(`${name} was not measured: ${cause}`);
      return skip(name, `Not measured: ${cause}`);
    }
    if (problem !== undefined) this.#warn(`The rows of ${name} cannot be counted. ${problem}`);
    const sameFiles = files === stored.files && bytes === stored.bytes;
    // Only Parquet says how many rows it holds. A count that a writer reported is good while the files are the same.
    const counted = this.#isParquet(stored) || files === 0 ? rows : sameFiles ? stored.rows : null;
    const set: PartitionStatistics = { files, bytes, rows: problem === undefined ? counted : null, lastFileAt };
    const why = problem === undefined ? '' : `. ${problem}`;
    if (sameFiles && set.rows === stored.rows && lastFileAt === stored.lastFileAt) {
      return problem === undefined ? undefined : skip(name, `The rows cannot be counted${why}`);
    }
    return {
      action: 'UPDATE',
      name,
      key,
      set,
      detail: `files=${files}, bytes=${bytes}, rows=${set.rows ?? 'unknown'}${why}`,
    };
  }
}
