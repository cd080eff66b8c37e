import { type ChildProcess, spawn } from 'node:child_process';
import { constants, existsSync } from 'node:fs';
import { access, open, stat } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import type { Writable } from 'node:stream';
import { codeOf } from '../../model/errors.js';

interface Surroundings {
  readonly cwd?: string;
  readonly env: NodeJS.ProcessEnv;
}

const ANNOUNCE = 'echo "+ $$" >&3 && exec "$@" 3>&-';

/**
 * Starts a command as a process group of its own. The new process itself writes "+ GROUP" to a watchdog's input before
 * it becomes the command, and holds that input open until then. So the watchdog hears of it whenever we may die.
 */
export function startWatched(
  command: readonly string[],
  { cwd, env }: Surroundings,
  stdio: readonly ('inherit' | 'ignore' | number)[],
  watchdog: Writable,
): ChildProcess {
  // Debian's sh would drop variables with names such as `a.b`. The flags keep bash from reading any start-up file.
  const [shell, flags] = existsSync('/bin/bash') ? ['/bin/bash', ['--norc', '-p']] : ['/bin/sh', []];
  const args = [...flags, '-c', ANNOUNCE, 'lakewarden', ...command];
  return spawn(shell, args, { cwd, env, detached: true, stdio: [...stdio, watchdog] });
}

async function checkFile(path: string): Promise<void> {
  await access(path, constants.X_OK);
  if (!(await stat(path)).isFile()) throw Object.assign(new Error(`${path} is not a file`), { code: 'EACCES' });
}

async function interpreterOf(path: string): Promise<string | undefined> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(256), 0, 256, 0).finally(() => file.close());
  return /^#![ \t]*([^ \t\n]+)/.exec(buffer.toString('utf8', 0, bytesRead))?.[1];
}

/** Throws ENOENT or EACCES as the system would. From `startWatched`, those come back as mere exit codes. */
export async function checkProgram(program: string, { cwd = '', env }: Surroundings): Promise<void> {
  const folders = program.includes('/') ? [''] : (env.PATH ?? '/usr/bin:/bin').split(delimiter);
  let failure: unknown;
  for (const path of folders.map((folder) => resolve(cwd, folder, program))) {
    try {
      await checkFile(path);
      // A program need not be readable.
      const interpreter = await interpreterOf(path).catch(() => undefined);
      if (interpreter) await checkFile(resolve(cwd, interpreter));
      return;
    } catch (error) {
      if (codeOf(failure) !== 'EACCES') failure = error;
    }
  }
  throw failure;
}
