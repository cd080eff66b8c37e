// Makes an Iceberg table of a Parquet table, by writing metadata beside its files and changing its record.
import type { Catalog } from '../../catalog/catalog.js';
import { whyNotOwn } from '../../catalog/drop-plan.js';
import { NAME_MAPPING } from '../../formats/iceberg/files/name-mapping.js';
import { ICEBERG, recordOf, tableKind } from '../../formats/iceberg/kinds.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import type { Iceberg } from '../../iceberg/iceberg.js';
import type { MetadataFile } from '../../iceberg/metadata-store.js';
import { discard } from '../../iceberg/upkeep/commit-snapshot.js';
import { identifyAgain } from '../../ledger/identity.js';
import { findOverlaps } from '../../ledger/overlaps.js';
import { markConverted } from '../../ledger/transitions.js';
import type { Table } from '../../model/entity.js';
import { conflict, hasType, LakewardenError } from '../../model/errors.js';
import { contains } from '../../model/location.js';
import { formatName } from '../../model/names.js';
import type { RunResult, TableWork } from '../../model/table-work.js';
import { revisionOf } from '../../partitions/store.js';
import { trimmedDirectories } from '../../partitions/trim/trimmed.js';
import { PartitionWriter } from '../../partitions/writer.js';
import { FileCount } from '../../support/file-count.js';
import type { Log } from '../../support/log.js';
import { plural } from '../../support/plural.js';
import type { TaskQueue } from '../../tasks/task-queue.js';
import type { Tasks } from '../../tasks/tasks.js';
import { emptyIcebergTable } from './definition.js';
import { FirstSnapshot } from './first-snapshot.js';
import { type DataFolder, type ListingServices, TableFolders } from './listing.js';
import { forgetOldPartitions } from './old-partitions.js';
import { type Reading, readFiles } from './reading.js';

interface ConvertServices extends ListingServices {
  readonly catalog: Catalog;
  readonly iceberg: Iceberg;
  readonly tasks: Tasks;
  readonly log: Log;
}

interface ConvertOptions {
  readonly dryRun: boolean;
  /** Without it, nothing of the values in another table's files is copied into this one's manifests. */
  readonly readsOtherTables: boolean;
  /** The policy that would delete the Iceberg table's orphan files, if there is one. */
  readonly cleanedBy?: string;
}

type Work = TableWork<ConvertOptions>;

export class Converter {
  readonly #services: ConvertServices;
  readonly #forgetting: TaskQueue<{ tableId: number }>;

  constructor(services: ConvertServices) {
    this.#services = services;
    this.#forgetting = services.tasks.register(forgetOldPartitions(services.db, services.catalog));
  }

