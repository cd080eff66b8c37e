import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { type Kind, type Metadata, type Pointer, pointerOf } from '../formats/iceberg/kinds.js';
import { NEW_FILE_LIMITS, STORED_FILE_LIMITS } from '../formats/iceberg/limits.js';
import { readMetadataText, writeMetadataText } from '../formats/iceberg/metadata-file.js';
import { nextMetadataFile } from '../formats/iceberg/properties.js';
import { checkBoundaries } from '../ledger/claims.js';
import type { Table } from '../model/entity.js';
import { hasType, invalid, LakewardenError, messageOf, unavailable } from '../model/errors.js';
import { isOnDisk } from '../model/location.js';
import type { IcebergCore } from './services.js';

export interface MetadataFile<M> extends Pointer {
  readonly metadata: M;
  /** The file's JSON, which a reply carries as it is. */
  readonly text: Buffer;
}

interface Entry<M> {
  readonly stamp: string;
  readonly file: Promise<MetadataFile<M>>;
  /** How often storage has been asked for the file since `checkedSince`. */
  checks: number;
  checkedSince: number;
}

const CACHE_BYTES = 32 * 2 ** 20;
const CHECKS_PER_SECOND = 5;

function missing(file: string): LakewardenError {
  const message = `Failed to open input stream for file: ${file}. The metadata file is missing`;
  return new LakewardenError('not-found', message, { subject: { kind: 'file', name: file } });
}

/** A busy table is checked only a few times a second. In an object store each check costs a round trip, so there is one. */
function isCheckDue(entry: Entry<unknown>, file: string): boolean {
  const now = Date.now();
  if (Math.abs(now - entry.checkedSince) >= 1000) {
    entry.checkedSince = now;
    entry.checks = 0;
  }
  return entry.checks++ < (isOnDisk(file) ? CHECKS_PER_SECOND : 1);
}

/** Reads and writes the metadata files of tables, or of views. Which file is current is never its decision. */
export class MetadataStore<M extends Metadata> {
  readonly kind: Kind<M>;
  readonly #core: IcebergCore;
  /** The last file seen of each entity. */
  readonly #cache = new LRUCache<number, Entry<M>>({ maxSize: CACHE_BYTES });

  constructor(kind: Kind<M>, core: IcebergCore) {
    this.kind = kind;
    this.#core = core;
  }

  /**
   * The file that a record points at. One that has vanished is reported, even if it is in memory. A commit to an object
   * store saves that request: its client has just loaded the table, and a missing bucket fails the write. On a disk, the
   * write would make the folder of a missing volume anew.
   */
  async current(entity: Table, { forCommit = false } = {}): Promise<MetadataFile<M>> {
    const pointer = pointerOf(entity);
    const entry = this.#cache.get(entity.id);
    if (entry?.stamp !== pointer.stamp) return this.#keep(entity.id, pointer, this.#readCurrent(pointer));
    const file = pointer.metadataLocation;
    if (forCommit && !isOnDisk(file)) return entry.file;
    if (isCheckDue(entry, file) && !(await this.#core.storage.stat(file))) {
      this.#cache.delete(entity.id);
      throw missing(file);
    }
    return entry.file;
  }

  /** Takes a file that was just written in place of the one before. A table that nobody has loaded takes no memory. */
  remember(entity: Table, file: MetadataFile<M>): void {
    if (this.#cache.has(entity.id)) void this.#keep(entity.id, file, Promise.resolve(file));
  }

  /** Reads a file that a caller names, and refuses it unless it is sound. */
  async readForeign(file: string): Promise<MetadataFile<M>> {
    checkBoundaries(this.#core.boundaries, await this.#core.storage.resolve(file));
    const info = await this.#core.storage.stat(file).catch((error) => {
      throw hasType(error, 'not-found') ? invalid(error.message) : error;
    });
    if (!info)
      throw invalid(`There is no metadata file at ${file}. Name a file such as metadata/00001-….metadata.json`);
    const read = await this.#read({ metadataLocation: file, stamp: randomUUID() }, NEW_FILE_LIMITS);
    try {
      this.kind.check(read.metadata);
    } catch (error) {
      throw invalid(`Invalid metadata file ${file}: ${messageOf(error)}`);
    }
    return read;
  }

  /** Names and encodes the file that follows `previous`. Nothing is written yet. */
  draft(metadata: M, previous?: MetadataFile<M>): MetadataFile<M> {
    const stamp = randomUUID();
    const metadataLocation = nextMetadataFile(metadata, previous?.metadataLocation, stamp, this.kind.defaultCodec);
    return { metadataLocation, stamp, metadata, text: this.kind.encode(metadata, previous?.metadata) };
  }

  async write({ metadataLocation, text }: MetadataFile<M>): Promise<void> {
    try {
      await writeMetadataText(this.#core.storage, metadataLocation, text);
    } catch (error) {
      // As they are, clients would take these for news about the table.
      throw hasType(error, 'not-found', 'already-exists') ? unavailable(error.message, error) : error;
    }
  }

  /** Deletes a drafted file whose swap certainly did not happen. Its name is unique, so nothing else names it. */
  async discard({ metadataLocation }: MetadataFile<M>): Promise<void> {
    try {
      await this.#core.storage.discardUnpublished(metadataLocation);
    } catch (error) {
      this.#core.log.warn(
        { file: metadataLocation, error: messageOf(error) },
        'An unused metadata file is left behind',
      );
    }
  }

  async #read(pointer: Pointer, limits = STORED_FILE_LIMITS): Promise<MetadataFile<M>> {
    const text = await readMetadataText(this.#core.storage, pointer.metadataLocation, { limits });
    const metadata = this.kind.parse(text, `metadata file ${pointer.metadataLocation}`, limits);
    return { ...pointer, metadata, text: Buffer.from(text) };
  }

  async #readCurrent(pointer: Pointer): Promise<MetadataFile<M>> {
    try {
      return await this.#read(pointer);
    } catch (error) {
      if (hasType(error, 'not-found')) throw missing(pointer.metadataLocation);
      // The file is damaged, which is no fault of the request.
      throw hasType(error, 'invalid') ? new LakewardenError('internal', error.message) : error;
    }
  }

  async #keep(id: number, pointer: Pointer, file: Promise<MetadataFile<M>>): Promise<MetadataFile<M>> {
    const entry: Entry<M> = { stamp: pointer.stamp, file, checks: 1, checkedSince: Date.now() };
    // It is listed before it is read, so that loads which arrive meanwhile share the read.
    this.#cache.set(id, entry, { size: 1 });
    const read = await file.catch((error) => {
      if (this.#cache.get(id) === entry) this.#cache.delete(id);
      throw error;
    });
    if (this.#cache.get(id) !== entry) return read;
    // A file larger than the whole cache is still kept, alone. Only a new value is weighed again, hence the copy.
    this.#cache.set(id, { ...entry }, { size: Math.min(read.text.length + 1, CACHE_BYTES) });
    return read;
  }
}
