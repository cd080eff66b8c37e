import { setTimeout as sleep } from 'node:timers/promises';
import { ICEBERG, pointerOf } from '../formats/iceberg/kinds.js';
import { describeFork, findStrayMetadata } from '../formats/iceberg/newer-metadata.js';
import type { Caller } from '../model/caller.js';
import { isTable, type Table, whyMirrored } from '../model/entity.js';
import { conflict, hasType } from '../model/errors.js';
import { formatName } from '../model/names.js';
import type { IcebergCore } from './services.js';

/** A commit writes its file before it swaps the pointer, so a newer file gets this long to become the current one. */
const COMMIT_WAIT_MS = 2000;
const POLL_MS = 50;

/**
 * Refuses an Iceberg table that has a newer metadata file than the one the catalog points at, because another catalog
 * writes it or this one was restored from a backup. Maintenance would fork its history, and delete files that the later
 * commits need.
 */
export async function refuseIfOutdated(
  { catalog, storage }: Pick<IcebergCore, 'catalog' | 'storage'>,
  caller: Caller,
  table: Table,
): Promise<void> {
  const mirrored = whyMirrored(table);
  if (mirrored) throw conflict(mirrored);
  if (table.format !== ICEBERG) return;
  const currentFile = async (): Promise<string | undefined> => {
    const entity = await catalog.entities.byId(caller, table.id, 'read');
    return entity && isTable(entity) ? pointerOf(entity).metadataLocation : undefined;
  };
  const current = await currentFile();
  if (current === undefined) return;
  const stray = await findStrayMetadata(storage, table, current, caller).catch((error) => {
    // Whatever reads the table next reports its missing folder better.
    if (!hasType(error, 'not-found')) throw error;
  });
  if (!stray) return;
  for (let waited = 0; waited < COMMIT_WAIT_MS; waited += POLL_MS) {
    await sleep(POLL_MS, undefined, { signal: caller.signal });
    // A commit of ours that loses a race removes its file.
    if (!(await storage.stat(stray.file, caller))) return;
    const now = await currentFile();
    if (now === current) continue;
    // Our own commits do not mend a fork, and a busy table would otherwise never be refused.
    if (!now || !stray.forked || (await findStrayMetadata(storage, table, now, caller))?.file !== stray.file) return;
    break;
  }
  if (stray.forked) throw conflict(`${formatName(table.name)} ${describeFork(table, stray.file)}`);
  throw conflict(
    `${formatName(table.name)} is outdated, so no maintenance runs on it: ${stray.file} is newer than the metadata that the ` +
      'catalog points at. Stop writing the table through any other catalog, and register that file with overwrite',
  );
}
