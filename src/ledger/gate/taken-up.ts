import { LRUCache } from 'lru-cache';
import type { Database } from '../../db/database.js';
import { readRows, toEntity } from '../../db/entity-rows.js';
import type { Formats } from '../../formats/table-format.js';
import { asTable } from '../../model/entity.js';
import { FileSet } from '../../storage/file-set.js';
import type { Storage } from '../../storage/storage.js';
import type { Deletion } from './queue.js';

interface Services {
  readonly db: Database;
  readonly storage: Storage;
  readonly formats: Formats;
}

interface Reading {
  readonly version: number | null;
  readonly sources: ReadonlySet<string>;
  readonly files: FileSet;
}

/** A commit may name a file again after it was queued. This finds what a live table needs, once it has changed. */
export class TakenUpFiles {
  readonly #services: Services;
  /** By deletion. On a busy table each batch then reads only the manifests that are new. */
  readonly #readings = new LRUCache<string, Reading>({ max: 8, ttl: 60_000, ttlAutopurge: true });

  constructor(services: Services) {
    this.#services = services;
  }

  /** Undefined while the table is as it was. Throws unless all of it can be read. */
  async since({ id, table_id, table_version, reason }: Deletion, signal: AbortSignal): Promise<FileSet | undefined> {
    const { db, storage, formats } = this.#services;
    const [row] = await readRows(db, [table_id ?? 0]);
    if (!row || row.version === table_version) return undefined;
    const last = this.#readings.get(id) ?? {
      version: table_version,
      sources: new Set<string>(),
      files: new FileSet(storage),
    };
    if (last.version === row.version) return last.files;
    const table = asTable(toEntity(row, undefined));
    const sources = await formats.get(table.format).neededFiles?.(table, {
      known: last.sources,
      signal,
      metadataOnly: reason === 'old-metadata',
      visit: ({ files }) => last.files.add(files),
      onUnreadable(error) {
        throw error;
      },
    });
    if (sources) this.#readings.set(id, { version: row.version, sources, files: last.files });
    return last.files;
  }
}
