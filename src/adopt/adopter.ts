import { waitForCascadesAt } from '../catalog/cascades.js';
import type { Catalog } from '../catalog/catalog.js';
import { checkNewName } from '../catalog/entity-writes.js';
import type { Database } from '../db/database.js';
import { isManaged } from '../formats/hive/scheme.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { metadataFolder } from '../formats/iceberg/properties.js';
import type { Iceberg } from '../iceberg/iceberg.js';
import { type Boundaries, checkClaim } from '../ledger/claims.js';
import type { Caller } from '../model/caller.js';
import { parseColumns, parseKeys } from '../model/column-text.js';
import type { Table } from '../model/entity.js';
import { alreadyExists, hasType, invalid, LakewardenError } from '../model/errors.js';
import { checkLocation, contains, normalizeLocation, parentLocation } from '../model/location.js';
import { containerName, formatName, type Name } from '../model/names.js';
import { isTrue, type Properties } from '../model/properties.js';
import type { Partitions } from '../partitions/types.js';
import type { Storage } from '../storage/storage.js';
import { addCommand, command, listed, shortName } from './commands.js';
import { isIcebergMetadata, isKeyed } from './folder.js';
import { checkNothingToInfer, inspectFolder, type Subject } from './inspect.js';
import { partitionsApart } from './partitions-apart.js';
import type { Finding } from './plain-files.js';
import { describeIceberg } from './table-folders.js';
import { duckdbQueryOf } from './table-query.js';

interface AdoptRequest {
  readonly name: Name;
  /** A folder, a prefix in an object store, or an Iceberg metadata file. */
  readonly location: string;
  readonly format?: string;
  /** As `parseColumns` reads them. */
  readonly columns?: string;
  /** As `parseKeys` reads them. */
  readonly partitionBy?: string;
  readonly comment?: string;
  readonly properties?: Properties;
  readonly dryRun?: boolean;
}

interface Adoption extends Finding {
  readonly location: string;
  /** Exact, where `skipped` may be cut. */
  readonly skippedCount: number;
}

export interface AdopterServices {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly catalog: Catalog;
  readonly partitions: Pick<Partitions, 'repair' | 'scan' | 'get'>;
  readonly iceberg: Iceberg;
}

const MAX_SKIPPED = 1000;

function subjectOf({ name, location, format, columns, partitionBy, properties = {} }: AdoptRequest): Subject {
  if (properties.external !== undefined && !isTrue(properties.external))
    throw invalid('An added table is always external');
  const reserved = ['location', 'format'].find((key) => Object.hasOwn(properties, key));
  if (reserved) throw invalid(`The ${reserved} is an argument of its own, and not a property`);
  checkLocation(location);
  return {
    name,
    root: normalizeLocation(location),
    format,
    columns: columns === undefined ? undefined : parseColumns(columns),
    keys: partitionBy === undefined ? undefined : parseKeys(partitionBy),
    properties,
  };
}

function notAFolder({ name, root }: Subject): LakewardenError {
  let folder = parentLocation(root) ?? root;
  while (isKeyed(folder.slice(folder.lastIndexOf('/') + 1))) folder = parentLocation(folder) ?? '';
  return invalid(
    `${root} is a file, and a table is a folder. To add the one that it lies in:${listed([addCommand(name, folder)])}`,
  );
}

/** Makes external tables of what already lies on storage. It never writes there. */
export class Adopter {
  readonly #services: AdopterServices;

  constructor(services: AdopterServices) {
    this.#services = services;
  }

  /** With `nameChecked`, the caller vouches for its right to the name, whose schema a dry run then need not have. */
  async adopt(caller: Caller, request: AdoptRequest, { nameChecked = false } = {}): Promise<Adoption> {
    const { db, storage, boundaries, catalog } = this.#services;
    const subject = subjectOf(request);
    const { name, root } = subject;
    if (!nameChecked) await this.#checkName(caller, name);
    const resolved = await storage.resolve(root);
    await waitForCascadesAt(db, caller.signal, resolved);
    // The create checks this again. Checking first keeps what other tables hold out of the reply.
    await db.transaction((tx) => checkClaim(tx, boundaries, '', resolved));

    const source = { storage, signal: caller.signal };
    if (!(await storage.directoryExists(root, source))) {
      if (!(await storage.stat(root, source))) throw invalid(`${root} does not exist, as far as the server can see`);
      if (!isIcebergMetadata(root)) throw notAFolder(subject);
      return this.#adoptIceberg(caller, subject, request);
    }
    const mayRead = async (location: string): Promise<boolean> => {
      const place = await storage.resolve(location);
      return boundaries.roots?.some((allowed) => contains(allowed, place)) ?? true;
    };
    const found = await inspectFolder(source, subject, mayRead).catch((error: unknown) => {
      // As `not-found`, a file that vanished would pass for a missing schema.
      throw hasType(error, 'not-found') ? invalid(`${root} changed while it was read: ${error.message}`) : error;
    });
    const draft = {
      layout: found.layout,
      properties: { ...found.properties, ...subject.properties, external: 'true' },
      location: request.location,
      existingData: true,
      data: {},
    };
    const skipped = { skipped: found.skipped.slice(0, MAX_SKIPPED), skippedCount: found.skipped.length };
    if (request.dryRun) {
      const warnings = [...(await catalog.dropped.warnOfClaim(caller, resolved)), ...found.warnings];
      return { ...found, ...skipped, ...draft, ...catalog.formats.get(found.format).check?.(draft), warnings };
    }
    const comment = request.comment ?? found.comment;
    const table = await catalog.tables.create(caller, { ...draft, name, format: found.format, comment });
    const adoption = { ...found, ...skipped, location: table.location, properties: table.properties };
    if (found.partitions === undefined || !isManaged(table.properties)) return adoption;
    return this.#registerPartitions(caller, table, adoption);
  }

