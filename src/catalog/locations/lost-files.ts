import type { NeededFiles } from '../../formats/table-format.js';
import { isLasting } from '../../ledger/references/references.js';
import { rowsOfTable } from '../../ledger/rows.js';
import type { Table } from '../../model/entity.js';
import { hasType, messageOf } from '../../model/errors.js';
import { FileSet } from '../../storage/file-set.js';
import { HashSet } from '../../support/hash-set.js';
import { forEachInParallel } from '../../support/parallel.js';
import type { CatalogServices } from '../services.js';

const PARALLEL_LOOKS = 16;

interface LostFiles {
  readonly missing: number;
  readonly example?: string;
  /** Why a file that names others cannot be read, unless it is simply missing. */
  readonly unreadable?: string;
}

/** Looks for each file that a table needs. A listing of its own locations spares asking for most of them one by one. */
export async function findLostFiles(
  { db, storage, formats }: CatalogServices,
  table: Table,
  signal: AbortSignal,
): Promise<LostFiles> {
  const present = new FileSet(storage);
  for (const { state, resolved } of await rowsOfTable(db, table.id)) {
    if (state !== 'live' || resolved === null) continue;
    for await (const files of storage.walk(resolved, { signal }))
      await present.add(files.map(({ location }) => location));
  }

  const missing = new HashSet();
  let example: string | undefined;
  let unreadable: string | undefined;
  const noteMissing = (file: string): void => {
    missing.add(file);
    example ??= file;
  };
  const onUnreadable = (error: unknown): void => {
    if (!isLasting(error)) throw error;
    if (hasType(error, 'not-found') && error.subject?.kind === 'file') noteMissing(error.subject.name);
    else unreadable ??= messageOf(error);
  };
  const visit = async ({ files, dispensable }: NeededFiles): Promise<void> => {
    const located = dispensable ? [] : await present.locator.locate(files);
    const unlisted = files.filter((_, i) => located[i] !== undefined && !present.has(located[i]));
    await forEachInParallel(unlisted, PARALLEL_LOOKS, async (file) => {
      if ((await storage.stat(file, { signal }).catch((error) => onUnreadable(error) ?? 'unknown')) === undefined)
        noteMissing(file);
    });
  };
  await formats.get(table.format).neededFiles?.(table, { known: new Set(), signal, visit, onUnreadable });
  return { missing: missing.size, example, unreadable };
}
