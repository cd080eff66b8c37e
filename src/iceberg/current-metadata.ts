import { pointerOf } from '../formats/iceberg/kinds.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { readTableMetadata } from '../formats/iceberg/metadata-file.js';
import type { Table } from '../model/entity.js';
import type { Storage } from '../storage/storage.js';

/** The metadata of exactly this version of the table. It leaves the cache to the tables that engines are using. */
export function readMetadataOf(storage: Storage, table: Table, signal: AbortSignal): Promise<TableMetadata> {
  return readTableMetadata(storage, pointerOf(table).metadataLocation, { signal });
}
