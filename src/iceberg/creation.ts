import type { CreateSteps, NewTable, Place } from '../catalog/table-creation.js';
import { withoutTrailingSlash } from '../formats/iceberg/edit.js';
import { ICEBERG, type Metadata, pointerOf, recordOf } from '../formats/iceberg/kinds.js';
import { pathsOfProperties, placeProperties } from '../formats/iceberg/paths.js';
import { metadataFolder } from '../formats/iceberg/properties.js';
import { LocationTaken } from '../ledger/claims.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { hasType } from '../model/errors.js';
import { isLocation } from '../model/location.js';
import type { Name } from '../model/names.js';
import type { MetadataFile } from './metadata-store.js';
import { asBadRequest } from './names.js';
import type { Loaded, Relations } from './relations.js';
import type { IcebergCore } from './services.js';

export type MayOwn = (location: string) => Promise<boolean>;

const MAX_EARLIER_FOLDERS = 16;

function locate<M extends Metadata>(draft: M, requested: string | undefined, { location, placed }: Place): M {
  return {
    ...draft,
    location: withoutTrailingSlash(requested === undefined ? location : placed(requested)),
    properties: placeProperties(draft.properties, placed),
  };
}

/** Creates, stages and registers Iceberg tables, or views, through the catalog's create. */
export class Creation<M extends Metadata> {
  readonly #core: IcebergCore;
  readonly #relations: Relations<M>;

  constructor(core: IcebergCore, relations: Relations<M>) {
    this.#core = core;
    this.#relations = relations;
  }

  create(
    caller: Caller,
    name: Name,
    draft: M,
    location: string | undefined,
    found?: CreateSteps['found'],
  ): Promise<Loaded<M>> {
    return this.save(caller, this.describe(name, draft, location), { found }, (place) =>
      locate(draft, location, place),
    );
  }

  async stage(caller: Caller, name: Name, draft: M, location: string | undefined, lifetime: number): Promise<M> {
    let metadata = draft;
    const write = async (place: Place): Promise<undefined> => {
      metadata = locate(draft, location, place);
      // DuckDB writes its first manifests without making their folder.
      await this.#core.storage.makeDirectory(metadataFolder(metadata));
    };
    const uuid = await this.#core.catalog.tables
      .stage(caller, this.describe(name, draft, location), lifetime, { write, takeOver: true })
      .catch((error) => this.#refuse(caller, name, error));
    return { ...metadata, 'table-uuid': uuid };
  }

  /**
   * Points at a file as it is, and adopts its locations. `overwrite` replaces what has the name, and keeps its files.
   * A table that its client has only just made owns its location, if `mayOwn` agrees.
   */
  async register(
    caller: Caller,
    name: Name,
    metadataFile: string,
    overwrite = false,
    mayOwn?: MayOwn,
  ): Promise<Loaded<M>> {
    // The caller's rights are checked before the server reads a file for them.
    const found = await this.#core.catalog.entities.resolveNew(caller, name);
    if (found.occupant && !overwrite) await this.#relations.refuseIfTaken(caller, name);
    const { store } = this.#relations;
    const file = await store.readForeign(metadataFile);
    const { location } = file.metadata;
    const replacing = { ifExists: overwrite ? 'replace' : 'fail', replacedFiles: 'keep' } as const;
    const ownsFiles = store.kind.history(file.metadata).length === 0 && (await mayOwn?.(location));
    const request = { ...this.describe(name, file.metadata, location), ...replacing, existingData: true, ownsFiles };
    const earlierPaths = [location, ...(await this.#earlierPaths(file.metadata))];
    const isSameTable = async (occupant: Table): Promise<boolean> => {
      const current = await this.#readIfThere(pointerOf(occupant).metadataLocation);
      // With delete-after-commit, the file that a backup points at may be gone. Keeping its locations loses nothing.
      return !current || store.kind.uuid(current) === store.kind.uuid(file.metadata);
    };
    return this.save(caller, request, { found, earlierPaths, isSameTable }, file);
  }

  describe(name: Name, metadata: M, location: string | undefined): NewTable {
    const paths = pathsOfProperties(metadata.properties);
    return { name, format: ICEBERG, ...recordOf(this.#relations.store.kind, metadata), location, paths };
  }

  /** `source` is a file that exists, or gives the metadata for a new one once the table's paths are known. */
  async save(
    caller: Caller,
    request: NewTable,
    steps: CreateSteps,
    source: MetadataFile<M> | ((place: Place) => M),
  ): Promise<Loaded<M>> {
    const { store } = this.#relations;
    let file: MetadataFile<M> | undefined;
    const write: CreateSteps['write'] = async (place) => {
      file = typeof source === 'function' ? store.draft(source(place)) : source;
      if (file !== source) await store.write(file);
      const { metadata, metadataLocation, stamp } = file;
      return { ...recordOf(store.kind, metadata), data: { metadataLocation, stamp } };
    };
    const detail: CreateSteps['detail'] = () => file && store.kind.snapshotChanges?.(undefined, file.metadata);
    const creating = this.#core.catalog.tables.create(caller, request, { ...steps, write, detail, takeOver: true });
    const entity = await creating.catch(async (error) => {
      const unknown = hasType(error, 'unknown-outcome');
      if (file && file !== source && !unknown) await store.discard(file);
      const proven = unknown && file && (await this.#relations.proveSwap(caller, request.name, file));
      return proven || this.#refuse(caller, request.name, error, request.ifExists === 'replace');
    });
    if (!file) throw new Error('A table was created without its metadata file');
    store.remember(entity, file);
    return { ...file, entity };
  }

  /** The paths that a table had when it wrote its metadata to other folders, going by its last file in each. */
  async #earlierPaths(metadata: M): Promise<string[]> {
    const { kind } = this.#relations.store;
    const lastFiles = new Map(kind.history(metadata).map((file) => [file.slice(0, file.lastIndexOf('/')), file]));
    lastFiles.delete(metadataFolder(metadata));
    const paths: string[] = [];
    for (const file of [...lastFiles.values()].slice(-MAX_EARLIER_FOLDERS)) {
      const earlier = await this.#readIfThere(file);
      // The log of a copy names the files of its original, whose locations are not the copy's.
      if (!earlier || kind.uuid(earlier) !== kind.uuid(metadata)) continue;
      paths.push(...[earlier.location, ...pathsOfProperties(earlier.properties)].filter(isLocation));
    }
    return paths;
  }

  /** Undefined for a file that is missing, damaged, or not the server's to read. An outage is an error. */
  async #readIfThere(file: string): Promise<M | undefined> {
    try {
      return (await this.#relations.store.readForeign(file)).metadata;
    } catch (error) {
      if (hasType(error, 'invalid', 'not-found', 'forbidden', 'unsupported')) return undefined;
      throw error;
    }
  }

  /** Throws in Iceberg's words. A create that lost its name to another may first have run into that one's location. */
  async #refuse(caller: Caller, name: Name, error: unknown, replaces = false): Promise<never> {
    const lostName = hasType(error, 'already-exists') || (error instanceof LocationTaken && !replaces);
    if (lostName) await this.#relations.refuseIfTaken(caller, name);
    return asBadRequest(error);
  }
}
