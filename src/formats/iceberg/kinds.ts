// What Iceberg tables and views have in common: a record in the catalog that points at a metadata file.

import type { TableLayout } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { type Properties, without } from '../../model/properties.js';
import { checkTable } from './check.js';
import { columnsOf, layoutOf } from './layout.js';
import type { MetadataLimits } from './limits.js';
import type { TableMetadata } from './metadata.js';
import { parseTableMetadata } from './parse.js';
import { stringifyTableMetadata, stringifyViewMetadata } from './serialize.js';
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
  /** Refuses metadata that is past the limits of a new file. */
  stringify(metadata: M): string;
  layout(metadata: M): TableLayout;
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
  stringify: stringifyTableMetadata,
  layout: layoutOf,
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
  stringify: stringifyViewMetadata,
  layout: (view) => ({ columns: columnsOf(schemaOfVersion(view, currentVersion(view))), partitioning: [] }),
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
  const { properties } = metadata;
  return {
    properties: without(properties, 'location', 'format', 'comment'),
    layout: kind.layout(metadata),
    comment: properties.comment,
  };
}
