import { formatBytes } from './bytes.js';
import { plural } from './plural.js';

const MAX_LISTED = 100;

/** Counts any number of files or partitions, and keeps the first few for a log. */
export class FileCount {
  files = 0;
  bytes = 0;
  readonly #first: string[] = [];

  readonly #noun: string;

  constructor(noun = 'file') {
    this.#noun = noun;
  }

  add(path: string, size = 0): void {
    if (this.files++ < MAX_LISTED) this.#first.push(path);
    this.bytes += size;
  }

  /** A line for each, such as `Would delete: /lake/t/a`. */
  list(what: string, log: (line: string) => void): void {
    for (const path of this.#first.toSorted()) log(`${what}: ${path}`);
    if (this.files > MAX_LISTED) log(`${what}: ${plural(this.files - MAX_LISTED, `more ${this.#noun}`)}`);
  }

  toString(): string {
    return `${plural(this.files, this.#noun)} (${formatBytes(this.bytes)})`;
  }
}
