import { type LedgerRow, rowsOfTable } from '../ledger/rows.js';
import { blocksDeletion, type Table } from '../model/entity.js';
import { hasType, LakewardenError, messageOf, unsupported } from '../model/errors.js';
import { contains, normalizeLocation, parseLocation, withSlash } from '../model/location.js';
import { formatName } from '../model/names.js';
import { isTrue, nonBlank, type Properties } from '../model/properties.js';
import { parseDuration } from '../support/duration.js';
import type { CatalogServices } from './services.js';

/**
 * - `auto`: delete the files of owned locations, unless the table is external or its format keeps them.
 * - `keep`: delete nothing.
 * - `purge`: delete all that is provably the table's, or refuse.
 */
export type FileMode = 'auto' | 'keep' | 'purge';

export type KeepReason = 'requested' | 'gc-disabled' | 'external' | 'adopted' | 'not-purged';

export function retentionOf(catalogProperties: Properties): number {
  return parseDuration(nonBlank(catalogProperties['drop-retention']) ?? '0', 'The property drop-retention');
}

/** Deletion rule 1. Undefined when the files at this location go. `proven` says that they have been listed. */
export function reasonToKeep(
  table: Table,
  row: Pick<LedgerRow, 'owned'>,
  options: { readonly mode: FileMode; readonly keepsFilesOnDrop: boolean; readonly proven: boolean },
): KeepReason | undefined {
  if (options.mode === 'keep') return 'requested';
  if (blocksDeletion(table)) return 'gc-disabled';
  if (options.proven) return undefined;
  if (options.mode !== 'purge' && isTrue(table.properties.external)) return 'external';
  if (!row.owned) return 'adopted';
  return options.mode !== 'purge' && options.keepsFilesOnDrop ? 'not-purged' : undefined;
}

/** The files that a purge may delete in adopted locations. */
export interface Proof {
  /** By ledger row, with resolved paths. */
  readonly files: ReadonlyMap<string, readonly string[]>;
  /** Files that the table uses outside its locations. They stay. */
  readonly outside: readonly string[];
}

export const NO_PROOF: Proof = { files: new Map(), outside: [] };

/** Where a file lies in a location, whichever of its spellings the file uses. */
export function placeIn(row: Pick<LedgerRow, 'location' | 'resolved'>, file: string): string | undefined {
  if (row.location === null || row.resolved === null) return undefined;
  const path = normalizeLocation(file);
  const base = [row.resolved, normalizeLocation(row.location)].find(
    (spelling) => path !== spelling && contains(spelling, path),
  );
  return base === undefined ? undefined : withSlash(row.resolved) + path.slice(withSlash(base).length);
}

/** Deletion rule 2: the purge of an adopted location is proven, or refused, before anything changes. */
export async function provePurge(services: CatalogServices, table: Table, signal: AbortSignal): Promise<Proof> {
  const rows = (await rowsOfTable(services.db, table.id)).filter((row) => row.state === 'live');
  const adopted = rows.filter((row) => !row.owned);
  if (adopted.length === 0 || blocksDeletion(table)) return NO_PROOF;

  const refusal = (cause: string): string =>
    `${formatName(table.name)} cannot be purged: its location ${adopted[0]?.location} was adopted, and ${cause}. ` +
    'Drop it without purge, which keeps the files';
  const format = services.formats.get(table.format);
  if (adopted.some((row) => row.deletes_data))
    throw unsupported(refusal('its provider would delete all that lies there'));
  if (!format.ownFiles) throw unsupported(refusal(`nothing in a ${table.format} table proves which files are its own`));
  const own = await format.ownFiles(table, signal).catch((error) => {
    const type = hasType(error, 'unavailable', 'unsupported') ? error.type : 'invalid';
    throw new LakewardenError(type, refusal(`its files cannot be listed: ${messageOf(error)}`), { cause: error });
  });

  const files = new Map(adopted.map((row): [string, string[]] => [row.id, []]));
  const outside: string[] = [];
  for (const file of own) {
    const row = isLocation(file) ? rows.find((candidate) => placeIn(candidate, file)) : undefined;
    const path = row && placeIn(row, file);
    if (row && path) files.get(row.id)?.push(path);
    else outside.push(file);
  }
  return { files, outside };
}

/** Metadata may name files on storage that we do not know. */
function isLocation(file: string): boolean {
  try {
    parseLocation(file);
    return true;
  } catch {
    return false;
  }
}
