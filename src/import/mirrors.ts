import { isDeepStrictEqual } from 'node:util';
import { checkNewName, retryLostRaces } from '../catalog/entity-writes.js';
import type { ImportItem, TableDefinition } from '../client/endpoints/import.js';
import { record } from '../events/record.js';
import { ICEBERG } from '../formats/iceberg/kinds.js';
import { checkClaim, LocationTaken } from '../ledger/claims.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { conflict, hasType, notFound } from '../model/errors.js';
import { normalizeLocation } from '../model/location.js';
import { formatName, type Name } from '../model/names.js';
import { whyUnmanaged } from '../partitions/managed.js';
import { digestOf } from './digest.js';
import { type Draft, describe } from './drafts.js';
import { refuseCaseClash } from './letter-case.js';
import { admitImport, asImporter, type ImportServices, setOrigin } from './services.js';

declare module '../events/record.js' {
  interface EventDetails {
    'table.take-over': { source: string };
    'view.take-over': { source: string };
  }
}

interface TableImport {
  readonly source: string;
  readonly name: Name;
  readonly definition: TableDefinition;
  readonly vacated: readonly string[];
  readonly apply: boolean;
}

interface TableOutcome extends ImportItem {
  readonly isNew: boolean;
  readonly partitioned: boolean;
  readonly takenOver?: { readonly partitionsDigest?: string };
}

const PAGE_SIZE = 500;

/** The table or view of this name, if there is one and its schema exists. */
export async function findOccupant(
  { catalog }: ImportServices,
  caller: Caller,
  name: Name,
): Promise<Table | undefined> {
  try {
    return (await catalog.entities.resolveNew(caller, name)).occupant;
  } catch (error) {
    if (hasType(error, 'not-found')) return undefined;
    throw error;
  }
}

export function nameTaken({ name, origin, format, location }: Table): Error {
  const from = origin ? `, imported from ${origin.source}` : '';
  return conflict(`The name is taken by a ${format} ${name.kind} at ${location}${from}, which is left as it is`);
}

function differences(present: Table, draft: Draft): string {
  const moved =
    draft.location !== undefined && normalizeLocation(draft.location) !== normalizeLocation(present.location);
  const changed = {
    // Stored layouts have been through JSON, which drops what is undefined.
    columns: JSON.stringify(present.layout) !== JSON.stringify(draft.layout),
    properties: !isDeepStrictEqual(present.properties, draft.properties),
    comment: present.comment !== draft.comment,
    location: moved,
  };
  const parts = Object.entries(changed).flatMap(([part, differs]) => (differs ? part : []));
  return (draft.format === ICEBERG ? ['new commits', ...parts] : parts).join(', ') || 'definition';
}

/** Registered partitions are stored by their keys, so a table with other keys is another table. */
function canBecome(present: Table, name: Name, { format, layout }: Draft): boolean {
  const keysOf = ({ columns, partitioning }: Table['layout']): string =>
    JSON.stringify(
      partitioning.map((key) => [
        key,
        columns.find((each) => 'fieldName' in key && each.name === key.fieldName[0])?.type,
      ]),
    );
  const sameKeys = format === ICEBERG || format === 'delta' || keysOf(present.layout) === keysOf(layout);
  return present.name.kind === name.kind && present.format === format && sameKeys;
}

/** Keeps the tables and views of other catalogs here, read-only, until they are taken over. */
export class Mirrors {
  readonly #services: ImportServices;

  constructor(services: ImportServices) {
    this.#services = services;
  }

