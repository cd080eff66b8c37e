import { isDeepStrictEqual } from 'node:util';
import type { Column } from '../../model/columns.js';
import { type Entity, enclosing, type Table } from '../../model/entity.js';
import { hasType, invalid, LakewardenError, unsupported } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { isTrue, nonBlank, without } from '../../model/properties.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import type { OwnFile, TableDraft, TableFormat, TableParts } from '../table-format.js';
import { columnOf, fieldOfColumn } from './columns.js';
import { findManifest, holdsDataset, type Revision, readDataset } from './dataset.js';
import { type Manifest, parseManifest } from './manifest.js';
import { findOwnFiles } from './own-files.js';
import { type DatasetSource, findLancePackage, writeDataset } from './writer.js';

export const LANCE = 'lance';
export const DECLARED = 'lance.declared';
export const REGISTERED = 'lance.register';
export const VERSION = 'lance.version';
const REFRESH_MODE = 'lance.schema-refresh-mode';

/** A table or a draft that has its location. `data.manifest` is the file that its columns were read from. */
type Located = Pick<Table, 'location' | 'properties' | 'layout' | 'data'>;
type Placed = Located & { readonly owned: boolean };

/** Throws if the catalog names a mode that does not exist. */
export function followsEveryVersion({ properties }: Entity): boolean {
  const mode = nonBlank(properties[REFRESH_MODE])?.trim().toUpperCase().replaceAll('-', '_') ?? 'VERSION_CHECK';
  if (mode === 'VERSION_CHECK' || mode === 'DECLARED_AND_EMPTY') return mode === 'VERSION_CHECK';
  throw invalid(`${REFRESH_MODE} must be VERSION_CHECK or DECLARED_AND_EMPTY, not '${properties[REFRESH_MODE]}'`);
}

function isRegistered({ existingData, properties }: TableDraft): boolean {
  return existingData || isTrue(properties[REGISTERED]);
}

function startsWithEmptyDataset(draft: TableDraft): boolean {
  if (isRegistered(draft) || isTrue(draft.properties[DECLARED]) || draft.layout.columns.length === 0) return false;
  return findLancePackage() !== undefined;
}

/** What a dataset stores of its columns. Comments and defaults are the catalog's. */
function storedParts(columns: readonly Column[]): unknown[] {
  return columns.map(({ name, type, nullable }) => [name, type, nullable]);
}

/** Clients write a Lance dataset without telling the catalog, so the files decide what its columns are. */
export class LanceFormat implements TableFormat {
  readonly name = LANCE;
  readonly #storage: Storage;

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  check(draft: TableDraft): TableParts {
    if (startsWithEmptyDataset(draft)) draft.layout.columns.forEach(fieldOfColumn);
    return { properties: { ...without(draft.properties, VERSION), ...(isRegistered(draft) && { external: 'true' }) } };
  }

  async initialize(draft: TableDraft & Placed, signal: AbortSignal): Promise<TableParts | undefined> {
    if (isRegistered(draft)) {
      // A dataset that we cannot read may be a newer one that its clients can.
      return this.#follow(draft, signal).catch((error: unknown) => {
        if (!hasType(error, 'invalid')) throw error;
        return undefined;
      });
    }
    if (!draft.owned) await this.#refuseDataset(draft.location, signal);
    if (!draft.owned || !startsWithEmptyDataset(draft)) return undefined;
    return this.write(draft, { fields: draft.layout.columns.map(fieldOfColumn) }, signal);
  }

  /** Writes a new table's dataset, and returns what to record of it. */
  async write(draft: Placed, source: DatasetSource, signal: AbortSignal): Promise<TableParts | undefined> {
    if (!draft.owned) {
      await this.#refuseDataset(draft.location, signal);
      // If the create then failed, nothing could prove which of the files to take back.
      throw invalid(`The location ${draft.location} is not empty, so a new dataset cannot be written there`);
    }
    await writeDataset(this.#storage, draft.location, source, signal);
    return this.#follow(draft, signal);
  }

  async refresh(table: Table, signal: AbortSignal): Promise<TableParts | undefined> {
    const isKnown = table.layout.columns.length > 0 && !isTrue(table.properties[DECLARED]);
    return isKnown && !followsEveryVersion(enclosing(table, 'catalog')) ? undefined : this.#follow(table, signal);
  }

  checkAlter(before: Table, after: Table): void {
    if (before.properties[VERSION] !== after.properties[VERSION]) {
      throw invalid(`The property ${VERSION} is read from the dataset, and cannot be changed`);
    }
    const isWritten = before.data.manifest !== undefined;
    if (isWritten && !isDeepStrictEqual(storedParts(before.layout.columns), storedParts(after.layout.columns))) {
      throw unsupported(
        `The columns of ${formatName(before.name)} are those of its dataset. Change them with a Lance client`,
      );
    }
  }

  async ownFiles(
    table: Table,
    signal: AbortSignal,
    visit: (files: readonly OwnFile[]) => Promise<void>,
  ): Promise<void> {
    const files = await findOwnFiles(this.#storage, table.location, { signal });
    await visit(files.map(({ location, size }) => ({ location, size })));
  }

  /** Undefined while the table is only declared. */
  read(table: Table, options: Cancellable & Revision): Promise<Manifest | undefined> {
    return readDataset(this.#storage, table.location, options);
  }

  isWritten(table: Table, signal: AbortSignal): Promise<boolean> {
    return holdsDataset(this.#storage, table.location, { signal });
  }

  async #refuseDataset(location: string, signal: AbortSignal): Promise<void> {
    if (!(await holdsDataset(this.#storage, location, { signal }))) return;
    const message = `A Lance dataset already exists at ${location}. Register it, or choose another location`;
    throw new LakewardenError('already-exists', message, { subject: { kind: 'dataset', name: location } });
  }

  /** Undefined if there is no dataset, or if the record has its latest version. */
  async #follow({ location, properties, layout, data }: Located, signal: AbortSignal): Promise<TableParts | undefined> {
    const manifest = await findManifest(this.#storage, location, { signal });
    if (manifest === undefined || manifest === data.manifest) return undefined;
    const { version, fields } = parseManifest(await this.#storage.read(manifest, { signal }), manifest);
    const known = new Map(layout.columns.map((column) => [column.name, column]));
    return {
      properties: { ...without(properties, DECLARED), [VERSION]: String(version) },
      layout: { ...layout, columns: fields.map((field) => ({ ...known.get(field.name), ...columnOf(field) })) },
      data: { manifest },
    };
  }
}
