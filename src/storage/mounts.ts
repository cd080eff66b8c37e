// A bind mount shows one folder at two paths, and no link gives that away. Linux lists its mounts, which does.
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { contains } from '../model/location.js';

interface Mount {
  readonly device: string;
  /** The folder of the device that is mounted. */
  readonly source: string;
  readonly at: string;
}

interface Aliases {
  /** The other paths at which a folder shows. */
  readonly whole: string[];
  /** Those at which only something below it does. */
  readonly parts: string[];
}

/** Blanks and backslashes in a path are written as octal escapes. */
function unescaped(field = ''): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
}

export function parseMounts(mountInfo: string): Mount[] {
  return mountInfo.split('\n').flatMap((line) => {
    const [, , device, source, at] = line.split(' ');
    return device ? { device, source: unescaped(source), at: unescaped(at) } : [];
  });
}

function mountOf(mounts: readonly Mount[], path: string): Mount | undefined {
  // Of two mounts at one path, the later hides the earlier.
  return mounts.reduce<Mount | undefined>(
    (best, mount) => (contains(mount.at, path) && mount.at.length >= (best?.at.length ?? 0) ? mount : best),
    undefined,
  );
}

function rebase(path: string, from: string, to: string): string {
  return posix.join(to, posix.relative(from, path));
}

export function aliasesAmong(mounts: readonly Mount[], path: string): Aliases {
  const own = mountOf(mounts, path);
  const aliases: Aliases = { whole: [], parts: [] };
  if (!own) return aliases;
  const onDevice = rebase(path, own.at, own.source);
  for (const mount of mounts) {
    if (mount === own || mount.device !== own.device) continue;
    if (contains(mount.source, onDevice)) {
      const alias = rebase(onDevice, mount.source, mount.at);
      if (alias !== path && mountOf(mounts, alias) === mount) aliases.whole.push(alias);
    } else if (contains(onDevice, mount.source) && !contains(path, mount.at) && mountOf(mounts, mount.at) === mount) {
      aliases.parts.push(mount.at);
    }
  }
  return aliases;
}

let last = { text: '', mounts: [] as Mount[], at: Number.NEGATIVE_INFINITY };

/**
 * The mounts are read anew, since one may come at any moment, unless the last reading is within `maxAge` milliseconds.
 * The kernel holds that file in memory, so it cannot block.
 */
export function aliasesOf(resolved: string, maxAge = 0): Aliases {
  if (process.platform !== 'linux' || !resolved.startsWith('/')) return { whole: [], parts: [] };
  const at = performance.now();
  if (Math.abs(at - last.at) >= maxAge) {
    const text = readFileSync('/proc/self/mountinfo', 'utf8');
    last = { text, at, mounts: text === last.text ? last.mounts : parseMounts(text) };
  }
  return aliasesAmong(last.mounts, resolved);
}
