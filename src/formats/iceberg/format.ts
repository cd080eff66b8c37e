import { isDeepStrictEqual } from 'node:util';
import type { Table } from '../../model/entity.js';
import { invalid, unsupported } from '../../model/errors.js';
import type { Storage } from '../../storage/storage.js';
import type { TableFormat } from '../table-format.js';
import { type FileKind, reachableFiles } from './files/reachable.js';
import { ICEBERG, pointerOf } from './kinds.js';
import { readTableMetadata } from './metadata-file.js';

/** Files that name others go after them, so that what is left can still be found. */
const LAST_TO_GO: readonly FileKind[] = ['manifest', 'manifest-list', 'metadata'];

async function ownFiles(storage: Storage, table: Table, signal: AbortSignal): Promise<string[]> {
  const { metadataLocation } = pointerOf(table);
  if (table.name.kind === 'view') return [metadataLocation];
  const metadata = await readTableMetadata(storage, metadataLocation, { signal });
  const files = [...(await reachableFiles(storage, metadata, { signal, skipMissing: true }))];
  files.sort(([, a], [, b]) => LAST_TO_GO.indexOf(a) - LAST_TO_GO.indexOf(b));
  return [...files.map(([file]) => file), metadataLocation];
}

export function createIcebergFormat(storage: Storage): TableFormat {
  return {
    name: ICEBERG,
    keepsFilesOnDrop: true,
    check(_draft, callerWrites) {
      if (callerWrites) return undefined;
      throw invalid(
        'An Iceberg table is created through the Iceberg REST API at /iceberg. ' +
          'Add one that exists with: lakewarden table add NAME METADATA_FILE',
      );
    },
    checkAlter(before, after) {
      const parts = ['properties', 'layout', 'comment', 'location'] as const;
      if (parts.every((part) => isDeepStrictEqual(before[part], after[part]))) return;
      throw unsupported(
        `An Iceberg ${before.name.kind} can only be renamed here. Make other changes through the Iceberg REST API at /iceberg`,
      );
    },
    ownFiles: (table, signal) => ownFiles(storage, table, signal),
  };
}