  async import(caller: Caller, request: TableImport): Promise<TableOutcome> {
    const { source, apply } = request;
    await admitImport(this.#services, caller, request.name);
    const { name, digest, metadataFile, draft: readDraft } = describe(this.#services, request.name, request.definition);
    checkNewName(name);
    const about = { kind: name.kind === 'view' ? 'view' : 'table', name: formatName(name) } as const;
    const present = await findOccupant(this.#services, caller, name);
    if (present) {
      const { origin, format, location } = present;
      if (origin?.source !== source) throw nameTaken(present);
      const same = { ...about, format, location, isNew: false, partitioned: !whyUnmanaged(present) };
      if (!origin.mirror) {
        // Registering the source's newer file is how a late write there is mended.
        const caughtUp = origin.metadataFile !== undefined && digestOf(origin.metadataFile) === digest;
        if (origin.digest !== digest && !caughtUp) {
          const now = metadataFile ? `. Its metadata file there is now ${metadataFile}` : '';
          throw conflict(`The source has changed it since it was taken over${now}`);
        }
        const takenOver = { partitionsDigest: origin.partitionsDigest };
        return { ...same, action: 'unchanged', detail: 'taken over', takenOver };
      }
      if (origin.digest === digest) return { ...same, action: 'unchanged' };
    } else await refuseCaseClash(this.#services, caller, name, source);

    const draft = await readDraft();
    const kept = present && canBecome(present, name, draft) ? present : undefined;
    // A create checks the location itself, but a mirror must not be dropped for a table that would be refused.
    if (!apply || present !== kept) await this.#checkLocation(draft, present, request.vacated);
    if (apply) {
      const importer = asImporter(caller, { source, mirror: true, digest });
      if (present && !kept) {
        await this.#services.catalog.drops.drop(importer, present.name, { id: present.id, files: 'keep', now: true });
      }
      await draft.save(importer, kept);
    }
    return {
      ...about,
      action: present ? 'update' : 'add',
      format: draft.format,
      location: draft.location,
      detail: present && (kept ? differences(kept, draft) : 'replaced, since its format or partition keys changed'),
      isNew: !kept,
      partitioned: !whyUnmanaged({ ...draft, name }),
    };
  }

  takeOver(caller: Caller, name: Name, source: string, partitionsDigest: string | undefined): Promise<void> {
    return retryLostRaces(async () => {
      await admitImport(this.#services, caller, name);
      const table = await findOccupant(this.#services, caller, name);
      if (!table) throw notFound('table', formatName(name));
      const { origin } = table;
      if (origin?.source !== source) throw conflict(`${formatName(name)} was not imported from ${source}`);
      if (!origin.mirror) return;
      await this.#services.db.transaction(async (tx) => {
        const subject = await setOrigin(tx, caller, table, { ...origin, mirror: false, partitionsDigest });
        const action = table.name.kind === 'view' ? 'view.take-over' : 'table.take-over';
        await record(tx, { caller, action, subject, detail: { source } });
      });
    });
  }

  async *list(caller: Caller, catalog: Name, source: string | undefined): AsyncGenerator<Table> {
    const { entities } = this.#services.catalog;
    for (const schema of await entities.containersBelow(caller, await admitImport(this.#services, caller, catalog))) {
      for (let after: string | undefined = ''; after !== undefined; ) {
        const page: Table[] = await entities.relationsIn(caller, schema, { after, limit: PAGE_SIZE });
        yield* page.filter(({ origin }) => origin?.mirror && origin.source === (source ?? origin.source));
        after = page[PAGE_SIZE - 1]?.name.path.at(-1);
      }
    }
  }

  async #checkLocation({ location }: Draft, present: Table | undefined, vacated: readonly string[]): Promise<void> {
    const { db, storage, boundaries, catalog } = this.#services;
    if (location === undefined) return;
    const resolved = await storage.resolve(location);
    try {
      await db.transaction((tx) => checkClaim(tx, boundaries, '', resolved));
    } catch (error) {
      if (!(error instanceof LocationTaken)) throw error;
      const own = present ? await catalog.tables.locations(present) : [];
      if (own.some((each) => each.resolved === error.at)) return;
      for (const each of vacated) if ((await storage.resolve(each)) === error.at) return;
      throw error;
    }
  }
}
