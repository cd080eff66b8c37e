import { pathToFileURL } from 'node:url';
import { visibleProperties } from '../../access/storage-secrets.js';
import { DECLARED, VERSION } from '../../formats/lance/format.js';
import type { Manifest } from '../../formats/lance/manifest.js';
import type { Caller } from '../../model/caller.js';
import type { Table } from '../../model/entity.js';
import { isOnDisk, normalizeLocation, withOwnScheme } from '../../model/location.js';
import { type Properties, without } from '../../model/properties.js';
import { toJsonField } from './json-schema.js';

export interface TableSummary {
  readonly location: string;
  readonly properties: Properties;
}

/** Leaves out the two properties that go stale as soon as a client writes. */
export function summaryOf(caller: Caller, table: Table): TableSummary {
  const properties = without(visibleProperties(caller, table), DECLARED, VERSION);
  // Lance knows each object store by its normalized scheme, and not by s3a or wasbs.
  return { location: withOwnScheme(table.location), properties };
}

export function uriOf(table: Table): string {
  const location = normalizeLocation(table.location);
  return isOnDisk(location) ? pathToFileURL(location).href : location;
}

export function detailsOf({ version, fields, schemaMetadata, tableMetadata, contents }: Manifest): object {
  return {
    version,
    schema: { fields: fields.map(toJsonField), metadata: schemaMetadata },
    stats: contents && { num_deleted_rows: contents.deletedRows, num_fragments: contents.fragments },
    metadata: tableMetadata,
  };
}
