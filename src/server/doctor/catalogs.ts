import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import type { Queryable } from '../../db/database.js';
import { DEFAULT_PROVIDER } from '../../ledger/providers/default-chain.js';
import { providerNameOf } from '../../ledger/providers/providers.js';
import { retentionOf } from '../../ledger/retention.js';
import { escapeSegment, isOnDisk } from '../../model/location.js';
import { DEFAULT_METALAKE, formatName } from '../../model/names.js';
import { nonBlank, type Properties } from '../../model/properties.js';
import { about } from './finding.js';

export interface CatalogFacts {
  /** As a command takes it. */
  readonly name: string;
  readonly properties: Properties;
}

/** Reads only columns that every release has, since the database may not have been upgraded yet. */
export async function readCatalogs(db: Queryable): Promise<CatalogFacts[]> {
  const rows = await db.sql
    .selectFrom('entities as metalake')
    .innerJoin('entities as catalog', 'catalog.parent_id', 'metalake.id')
    .select(['metalake.name as metalake', 'catalog.name', 'catalog.properties'])
    .where('metalake.parent_id', '=', 0)
    .where('metalake.drop_id', 'is', null)
    .where('catalog.drop_id', 'is', null)
    .orderBy('catalog.id')
    .execute();
  return rows.map(({ metalake, name, properties }) => ({
    name: formatName({ kind: 'catalog', path: metalake === DEFAULT_METALAKE ? [name] : [metalake, name] }),
    properties: JSON.parse(properties),
  }));
}

/** Where the built-in providers put a catalog's tables, if its properties say. */
export function baseOf({ properties }: CatalogFacts): string | undefined {
  return providerNameOf(properties) === DEFAULT_PROVIDER ? nonBlank(properties.location) : undefined;
}

export function checkCatalog(catalog: CatalogFacts, objectStore: string | undefined): DoctorFinding[] {
  const { name, properties } = catalog;
  const { warning } = about('catalog', name);
  const findings: DoctorFinding[] = [];
  const isPattern = providerNameOf(properties) === 'pattern';
  const base = isPattern ? nonBlank(properties['location-pattern']) : baseOf(catalog);
  if (objectStore && base && isOnDisk(base)) {
    findings.push(
      warning(
        `An object store is configured, but new tables go to the server's disk, at ${base}`,
        isPattern
          ? `Start its location-pattern with ${objectStore}`
          : `Run: lakewarden catalog alter ${name} --location ${objectStore}/${escapeSegment(name)}`,
      ),
    );
  }
  if (retentionOf(properties) === 0) {
    findings.push(
      warning(
        'A drop deletes the files at once, and cannot be undone',
        `Run: lakewarden catalog alter ${name} --retention 24h`,
      ),
    );
  }
  return findings;
}
