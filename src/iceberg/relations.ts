import type { Action } from '../access/authorize.js';
import { retryLostRaces } from '../catalog/entity-writes.js';
import { ICEBERG, type Metadata, ONLY_ICEBERG, pointerOf } from '../formats/iceberg/kinds.js';
import type { Caller } from '../model/caller.js';
import { asTable, type Table } from '../model/entity.js';
import { hasType, LakewardenError, notFound } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import type { MetadataFile, MetadataStore } from './metadata-store.js';
import { dotted, NameTaken } from './names.js';
import type { IcebergCore } from './services.js';

export interface Loaded<M> extends MetadataFile<M> {
  readonly entity: Table;
}

/** Clients that ask for a table expect to hear that the table is missing, even if its namespace is too. */
function asMissing(name: Name, error: unknown): unknown {
  return hasType(error, 'not-found') && error.subject?.kind === 'schema'
    ? notFound(name.kind, formatName(name))
    : error;
}

/** Finds, loads, renames and drops Iceberg tables, or views. */
export class Relations<M extends Metadata> {
  readonly store: MetadataStore<M>;
  readonly #core: IcebergCore;

  constructor(core: IcebergCore, store: MetadataStore<M>) {
    this.#core = core;
    this.store = store;
  }

  async resolve(caller: Caller, name: Name, action: Action): Promise<Table> {
    try {
      return await this.#core.catalog.entities.resolveTable(caller, name, action, ONLY_ICEBERG);
    } catch (error) {
      if (hasType(error, 'forbidden') && action !== 'write' && (await this.#isBelowReadableTable(caller, name))) {
        throw notFound(name.kind, formatName(name));
      }
      throw asMissing(name, error);
    }
  }

  async load(caller: Caller, name: Name, action: Action = 'read', { forCommit = false } = {}): Promise<Loaded<M>> {
    for (let entity = await this.resolve(caller, name, action); ; ) {
      try {
        const { metadataLocation, stamp, metadata, text } = await this.store.current(entity, { forCommit });
        return { metadataLocation, stamp, metadata, text, entity };
      } catch (error) {
        if (!hasType(error, 'not-found')) throw error;
        // Later commits, or a purge, may have deleted the file since the pointer was read.
        const again = await this.resolve(caller, name, action);
        if (pointerOf(again).stamp === pointerOf(entity).stamp) throw error;
        entity = again;
      }
    }
  }

  /** Throws if a table or view, of any format, has this name. */
  async refuseIfTaken(caller: Caller, name: Name): Promise<void> {
    const { occupant: found } = await this.#core.catalog.entities.resolveNew(caller, name);
    if (found) throw new NameTaken(name, found.name, found.format === ICEBERG ? undefined : found.format);
  }

  async rename(caller: Caller, from: Name, to: Name): Promise<void> {
    try {
      await retryLostRaces(async () => {
        const table = await this.resolve(caller, from, 'write');
        await this.refuseIfTaken(caller, to);
        await this.#core.catalog.tables.commit(caller, [{ table, changes: { name: to } }]);
      });
    } catch (error) {
      if (!(error instanceof NameTaken)) throw error;
      const message = `Cannot rename ${dotted(from)} to ${dotted(to)}. ${error.occupant} already exists`;
      throw new LakewardenError('already-exists', message);
    }
  }

  /** Returns the record as it was. Without `purge`, a table keeps its files and a view loses those that it owns. */
  async drop(caller: Caller, name: Name, purge: boolean): Promise<Table> {
    const { catalog, log } = this.#core;
    const options = { ...ONLY_ICEBERG, files: purge ? 'purge' : 'auto' } as const;
    const { entity, outside } = await catalog.drops.drop(caller, name, options).catch((error) => {
      throw asMissing(name, error);
    });
    if (outside.count > 0) {
      const fields = { table: formatName(name), count: outside.count, examples: outside.examples.slice(0, 5) };
      log.warn(fields, 'A purged table used files outside its locations. They stay');
    }
    return asTable(entity);
  }

  /** After the database's reply was lost: the record, if it provably came to point at this file. Never throws. */
  async proveSwap(caller: Caller, name: Name, file: MetadataFile<M>): Promise<Table | undefined> {
    try {
      const entity = await this.resolve(caller, name, 'write');
      if (pointerOf(entity).stamp === file.stamp) return entity;
      // A later commit may have moved the file to the metadata log. That proves this swap only if the file was written
      // for it, as the stamp in its name shows: a registered file may have been in the log already.
      if (!file.metadataLocation.includes(file.stamp)) return undefined;
      const { metadata } = await this.store.current(entity);
      return this.store.kind.history(metadata).includes(file.metadataLocation) ? entity : undefined;
    } catch {
      return undefined;
    }
  }

  /** Java reaches `db.t.snapshots` by asking for a table in the namespace `db.t`, and turns to `db.t` only on a 404. */
  async #isBelowReadableTable(caller: Caller, { path }: Name): Promise<boolean> {
    const table = { kind: 'table', path: path.slice(0, -1) } as const;
    return (
      (await this.#core.catalog.entities.find(caller, table, 'read', ONLY_ICEBERG).catch(() => undefined)) !== undefined
    );
  }
}
