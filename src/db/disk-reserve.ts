import { randomBytes } from 'node:crypto';
import { statfsSync, statSync, truncateSync } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LakewardenError } from '../model/errors.js';

const STEP = 2 ** 20;
const RESERVE_BYTES = 8 * STEP;

/** SQLite could not write, and has saved nothing of the change. */
export class DiskFull extends LakewardenError {
  constructor() {
    super(
      'unavailable',
      'The disk of the data directory is full. Free some space, as with: lakewarden table drop NAME --now',
    );
  }
}

/**
 * A file beside the SQLite database that only takes up space. Starting the server and deleting a table's files both
 * begin with a write to the database, so on a full disk they get the room for it from this file.
 */
export class DiskReserve {
  readonly #directory: string;
  readonly #file: string;

  constructor(directory: string) {
    this.#directory = directory;
    this.#file = join(directory, 'disk-reserve');
  }

  /** What `makeRoom` gives back does not make the disk count as having space again. */
  get diskIsFull(): boolean {
    return this.#free() < 2 * STEP;
  }

  /** Call it just before a write that leads to free space. It gives back a little, since others may take it first. */
  makeRoom(): void {
    if (this.#free() >= STEP) return;
    const size = this.#size();
    if (size > 0) truncateSync(this.#file, Math.max(0, size - STEP));
  }

  /** Brings the file to its full size, as far as the disk can spare the space. */
  async refill(): Promise<void> {
    const missing = RESERVE_BYTES - this.#size();
    if (missing <= 0 || this.#free() < missing + 4 * STEP) return;
    // Zeros would take no space on a file system that compresses.
    await appendFile(this.#file, randomBytes(missing), { mode: 0o600 });
  }

  #size(): number {
    return statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
  }

  #free(): number {
    const { blocks, bavail, bfree, bsize } = statfsSync(this.#directory);
    // Some file systems report no size at all. Others keep blocks that only root may use.
    return blocks === 0 ? Number.POSITIVE_INFINITY : (process.getuid?.() === 0 ? bfree : bavail) * bsize;
  }
}
