import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { codeOf, invalid, LakewardenError, messageOf, unavailable } from '../model/errors.js';
import { normalizeLocation } from '../model/location.js';

const MAX_LINKS = 40;

/** The path of a local location. Dot segments go before links are looked at, as in Hadoop. */
export function localPath(location: string): string {
  // A repair lists a million directories, nearly all spelled plainly.
  return location.startsWith('/') && !/\/\.|\/\/|\/$|\0/.test(location) ? location : normalizeLocation(location);
}

/** Nothing is there: the path is absent, or a file stands where one of its directories should. */
export function isMissing(error: unknown): boolean {
  const code = codeOf(error);
  return code === 'ENOENT' || code === 'ENOTDIR';
}

/** The error to throw when a system call failed. `action` is a verb, such as "list". */
export function localFailure(action: string, path: string, error: unknown): LakewardenError {
  if (error instanceof LakewardenError) return error;
  const code = codeOf(error);
  const reason = [...getSystemErrorMap().values()].find(([name]) => name === code)?.[1] ?? messageOf(error);
  const message = `Cannot ${action} ${path}: ${reason}`;
  return code === 'ENAMETOOLONG' || code === 'ELOOP' ? invalid(message) : unavailable(message, error);
}

/** The result of a system call, or undefined if nothing is at the path. */
export async function unlessMissing<T>(action: string, path: string, call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw localFailure(action, path, error);
  }
}

async function linkTarget(path: string): Promise<string | undefined> {
  const notLink = (error: unknown): undefined => {
    if (codeOf(error) !== 'EINVAL') throw error;
  };
  return unlessMissing('resolve', path, readlink(path).catch(notLink));
}

/** Where a path leads, or will lead once it exists. A link to nothing is followed too, since a writer would be. */
export async function resolveLinks(path: string): Promise<string> {
  // The system resolves in one call the part that exists, which is usually all of it but the last segment.
  const pending: string[] = [];
  let existing = path;
  let resolved = await unlessMissing('resolve', path, realpath(path));
  while (resolved === undefined) {
    pending.push(basename(existing));
    existing = dirname(existing);
    resolved = await unlessMissing('resolve', path, realpath(existing));
  }
  let links = 0;
  for (let segment = pending.pop(); segment !== undefined; segment = pending.pop()) {
    if (segment === '' || segment === '.') continue;
    const next: string = segment === '..' ? dirname(resolved) : join(resolved, segment);
    const target = await linkTarget(next);
    if (target === undefined) {
      resolved = next;
      continue;
    }
    if (++links > MAX_LINKS) throw invalid(`Cannot resolve ${path}: too many symbolic links encountered`);
    if (target.startsWith('/')) resolved = '/';
    pending.push(...target.split('/').reverse());
  }
  return resolved;
}
