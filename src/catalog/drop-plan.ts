import type { OwnFile, TableFormat } from '../formats/table-format.js';
import type { Draft } from '../ledger/gate/deletions.js';
import { retentionOf } from '../ledger/retention.js';
import { type LedgerRow, liveRowsOfTable } from '../ledger/rows.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion, enclosing, type Table } from '../model/entity.js';
import { hasType, LakewardenError, messageOf, unsupported } from '../model/errors.js';
import { formatName } from '../model/names.js';
import type { Offer } from '../model/offer.js';
import { isTrue } from '../model/properties.js';
import { FileLocator, liesBelow } from '../storage/file-set.js';
import type { CatalogServices } from './services.js';

/**
 * - `auto`: delete the files of owned locations, unless the table is external or its format keeps them.
 * - `keep`: delete nothing.
 * - `purge`: delete all that is provably the table's, or refuse.
 */
export type FileMode = 'auto' | 'keep' | 'purge';

export type KeepReason = 'requested' | 'gc-disabled' | 'external' | 'adopted' | 'not-purged';

/** Why the files in a live table's locations may not all be its own, if there is such a doubt. */
export function whyNotOwn(
  { properties }: Table,
  locations: readonly { readonly location: string | null; readonly owned: boolean }[],
): string | undefined {
  const adopted = locations.find(({ owned }) => !owned);
  if (adopted) return `its location ${adopted.location} was adopted`;
  return isTrue(properties.external) ? 'the table is external' : undefined;
}

/**
 * Deletion rule 1 of docs/locations.md. Undefined when the files at this location go. `proven` says that a purge has
 * listed which of them are the table's.
 */
export function reasonToKeep(
  table: Table,
  row: Pick<LedgerRow, 'owned'>,
  options: { readonly mode: FileMode; readonly format: TableFormat; readonly proven: boolean },
): KeepReason | undefined {
  if (options.mode === 'keep') return 'requested';
  if (blocksDeletion(table)) return 'gc-disabled';
  if (options.proven) return undefined;
  if (options.mode !== 'purge' && isTrue(table.properties.external)) return 'external';
  if (!row.owned) return 'adopted';
  const keepsFiles = table.name.kind === 'table' && options.format.keepsFilesOnDrop;
  return options.mode !== 'purge' && keepsFiles ? 'not-purged' : undefined;
}

/** The files that a purge may delete in adopted locations. */
export interface Proof {
  /** By ledger row. */
  readonly drafts: ReadonlyMap<string, Draft>;
  readonly outside: OutsideFiles;
}

/** Files that a purged table used outside its locations. They stay. */
export interface OutsideFiles {
  readonly count: number;
  readonly examples: readonly string[];
}

export const NO_PROOF: Proof = { drafts: new Map(), outside: { count: 0, examples: [] } };
const MAX_EXAMPLES = 100;

/** Why no listing could prove which files in adopted locations are the table's. */
function whyUnprovable(format: TableFormat, table: Table, adopted: readonly LedgerRow[]): string | undefined {
  if (adopted.some((row) => row.deletes_data)) return 'its provider would delete all that lies there';
  return format.ownFiles ? undefined : `nothing in a ${table.format} table proves which files are its own`;
}

export interface DropOutlook {
  readonly deletesByDefault: boolean;
  readonly purge: Offer;
  readonly retentionMs: number;
}

/** What a drop of a table would do, as far as the catalog can tell without reading files. */
export async function foreseeDrop({ db, formats }: CatalogServices, table: Table): Promise<DropOutlook> {
  const rows = await liveRowsOfTable(db, table.id);
  const adopted = rows.filter((row) => !row.owned);
  const format = formats.get(table.format);
  const cause = adopted.length > 0 ? whyUnprovable(format, table, adopted) : undefined;
  const deletesByDefault = rows.some((row) => !reasonToKeep(table, row, { mode: 'auto', format, proven: false }));
  return {
    deletesByDefault,
    purge: { obstacle: cause && !deletesByDefault ? `the folder was adopted, and ${cause}` : undefined },
    retentionMs: retentionOf(enclosing(table, 'catalog').properties),
  };
}

/** Deletion rule 2: the purge of an adopted location is proven, or refused, before anything changes. */
export async function provePurge(services: CatalogServices, caller: Caller, table: Table): Promise<Proof> {
  const drafts = new Map<string, Draft>();
  const draftOf = (id: string): Draft => {
    const draft = drafts.get(id) ?? services.deletions.draft(caller, table, 'drop');
    drafts.set(id, draft);
    return draft;
  };
  const proven = await visitProvenFiles(services, caller, table, (id, files) => draftOf(id).add(files));
  if (!proven) return NO_PROOF;
  return { drafts: new Map(proven.adopted.map((id) => [id, draftOf(id)])), outside: proven.outside };
}

/**
 * Shows `visit` the files that a purge may delete in each adopted location, by ledger row, or throws the purge's
 * refusal. Undefined if there is nothing to prove.
 */
export async function visitProvenFiles(
  services: Pick<CatalogServices, 'db' | 'storage' | 'formats'>,
  caller: Caller,
  table: Table,
  visit: (id: string, files: readonly OwnFile[]) => Promise<void>,
): Promise<{ adopted: string[]; outside: OutsideFiles } | undefined> {
  const rows = await liveRowsOfTable(services.db, table.id);
  const adopted = rows.filter((row) => !row.owned);
  if (adopted.length === 0 || blocksDeletion(table)) return undefined;

  const refusal = (cause: string): string =>
    `${formatName(table.name)} cannot be purged: its location ${adopted[0]?.location} was adopted, and ${cause}. ` +
    'Drop it without purge, which keeps the files';
  const format = services.formats.get(table.format);
  const unprovable = whyUnprovable(format, table, adopted);
  if (unprovable) throw unsupported(refusal(unprovable));

  const outside = { count: 0, examples: [] as string[] };
  const locator = new FileLocator(services.storage);
  const sort = async (files: readonly OwnFile[]): Promise<void> => {
    const located = await locator.locate(files.map(({ location }) => location));
    const homes = located.map((file) => rows.find(({ resolved }) => file && resolved && liesBelow(resolved, file)));
    for (const { id } of adopted)
      await visit(
        id,
        files.filter((_, i) => homes[i]?.id === id),
      );
    for (const { location } of files.filter((_, i) => !homes[i])) {
      if (outside.count++ < MAX_EXAMPLES) outside.examples.push(location);
    }
  };
  await format.ownFiles?.(table, caller.signal, sort).catch((error) => {
    const type = hasType(error, 'unavailable', 'unsupported') ? error.type : 'invalid';
    throw new LakewardenError(type, refusal(`its files cannot be listed: ${messageOf(error)}`), { cause: error });
  });
  return { adopted: adopted.map(({ id }) => id), outside };
}
