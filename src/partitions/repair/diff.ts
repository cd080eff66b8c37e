import type { Pause } from '../../support/pacing.js';
import { isTooLong, MAX_PARTITION_NAME_BYTES } from '../spec.js';
import { BATCH_SIZE, type PlacedPartition } from '../store.js';
import type { RepairMode } from '../types.js';
import { type Change, skip } from './change.js';
import { type Found, foundInOrder } from './found.js';
import { enclosingPath, type Scan } from './scan.js';
import { TakenDirectories } from './taken.js';

/** Merges a scan with the registered partitions. Both come in the order of their sort keys. */
export class Diff {
  /** Partitions on storage that have been compared. */
  found = 0;
  /** Of the directories that this repair registers, those that Paimon's clients would not find. */
  readonly foreign = { count: 0, example: '' };
  twins = 0;
  readonly #scan: Scan;
  readonly #mode: RepairMode;
  readonly #taken: TakenDirectories;
  #changes: Change[] = [];

  constructor(scan: Scan, mode: RepairMode, taken = new TakenDirectories()) {
    this.#taken = taken;
    this.#scan = scan;
    this.#mode = mode;
  }

  /** Complete once all changes have been read. */
  get warnings(): string[] {
    const { twins, foreign } = this;
    return [
      twins > 0 &&
        `Duplicate directories, whose files are not part of any registered partition: ${twins}. The SKIP rows name them`,
      foreign.count > 0 &&
        `Directories that Paimon clients cannot rebuild from the partition's values, and would read as empty: ${foreign.count}, ` +
          `such as ${foreign.example}. Engines that list the files or use the stored location are not affected`,
    ].filter((warning) => warning !== false);
  }

  /** What to do, at most a batch at a time. Yields regularly, even when there is nothing. */
  async *changes(
    registered: AsyncIterable<readonly PlacedPartition[]>,
    keyCount: number,
    pause: Pause,
  ): AsyncGenerator<Change[]> {
    this.#changes = this.#scan.skipped
      .filter(({ path }) => !this.#taken.overlaps(path))
      .map(({ path, reason }) => skip(path, reason));
    const onStorage = foundInOrder(this.#scan.folders, keyCount);
    const pages = registered[Symbol.asyncIterator]();
    let found: Found | undefined = onStorage.next().value;
    let page: readonly PlacedPartition[] | undefined = [];
    for (let at = 0, steps = 1; page || found; steps++) {
      const known: PlacedPartition | undefined = page?.[at];
      if (page && !known) {
        [page, at] = [(await pages.next()).value, 0];
      } else if (found && (!known || found.key <= known.key)) {
        if (found.key === known?.key) {
          this.#both(found, known);
          at++;
        } else this.#onlyOnStorage(found);
        this.found++;
        found = onStorage.next().value;
      } else if (known) {
        this.#onlyRegistered(known);
        at++;
      }
      while (this.#changes.length >= BATCH_SIZE) {
        yield this.#changes.splice(0, BATCH_SIZE);
        await pause();
      }
      if (steps % (2 * BATCH_SIZE) === 0) {
        yield [];
        await pause();
      }
    }
    yield this.#changes;
  }

  #onlyOnStorage(found: Found): void {
    if (this.#mode === 'DROP' || this.#taken.holds(found.directory)) return;
    const { name, directory } = found;
    if (isTooLong(name)) {
      this.#changes.push(
        skip(directory, `The partition's name would be longer than ${MAX_PARTITION_NAME_BYTES} bytes`),
      );
      return;
    }
    this.#changes.push({
      action: 'ADD',
      name,
      partition: found,
      detail: name === directory ? null : `In the directory ${directory}`,
    });
    this.#noteRegistered(found);
  }

  #onlyRegistered({ key, name, directory, location, format }: PlacedPartition): void {
    if (this.#mode === 'ADD' || location !== null || format !== null) return;
    const hiddenBy = enclosingPath(directory, this.#scan.unexplored);
    this.#changes.push(
      hiddenBy === undefined
        ? { action: 'DROP', name, key, detail: `The directory ${directory} does not exist` }
        : skip(name, `Stays registered: ${hiddenBy} exists, but a repair does not look into it`),
    );
  }

  #both(found: Found, { key, name, directory, location, format }: PlacedPartition): void {
    if (location === null && found.directory === directory && !found.twins) return;
    if (location !== null || (format !== null && found.directory !== directory)) {
      const unused = `Not part of the table: the partition ${name} lies at ${location ?? directory}`;
      if (!this.#taken.overlaps(found.directory)) this.#changes.push(skip(found.directory, unused));
      return;
    }
    if (
      found.directory === directory ||
      found.twins?.includes(directory) ||
      enclosingPath(directory, this.#scan.unexplored) !== undefined
    ) {
      this.#reportTwins(found, directory);
    } else if (this.#mode === 'DROP') {
      this.#changes.push(
        skip(name, `Registered at ${directory}, but found at ${found.directory}. ADD or SYNC updates it`),
      );
    } else {
      this.#changes.push({
        action: 'UPDATE',
        name,
        key,
        set: { directory: found.directory },
        detail: `The directory is ${found.directory}, not ${directory}`,
      });
      this.#noteRegistered(found);
    }
  }

  #noteRegistered(found: Found): void {
    if (!found.rebuildable && this.foreign.count++ === 0) this.foreign.example = found.directory;
    if (found.twins) this.#reportTwins(found, found.directory);
  }

  #reportTwins({ directory, twins = [] }: Found, registered: string): void {
    for (const twin of [directory, ...twins]) {
      if (twin === registered) continue;
      this.twins++;
      this.#changes.push(
        skip(twin, `A duplicate: it decodes to the same partition as ${registered}. Move its files there`),
      );
    }
  }
}
