import { checkNewName, encodeProperties, retryLostRaces } from '../catalog/entity-writes.js';
import type { NewTable } from '../catalog/table-creation.js';
import { withoutTrailingSlash } from '../formats/iceberg/edit.js';
import { ICEBERG, type Metadata, recordOf } from '../formats/iceberg/kinds.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { conflict, hasType } from '../model/errors.js';
import type { Name } from '../model/names.js';
import { Claims } from './claims.js';
import type { MetadataFile } from './metadata-store.js';
import { dotted } from './names.js';
import type { Loaded, Relations } from './relations.js';
import type { IcebergCore } from './services.js';

/** The ways in for Iceberg tables, or views: with a new metadata file, or with one that exists. */
export class Creation<M extends Metadata> {
  readonly #core: IcebergCore;
  readonly #relations: Relations<M>;

  constructor(core: IcebergCore, relations: Relations<M>) {
    this.#core = core;
    this.#relations = relations;
  }

  /** Runs work that claims locations for a name, and gives them back if it fails. */
  async withClaims<T>(caller: Caller, name: Name, metadata: M, work: (claims: Claims) => Promise<T>): Promise<T> {
    checkNewName(name);
    encodeProperties(metadata.properties);
    const claims = new Claims(this.#core, caller, name);
    claims.properties = metadata.properties;
    try {
      return await work(claims);
    } catch (error) {
      await claims.abandon(hasType(error, 'already-exists'));
      if (hasType(error, 'already-exists')) await this.#relations.refuseIfTaken(caller, name);
      throw error;
    }
  }

  /** Gives new metadata its location and its further paths. */
  async locate(claims: Claims, metadata: M, requested: string | undefined): Promise<M> {
    const location = withoutTrailingSlash(await claims.place(requested));
    return { ...metadata, location, properties: await claims.placeProperties(metadata.properties) };
  }

  async create(caller: Caller, name: Name, metadata: M, requested: string | undefined): Promise<Loaded<M>> {
    await this.#relations.refuseIfTaken(caller, name);
    return this.withClaims(caller, name, metadata, async (claims) =>
      this.save(caller, name, await this.locate(claims, metadata, requested), claims),
    ).catch(async (error) => {
      // A create that lost to another of the same name may first have met that one's location.
      if (hasType(error, 'invalid')) await this.#relations.refuseIfTaken(caller, name);
      throw error;
    });
  }

  /** Writes the first file and makes the record. */
  async save(caller: Caller, name: Name, metadata: M, claims: Claims): Promise<Loaded<M>> {
    const { store } = this.#relations;
    const file = store.draft(metadata);
    try {
      await store.write(file);
      return await this.#insert(caller, name, file, claims, {});
    } catch (error) {
      if (!hasType(error, 'unknown-outcome')) await store.discard(file);
      throw error;
    }
  }

  /** Points at a file as it is, and adopts its locations. `overwrite` replaces what has the name, and keeps its files. */
  async register(caller: Caller, name: Name, metadataFile: string, overwrite = false): Promise<Loaded<M>> {
    const occupant = await this.#relations.occupant(caller, name);
    const replaces = overwrite && occupant?.format === ICEBERG && occupant.name.kind === name.kind;
    if (occupant && !replaces) await this.#relations.refuseIfTaken(caller, name);
    const file = await this.#relations.store.readForeign(metadataFile);
    const { location, properties } = file.metadata;
    return this.withClaims(caller, name, file.metadata, async (claims) => {
      const inPlace = replaces && (await claims.covers(location, occupant));
      if (inPlace) claims.table = occupant;
      await claims.place(location, true);
      await claims.placeProperties(properties, true);
      if (inPlace) return this.#repoint(caller, occupant, file, claims);
      await claims.placeEarlierLocations();
      const ifExists = replaces ? 'replace' : 'fail';
      return this.#insert(caller, name, file, claims, { existingData: true, ifExists, replacedFiles: 'keep' });
    });
  }

  async #insert(
    caller: Caller,
    name: Name,
    file: MetadataFile<M>,
    claims: Claims,
    more: Partial<NewTable>,
  ): Promise<Loaded<M>> {
    const { metadata, metadataLocation, stamp } = file;
    const record = { ...recordOf(this.#relations.store.kind, metadata), data: { metadataLocation, stamp } };
    const reservations = await claims.startingAt(metadata.location);
    const creating = this.#core.catalog.tables.create(
      caller,
      { name, format: ICEBERG, ...record, ...more },
      { reservations },
    );
    return this.#settle(caller, name, file, creating);
  }

  /** A register over a table at the same place keeps the record. What lies there is no longer known to be its own. */
  #repoint(caller: Caller, { id, name }: Table, file: MetadataFile<M>, claims: Claims): Promise<Loaded<M>> {
    const { metadata, metadataLocation, stamp } = file;
    const { comment = null, ...record } = recordOf(this.#relations.store.kind, metadata);
    const changes = { ...record, comment, location: metadata.location, data: { metadataLocation, stamp } };
    const swapping = retryLostRaces(async () => {
      const table = await this.#relations.resolve(caller, name, 'write');
      if (table.id !== id) throw conflict(`${dotted(name)} was replaced at the same time. Try again`);
      const [changed = table] = await this.#core.catalog.tables.commit(
        caller,
        [{ table, changes, reservations: claims.reservations }],
        {
          action: 'register',
          async inTransaction(tx) {
            await tx.sql.updateTable('ledger').set({ owned: 0 }).where('table_id', '=', id).execute();
          },
        },
      );
      return changed;
    });
    return this.#settle(caller, name, file, swapping);
  }

  async #settle(caller: Caller, name: Name, file: MetadataFile<M>, saving: Promise<Table>): Promise<Loaded<M>> {
    const entity = await saving.catch(async (error) => {
      const proven = hasType(error, 'unknown-outcome') && (await this.#relations.proveSwap(caller, name, file));
      if (!proven) throw error;
      return proven;
    });
    this.#relations.store.remember(entity, file);
    return { ...file, entity };
  }
}
