// What Iceberg tables and views have in common: a record in the catalog that points at a metadata file.

import type { TableLayout } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { type Properties, without } from '../../model/properties.js';
import { checkTable } from './check.js';
import { columnsOf, layoutOf } from './layout.js';
import type { MetadataLimits } from './limits.js';
import { currentSchema, defaultSortOrder, defaultSpec, type TableMetadata } from './metadata.js';
import { parseTableMetadata } from './parse.js';
import { encodeTableMetadata, encodeViewMetadata } from './serialize.js';
import { type SnapshotChanges, snapshotChanges } from './snapshot-changes.js';
import { checkTableSuccessor, checkViewSuccessor } from './successor.js';
import { checkView, currentVersion, parseViewMetadata, schemaOfVersion, type ViewMetadata } from './view.js';

export const ICEBERG = 'iceberg';
export const ONLY_ICEBERG = { formats: [ICEBERG] };

export interface Metadata {
  readonly location: string;
  readonly properties: Properties;
}

export interface Kind<M extends Metadata> {
  readonly name: 'table' | 'view';
  readonly defaultCodec: 'none' | 'gzip';
  parse(text: string, what: string, limits?: MetadataLimits): M;
  check(metadata: M): void;
  /** Refuses metadata that is past the limits of a new file. It is quicker with the `base` that the metadata came from. */
  encode(metadata: M, base?: M): Buffer;
  layout(metadata: M): TableLayout;
  /** All that `layout` reads. Metadata never changes in place, so the same values give the same layout. */
  layoutSources(metadata: M): unknown[];
  uuid(metadata: M): string;
  /** The earlier metadata files that it names. */
  history(metadata: M): string[];
  /** Refuses a client's own file, unless it could follow `base`, which is in `baseFile`. */
  checkSuccessor(base: M, baseFile: string, next: M): void;
  snapshotChanges?(before: M | undefined, after: M): SnapshotChanges;
}

export const tableKind: Kind<TableMetadata> = {
  name: 'table',
  defaultCodec: 'none',
  parse: parseTableMetadata,
  check: checkTable,
  checkSuccessor: checkTableSuccessor,
  encode: encodeTableMetadata,
  layout: layoutOf,
  layoutSources: (table) => [currentSchema(table), defaultSpec(table), defaultSortOrder(table)],
  uuid: (table) => table['table-uuid'],
  history: (table) => table['metadata-log'].map((entry) => entry['metadata-file']),
  snapshotChanges,
};

export const viewKind: Kind<ViewMetadata> = {
  name: 'view',
  defaultCodec: 'gzip',
  parse: parseViewMetadata,
  check: checkView,
  checkSuccessor: (base, _file, next) => checkViewSuccessor(base, next),
  encode: encodeViewMetadata,
  layout: (view) => ({ columns: columnsOf(schemaOfVersion(view, currentVersion(view))), partitioning: [] }),
  layoutSources: (view) => [schemaOfVersion(view, currentVersion(view))],
  uuid: (view) => view['view-uuid'],
  history: () => [],
};

/** The `data` of an Iceberg table's or view's record. */
export type Pointer = {
  readonly metadataLocation: string;
  /** New whenever the pointer is set. A registered path alone may come back with other content. */
  readonly stamp: string;
};

export function pointerOf({ data }: Pick<Table, 'data'>): Pointer {
  return { metadataLocation: String(data.metadataLocation), stamp: String(data.stamp) };
}

/** The copy of the metadata that the record holds, for the APIs that do not speak Iceberg. */
export function recordOf<M extends Metadata>(
  kind: Kind<M>,
  metadata: M,
): Pick<Table, 'properties' | 'layout' | 'comment'> {
  return {
    properties: recordedProperties(metadata),
    layout: kind.layout(metadata),
    comment: metadata.properties.comment,
  };
}

function recordedProperties({ properties }: Metadata): Properties {
  return without(properties, 'location', 'format', 'comment');
}

/** `recordOf` for a record that holds `base` already. What stays the same, as in most commits, is undefined. */
export function changesToRecord<M extends Metadata>(
  kind: Kind<M>,
  base: M,
  metadata: M,
): Partial<Pick<Table, 'properties' | 'layout' | 'comment'>> {
  const before = kind.layoutSources(base);
  const sameLayout = kind.layoutSources(metadata).every((source, i) => source === before[i]);
  return {
    properties: metadata.properties === base.properties ? undefined : recordedProperties(metadata),
    layout: sameLayout ? undefined : kind.layout(metadata),
    comment: metadata.properties.comment,
  };
}
