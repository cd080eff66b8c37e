// A client that writes its own metadata files sends no updates, so the server checks that a file could have come of some.
import { invalid } from '../../model/errors.js';
import type { TableMetadata } from './metadata.js';
import type { ViewMetadata } from './view.js';

const NEVER_FALLING = ['format-version', 'last-sequence-number', 'last-column-id', 'next-row-id'] as const;

function checkSameId(kind: string, base: string | undefined, next: string | undefined): void {
  if (base !== undefined && base !== next) {
    throw invalid(`The metadata file is another ${kind}'s: its UUID is ${next}, and not ${base}`);
  }
}

/** `baseFile` holds `base`. */
export function checkTableSuccessor(base: TableMetadata, baseFile: string, next: TableMetadata): void {
  checkSameId('table', base['table-uuid'], next['table-uuid']);
  const previous = next['metadata-log'].at(-1)?.['metadata-file'];
  if (previous !== baseFile) {
    throw invalid(`The metadata file follows ${previous ?? 'no other'}, and not the table's current one, ${baseFile}`);
  }
  const fallen = NEVER_FALLING.find((key) => (next[key] ?? 0) < (base[key] ?? 0));
  if (fallen) throw invalid(`The metadata file lowers ${fallen} from ${base[fallen]} to ${next[fallen]}`);
}

export function checkViewSuccessor(base: ViewMetadata, next: ViewMetadata): void {
  checkSameId('view', base['view-uuid'], next['view-uuid']);
}
