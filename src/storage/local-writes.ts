// Each system call costs a trip through the thread pool, which on a fast disk is more than the call itself. So these
// make few of them, on plain descriptors.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { link, mkdir, open as openHandle, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { alreadyExists, codeOf, invalid } from '../model/errors.js';
import { KeyedQueue } from '../support/keyed-queue.js';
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

async function syncNow(directory: string): Promise<void> {
  const descriptor = await open(directory, 'r');
  try {
    await fsync(descriptor);
  } catch (error) {
    if (!NOT_SUPPORTED.has(codeOf(error) ?? '')) throw error;
  } finally {
    // Closing a directory writes nothing and waits for no file server, so it needs no other thread.
    fs.closeSync(descriptor);
  }
}

const syncs = new KeyedQueue();
const notYetStarted = new Map<string, Promise<void>>();

/** Callers share a sync, as the creates in one schema do. It starts after the last has asked, so it covers them all. */
function syncDirectory(path: string): Promise<void> {
  let sync = notYetStarted.get(path);
  if (!sync) {
    sync = syncs.run([path], () => {
      notYetStarted.delete(path);
      return syncNow(path);
    });
    notYetStarted.set(path, sync);
  }
  return sync;
}

/** Returns the directories that have gained an entry, and must be synced for it to survive a power cut. */
async function makeUnsynced(path: string): Promise<string[]> {
  const first = await mkdir(path, { recursive: true });
  const changed: string[] = [];
  for (let made = path; first !== undefined && made.length >= first.length; made = dirname(made))
    changed.push(dirname(made));
  return changed;
}

function cannotMake(path: string, error: unknown): Error {
  return codeOf(error) === 'EEXIST' || codeOf(error) === 'ENOTDIR'
    ? invalid(`Cannot make the directory ${path}: a file is in its way`)
    : localFailure('make the directory', path, error);
}

/** Makes a directory and its parents, by default so that they survive a power cut. */
export async function makeDirectories(path: string, durable = true): Promise<void> {
  try {
    const changed = await makeUnsynced(path);
    if (durable) await Promise.all(changed.map(syncDirectory));
  } catch (error) {
    throw cannotMake(path, error);
  }
}

async function writeAll(descriptor: number, bytes: Uint8Array): Promise<void> {
  try {
    if (bytes.length === 0) await fsync(descriptor);
    for (let done = 0; done < bytes.length; ) done += (await write(descriptor, bytes, done)).bytesWritten;
  } finally {
    close(descriptor);
  }
}

/** The file and the directories are synced side by side, which lets a file system put them in one write of its journal. */
async function writeNew(path: string, bytes: Uint8Array, { syncName = true } = {}): Promise<void> {
  const folder = dirname(path);
  const changed = syncName ? [folder] : [];
  const descriptor = await open(path, NEW_AND_SYNCED).catch(async (error: unknown) => {
    if (!isMissing(error)) throw error;
    changed.push(...(await makeUnsynced(folder).catch((cause) => Promise.reject(cannotMake(folder, cause)))));
    return open(path, NEW_AND_SYNCED);
  });
  const outcomes = await Promise.allSettled([writeAll(descriptor, bytes), ...changed.map(syncDirectory)]);
  const failure = outcomes.find((outcome) => outcome.status === 'rejected');
  if (!failure) return;
  await rm(path, { force: true });
  throw failure.reason;
}

/** Writes under a hidden name and then links the file into place, which is atomic and never replaces another. */
async function writeAtOnce(path: string, bytes: Uint8Array): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  await writeNew(draft, bytes, { syncName: false });
  try {
    await link(draft, path);
  } catch (error) {
    if (!NOT_SUPPORTED.has(codeOf(error) ?? '')) throw error;
    await writeNew(path, bytes, { syncName: false });
  } finally {
    await rm(draft, { force: true });
  }
  await syncDirectory(dirname(path));
}

export async function createFile(path: string, content: Uint8Array | string, unseen: boolean): Promise<void> {
  try {
    await (unseen ? writeNew : writeAtOnce)(path, typeof content === 'string' ? Buffer.from(content) : content);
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
