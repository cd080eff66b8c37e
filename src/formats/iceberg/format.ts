import { isDeepStrictEqual } from 'node:util';
import { invalid, unsupported } from '../../model/errors.js';
import type { Storage } from '../../storage/storage.js';
import type { TableFormat } from '../table-format.js';
import { visitCurrentFiles } from './files/current.js';
import { readNeededFiles } from './files/needed.js';
import { visitOwnFiles } from './files/own.js';
import { ICEBERG } from './kinds.js';

export function createIcebergFormat(storage: Storage): TableFormat {
  return {
    name: ICEBERG,
    keepsFilesOnDrop: true,
    check(_draft, callerWrites) {
      if (callerWrites) return undefined;
      throw invalid(
        'An Iceberg table is created through the Iceberg REST API at /iceberg, or with lakewarden table create. ' +
          'Add one that exists with: lakewarden table add NAME METADATA_FILE',
      );
    },
    checkAlter(before, after) {
      const parts = ['properties', 'layout', 'comment', 'location'] as const;
      if (parts.every((part) => isDeepStrictEqual(before[part], after[part]))) return;
      throw unsupported(
        `An Iceberg ${before.name.kind} can only be renamed here. Make other changes through the Iceberg REST API at /iceberg${before.name.kind === 'table' ? ', or with lakewarden table alter' : ''}`,
      );
    },
    ownFiles: (table, signal, visit) => visitOwnFiles(storage, table, signal, visit),
    currentFiles: (table, signal, visit) => visitCurrentFiles(storage, table, signal, visit),
    neededFiles: (table, reader) => readNeededFiles(storage, table, reader),
  };
}
