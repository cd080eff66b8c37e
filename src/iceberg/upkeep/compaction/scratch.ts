// Each run works in a folder of its own, whose name says which process it belongs to.
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, readdir, realpath, rm, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { ParquetSource } from '../../../formats/parquet/footer.js';
import { codeOf, messageOf, unavailable } from '../../../model/errors.js';

/** A container's server has the same process id after each start. This tells the two apart. */
const THIS_START = randomUUID().slice(0, 8);

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

/** For reading footers in the scratch folder, which lies outside the roots that the server's storage is confined to. */
export const scratchFiles: ParquetSource = {
  read: (path, { start, end } = {}) => buffer(createReadStream(path, { start, end: end && end - 1 })),
  stat: (path) => stat(path).then(({ size, mtimeMs }) => ({ size, modifiedAt: mtimeMs })),
};

export const removeFolder = (path: string): Promise<void> => rm(path, { recursive: true, force: true });

/** Makes a folder for one run. On the way, it removes those that dead servers of this host have left. */
export async function makeScratchFolder(parent: string): Promise<string> {
  const host = hostname().replace(/[^\w-]/g, '_');
  try {
    await mkdir(parent, { recursive: true });
    for (const name of await readdir(parent)) {
      const [, itsHost, pid, start] = /^compaction\.([\w-]*)\.(\d+)\.(\w{8})\.\w{8}$/.exec(name) ?? [];
      if (itsHost !== host) continue;
      const isLeft = Number(pid) === process.pid ? start !== THIS_START : !isRunning(Number(pid));
      if (isLeft) await removeFolder(join(parent, name));
    }
    const name = ['compaction', host, process.pid, THIS_START, randomUUID().slice(0, 8)].join('.');
    await mkdir(join(parent, name), { mode: 0o700 });
    return await realpath(join(parent, name));
  } catch (error) {
    throw unavailable(`Cannot use ${parent}, which is compaction.scratchDir: ${messageOf(error)}`, error);
  }
}
