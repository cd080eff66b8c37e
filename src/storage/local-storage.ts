import { constants, type Dirent, readdir } from 'node:fs';
import { type FileHandle, lstat, open, realpath, rmdir, stat, unlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, invalid, notFound, unavailable } from '../model/errors.js';
import { joinLocation, selfAndAncestors } from '../model/location.js';
import { chunks } from '../support/chunks.js';
import { forEachInParallel } from '../support/parallel.js';
import { BATCH_SIZE } from './batches.js';
import { checkWithin } from './containment.js';
import type { Store } from './deleting.js';
import { findFolderChange, identifyFolder } from './local-identity.js';
import { isMissing, localFailure, localPath, resolveLinks, unlessMissing } from './local-paths.js';
import { createFile, createFileFrom, makeDirectories } from './local-writes.js';
import type { ByteRange, Cancellable, CreateOptions, DirectoryEntry, FileEntry, FileInfo } from './storage.js';

/** System calls in flight at once: enough to keep the thread pool busy, few enough to let other requests in. */
const PARALLEL_CALLS = 64;

function entryOf(dirent: Dirent): DirectoryEntry {
  return { name: dirent.name, kind: dirent.isDirectory() ? 'directory' : dirent.isSymbolicLink() ? 'link' : 'file' };
}

/** Undefined for a missing directory. */
function readDirectory(path: string): Promise<DirectoryEntry[] | undefined> {
  return new Promise((resolve, reject) => {
    readdir(path, { withFileTypes: true }, (error, dirents) => {
      if (!error) resolve(dirents.map(entryOf));
      // Where a file system gives no types, Node looks each entry up, and one that vanished fails the whole call.
      else if (isMissing(error) && error.path === path) resolve(undefined);
      else reject(localFailure('list', path, error));
    });
  });
}

/** An entry that was just listed and is now missing has been deleted, unless its name did not survive decoding. */
function checkVanished(path: string): void {
  if (path.includes('\uFFFD')) throw unavailable(`Cannot list ${path}: its name is not valid UTF-8`);
}

/** The paths at and below a directory, some directories at a time. Parents come before their children. */
async function* descend(
  root: string,
  signal?: AbortSignal,
): AsyncGenerator<{ directories: string[]; files: string[] }> {
  const pending = [root];
  while (pending.length > 0) {
    signal?.throwIfAborted();
    const directories = pending.splice(-PARALLEL_CALLS);
    const files: string[] = [];
    const visit = async (directory: string): Promise<void> => {
      const entries = await readDirectory(directory);
      if (!entries && directory !== root) checkVanished(directory);
      for (const { name, kind } of entries ?? []) {
        (kind === 'directory' ? pending : files).push(joinLocation(directory, name));
      }
    };
    await Promise.all(directories.map(visit));
    yield { directories, files };
  }
}

/** False if the directory is missing. Throws if it is reached through a link. */
async function checkNoLinks(directory: string): Promise<boolean> {
  const real = await unlessMissing('resolve', directory, realpath(directory));
  if (real !== undefined && real !== directory) {
    throw invalid(`Refusing to delete in ${directory}, which leads through a link to ${real}`);
  }
  return real !== undefined;
}

async function readRange(handle: FileHandle, start: number, end: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.max(0, end - start));
  for (let filled = 0; filled < buffer.length; ) {
    const { bytesRead } = await handle.read(buffer, filled, Math.min(buffer.length - filled, 2 ** 30), start + filled);
    if (bytesRead === 0) throw new Error('it shrank while it was read');
    filled += bytesRead;
  }
  return buffer;
}

export class LocalStorage implements Store {
  readonly identify = identifyFolder;
  readonly findChange = findFolderChange;

  resolve(location: string): Promise<string> {
    return resolveLinks(localPath(location));
  }

  async findRoot(resolved: string): Promise<string> {
    for (const path of selfAndAncestors(localPath(resolved)).slice(1)) {
      const found = await unlessMissing('read', path, stat(path));
      if (found?.isDirectory()) return path;
      if (found) throw invalid(`The location ${resolved} lies below the file ${path}`);
    }
    return '/';
  }

  async directoryExists(directory: string, { signal }: Cancellable = {}): Promise<boolean> {
    signal?.throwIfAborted();
    const path = localPath(directory);
    return (await unlessMissing('read', path, stat(path)))?.isDirectory() ?? false;
  }