  /** A table of the catalog in the shape of an adoption. Its files are not read. */
  async describe(caller: Caller, name: Name): Promise<Adoption> {
    const { format, location, layout, properties } = await this.#services.catalog.entities.resolveTable(
      caller,
      name,
      'read',
    );
    return { format, location, layout, properties, skipped: [], skippedCount: 0, warnings: [] };
  }

  async duckdbQuery(caller: Caller, name: Name): Promise<string | undefined> {
    const { storage, catalog } = this.#services;
    const table = await catalog.entities.resolveTable(caller, name, 'read');
    return duckdbQueryOf(
      { storage, signal: caller.signal },
      table,
      await partitionsApart(this.#services, caller, table),
    );
  }

  /** Refuses a name before the slow part, and before a caller without the right learns anything about storage. */
  async #checkName(caller: Caller, name: Name): Promise<void> {
    const { entities } = this.#services.catalog;
    const schema = containerName(name.path.slice(0, -1));
    await entities.resolve(caller, schema, 'write').catch((error: unknown) => {
      if (!hasType(error, 'not-found') || error.subject?.kind !== 'schema') throw error;
      const advice = `. Create it with: ${command('schema', 'create', error.subject.name)}`;
      throw new LakewardenError('not-found', error.message + advice, { subject: error.subject });
    });
    checkNewName(name);
    if (await entities.find(caller, name, 'see')) throw alreadyExists('table', formatName(name));
  }

  async #adoptIceberg(caller: Caller, subject: Subject, request: AdoptRequest): Promise<Adoption> {
    checkNothingToInfer(subject, 'iceberg');
    if (request.comment !== undefined || Object.keys(subject.properties).length > 0) {
      throw invalid('The comment and properties of an Iceberg table are in its metadata. Set them once it is added');
    }
    const { iceberg, catalog, storage } = this.#services;
    const { metadata } = request.dryRun
      ? await iceberg.tables.store.readForeign(request.location)
      : await iceberg.register(caller, subject.name, request.location);
    const warnings = await this.#warnIfMoved(subject.root, metadata);
    if (request.dryRun) {
      warnings.unshift(...(await catalog.dropped.warnOfClaim(caller, await storage.resolve(metadata.location))));
    }
    return { ...describeIceberg(subject.root, metadata), warnings, location: metadata.location, skippedCount: 0 };
  }

  /** Iceberg's paths are absolute, so the metadata in a copy still leads to the original. */
  async #warnIfMoved(file: string, metadata: TableMetadata): Promise<string[]> {
    const { storage } = this.#services;
    const folder = parentLocation(file) ?? file;
    const places = [folder, metadataFolder(metadata)].map((place) => storage.resolve(place).catch(() => place));
    const [found, expected] = await Promise.all(places);
    if (found === expected) return [];
    return [
      `The file lies in ${folder}, but names the location ${metadata.location}, so the table may have been moved or ` +
        'copied. Reads, writes and a purge go to the location that it names. To use a copy, rewrite its paths first',
    ];
  }

  async #registerPartitions(caller: Caller, { name }: Table, adoption: Adoption): Promise<Adoption> {
    try {
      const { totals } = await this.#services.partitions.repair(caller, name, { dryRun: false, onRows: () => {} });
      return { ...adoption, partitions: totals.added };
    } catch (error) {
      if (!(error instanceof LakewardenError)) throw error;
      const finish = command('partition', 'repair', shortName(name), '--apply');
      const message = `${formatName(name)} was added, but not all of its partitions: ${error.message}. Finish with: ${finish}`;
      throw new LakewardenError(error.type, message, { cause: error });
    }
  }
}
