// Each system call costs a trip through the thread pool, which on a fast disk is more than the call itself. So these
// make few of them, on plain descriptors.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { link, mkdir, open as openHandle, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { alreadyExists, codeOf, invalid } from '../model/errors.js';
import { isMissing, localFailure } from './local-paths.js';

const open = promisify(fs.open);
const write = promisify(fs.write);
const fsync = promisify(fs.fsync);

/** What file systems answer when they lack hard links, or cannot sync a directory. */
const NOT_SUPPORTED = new Set(['EPERM', 'ENOTSUP', 'ENOSYS', 'EINVAL']);
/** A write returns once it is on disk. */
const NEW_AND_SYNCED = fs.constants.O_WRONLY | fs.constants.O_CREAT | fs.constants.O_EXCL | fs.constants.O_SYNC;

/** After a sync, closing has nothing to report. */
function close(descriptor: number): void {
  fs.close(descriptor, () => {});
}

async function syncDirectory(path: string): Promise<void> {
  const descriptor = await open(path, 'r');
  try {
    await fsync(descriptor);
  } catch (error) {
    if (!NOT_SUPPORTED.has(codeOf(error) ?? '')) throw error;
  } finally {
    close(descriptor);
  }
}

/** Makes a directory and its parents, by default so that they survive a power cut. */
export async function makeDirectories(path: string, durable = true): Promise<void> {
  try {
    const first = await mkdir(path, { recursive: true });
    if (first === undefined || !durable) return;
    for (let made = path; made.length >= first.length; made = dirname(made)) await syncDirectory(dirname(made));
  } catch (error) {
    if (codeOf(error) === 'EEXIST' || codeOf(error) === 'ENOTDIR') {
      throw invalid(`Cannot make the directory ${path}: a file is in its way`);
    }
    throw localFailure('make the directory', path, error);
  }
}

async function writeNew(path: string, bytes: Uint8Array): Promise<void> {
  const descriptor = await open(path, NEW_AND_SYNCED).catch(async (error: unknown) => {
    if (!isMissing(error)) throw error;
    await makeDirectories(dirname(path));
    return open(path, NEW_AND_SYNCED);
  });
  try {
    if (bytes.length === 0) await fsync(descriptor);
    for (let done = 0; done < bytes.length; ) done += (await write(descriptor, bytes, done)).bytesWritten;
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  } finally {
    close(descriptor);
  }
}

/** Writes under a hidden name and then links the file into place, which is atomic and never replaces another. */
async function writeAtOnce(path: string, bytes: Uint8Array): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  await writeNew(draft, bytes);
  try {
    await link(draft, path);
  } catch (error) {
    if (!NOT_SUPPORTED.has(codeOf(error) ?? '')) throw error;
    await writeNew(path, bytes);
  } finally {
    await rm(draft, { force: true });
  }
}

export async function createFile(path: string, content: Uint8Array | string, unseen: boolean): Promise<void> {
  try {
    await (unseen ? writeNew : writeAtOnce)(path, typeof content === 'string' ? Buffer.from(content) : content);
    await syncDirectory(dirname(path));
  } catch (error) {
    throw codeOf(error) === 'EEXIST' ? alreadyExists('file', path) : localFailure('write', path, error);
  }
}

export async function createFileFrom(
  path: string,
  content: AsyncIterable<Uint8Array>,
  signal: AbortSignal | undefined,
): Promise<void> {
  signal?.throwIfAborted();
  await makeDirectories(dirname(path));
  const file = await openHandle(path, 'wx').catch((error: unknown) => {
    throw codeOf(error) === 'EEXIST' ? alreadyExists('file', path) : localFailure('write', path, error);
  });
  try {
    await writeFile(file, content, { signal });
    await file.sync();
    await syncDirectory(dirname(path));
  } catch (error) {
    await rm(path, { force: true });
    signal?.throwIfAborted();
    throw localFailure('write', path, error);
  } finally {
    await file.close();
  }
}