  async isEmpty(directory: string, { signal }: Cancellable = {}): Promise<boolean> {
    signal?.throwIfAborted();
    const path = localPath(directory);
    const found = await unlessMissing('read', path, lstat(path));
    if (!found?.isDirectory()) return !found;
    for await (const { files } of descend(path, signal)) if (files.length > 0) return false;
    return true;
  }

  async list(directory: string, options?: Cancellable): Promise<DirectoryEntry[]> {
    options?.signal?.throwIfAborted();
    const entries = await readDirectory(localPath(directory));
    if (!entries) throw notFound('directory', directory);
    return entries;
  }

  async *walk(directory: string, { signal }: Cancellable = {}): AsyncGenerator<FileEntry[]> {
    const found: FileEntry[] = [];
    const describe = async (location: string): Promise<void> => {
      const file = await unlessMissing('read', location, lstat(location));
      if (file)
        found.push({
          location,
          size: file.size,
          modifiedAt: Math.floor(file.mtimeMs),
          ...(file.isSymbolicLink() && { link: true }),
        });
      else checkVanished(location);
    };
    for await (const { files } of descend(localPath(directory), signal)) {
      for (const some of chunks(files, PARALLEL_CALLS)) {
        signal?.throwIfAborted();
        await Promise.all(some.map(describe));
        if (found.length >= BATCH_SIZE) yield found.splice(0, BATCH_SIZE);
      }
    }
    if (found.length > 0) yield found;
  }

  async stat(file: string, { signal }: Cancellable = {}): Promise<FileInfo | undefined> {
    signal?.throwIfAborted();
    const path = localPath(file);
    const found = await unlessMissing('read', path, stat(path));
    return found?.isFile() ? { size: found.size, modifiedAt: Math.floor(found.mtimeMs) } : undefined;
  }

  async read(file: string, { signal, start = 0, end = Infinity }: Cancellable & ByteRange = {}): Promise<Buffer> {
    signal?.throwIfAborted();
    const path = localPath(file);
    // Opening a named pipe would otherwise wait for a writer, for ever.
    const handle = await unlessMissing('read', path, open(path, constants.O_RDONLY | constants.O_NONBLOCK));
    if (!handle) throw notFound('file', file);
    try {
      const found = await handle.stat();
      if (!found.isFile()) throw notFound('file', file);
      return await readRange(handle, start, Math.min(end, found.size));
    } catch (error) {
      throw localFailure('read', path, error);
    } finally {
      await handle.close();
    }
  }

  async create(
    file: string,
    content: Uint8Array | string,
    { signal, unseen = false }: CreateOptions = {},
  ): Promise<void> {
    signal?.throwIfAborted();
    await createFile(localPath(file), content, unseen);
  }

  createFrom(file: string, content: AsyncIterable<Uint8Array>, { signal }: Cancellable = {}): Promise<void> {
    return createFileFrom(localPath(file), content, signal);
  }

  makeDirectory(directory: string, { durable = true } = {}): Promise<void> {
    return makeDirectories(localPath(directory), durable);
  }

  async deleteFiles(within: string, files: readonly string[], { signal }: Cancellable = {}): Promise<void> {
    for (const file of files) checkWithin(within, file);
    for (const some of chunks(files.map(localPath), PARALLEL_CALLS)) {
      // Checked for each few files, which leaves a link little time to take a directory's place.
      await Promise.all([...new Set(some.map((path) => dirname(path)))].map(checkNoLinks));
      signal?.throwIfAborted();
      await forEachInParallel(some, PARALLEL_CALLS, (path) => unlessMissing('delete', path, unlink(path)));
    }
  }

  async removeEmptyDirectories(resolved: string): Promise<void> {
    const root = localPath(resolved);
    if (!(await checkNoLinks(root))) return;
    const groups: string[][] = [];
    for await (const { directories } of descend(root)) groups.push(directories);
    const remove = (path: string): Promise<void> =>
      rmdir(path).catch((error: unknown) => {
        // EBUSY is a mount point, which is not ours to remove.
        const stays = ['ENOTEMPTY', 'EEXIST', 'EBUSY'].includes(codeOf(error) ?? '');
        if (!stays && !isMissing(error)) throw localFailure('remove', path, error);
      });
    for (const directories of groups.reverse()) await forEachInParallel(directories, PARALLEL_CALLS, remove);
  }

  close(): void {}
}