  /**
   * The caller holds the table's lock, unless it is a dry run. Engines write without that lock, so the conversion also
   * checks that the table has not changed meanwhile.
   */
  async convert(work: Work): Promise<RunResult> {
    const { db, storage, iceberg, catalog } = this.#services;
    const { table, caller, options, log } = work;
    const { signal } = caller;
    const empty = emptyIcebergTable(table);
    const snapshot = new FirstSnapshot(storage, empty, signal);
    const written = snapshot.written;
    try {
      const revision = await revisionOf(db, table.id);
      const identities = await identifyAgain({ db, storage, formats: catalog.formats }, table.id);
      const folders = await TableFolders.read(this.#services, table, empty, signal);
      const reading = await readFiles(storage, folders, empty, {
        signal,
        log,
        trimmed: await trimmedDirectories(db, table.id),
        withoutBounds: options.readsOtherTables ? new Set() : await this.#inOtherTables(table, folders),
        onFile: (file) => (options.dryRun ? undefined : snapshot.add(file)),
      });
      this.#reportLeftOut(work, reading);
      if (options.dryRun) return { ...(await this.#report(work, folders, reading)), dryRun: true };

      const metadata = await snapshot.finish(reading.folders);
      const file = iceberg.tables.store.draft({
        ...metadata,
        'last-column-id': reading.columns.lastId,
        properties: { ...metadata.properties, [NAME_MAPPING]: JSON.stringify(reading.columns.mapping) },
      });
      written.push(file.metadataLocation);
      await iceberg.tables.store.write(file);
      if ((await folders.walk()) !== reading.digest) throw changed(table, 'files');
      await this.#swap(work, file, revision, identities);
      // From here on the files are the table's, whatever fails.
      written.length = 0;
      return await this.#report(work, folders, reading);
    } catch (error) {
      if (hasType(error, 'unknown-outcome')) throw error;
      await discard(this.#services, written);
      if (!hasType(error, 'invalid', 'unsupported', 'conflict', 'not-found')) throw error;
      throw new LakewardenError(error.type, `${error.message}. Nothing was changed`, { cause: error });
    }
  }

  async #swap(
    { table, caller }: Work,
    file: MetadataFile<TableMetadata>,
    revision: number,
    identities: ReadonlyMap<string, string>,
  ): Promise<void> {
    const { catalog, iceberg } = this.#services;
    const { metadata, metadataLocation, stamp } = file;
    const changes = { ...recordOf(tableKind, metadata), data: { metadataLocation, stamp } };
    const commit = { table, format: ICEBERG, changes, detail: tableKind.snapshotChanges?.(undefined, metadata) };
    try {
      await catalog.tables.commit(caller, [commit], {
        action: 'convert',
        inTransaction: async (tx) => {
          // This waits for a change to the partitions that is under way. A later one finds the format changed.
          const writer = await PartitionWriter.open(tx, { ...table, format: ICEBERG });
          if (writer.revision !== revision + 1) throw changed(table, 'partitions');
          await markConverted(tx, table.id, ICEBERG, identities);
          await this.#forgetting.enqueue(tx, { tableId: table.id });
          // The wait for this transaction may have outlasted the lease on the table's lock.
          caller.signal.throwIfAborted();
        },
      });
    } catch (error) {
      if (!hasType(error, 'unknown-outcome') || !(await iceberg.tables.proveSwap(caller, table.name, file)))
        throw error;
    }
  }

  async #inOtherTables(table: Table, folders: TableFolders): Promise<Set<DataFolder>> {
    const own = new Set((await this.#services.catalog.tables.locations(table)).map(({ id }) => id));
    const found = new Set<DataFolder>();
    for (const [resolved, folder] of folders.elsewhere) {
      const overlaps = await findOverlaps(this.#services.db, resolved, '');
      if (overlaps.some(({ what, id }) => what === 'reserved' && !own.has(id))) found.add(folder);
    }
    return found;
  }

  #reportLeftOut({ options: { cleanedBy }, log }: Work, { unregistered, trimmed, columns }: Reading): void {
    if (columns.leftOut.size > 0) log(`Columns that only the files have stay out: ${[...columns.leftOut].join(', ')}`);
    if (trimmed.files > 0)
      log(`Left out, and still to be deleted by a trim that cannot be undone afterwards: ${trimmed}`);
    if (unregistered.files === 0) return;
    unregistered.list('Left out, as it is in no registered partition', log);
    const advice = 'To keep their rows, repair the partitions before converting';
    if (cleanedBy) {
      throw conflict(
        `The policy ${cleanedBy} would delete ${unregistered} in no registered partition as orphans. ${advice}. Otherwise move them away`,
      );
    }
    log(`To an Iceberg table these are orphans, which table clean deletes: ${unregistered}. ${advice}`);
  }

  async #report({ table, options, log }: Work, folders: TableFolders, reading: Reading): Promise<RunResult> {
    const { files, rows, unregistered, trimmed } = reading;
    const partitions = table.layout.partitioning.length > 0 ? reading.folders : 0;
    const found = [String(files), plural(rows, 'row'), ...(partitions > 0 ? [plural(partitions, 'partition')] : [])];
    log(`${options.dryRun ? 'Would convert' : 'Converted'} ${formatName(table.name)} to Iceberg: ${found.join(', ')}`);
    const elsewhere = new FileCount('partition');
    const locations = await this.#services.catalog.tables.locations(table);
    for (const [resolved, { name, location }] of folders.elsewhere) {
      if (!locations.some((own) => contains(own.resolved, resolved))) elsewhere.add(`${name} at ${location}`);
    }
    elsewhere.list('Lies elsewhere, and is never deleted with this table', log);
    log(
      whyNotOwn(table, locations)
        ? 'A drop keeps its files, as before. A purge of an Iceberg table deletes them, even in an adopted location'
        : 'A drop deletes the files of a Parquet table. Those of an Iceberg table go only with a purge',
    );
    return { files: files.files, bytes: files.bytes, rows, partitions, filesLeft: unregistered.files + trimmed.files };
  }
}

function changed(table: Table, what: string): Error {
  return conflict(`The ${what} of ${formatName(table.name)} changed meanwhile. Stop its writers, and try again`);
}
