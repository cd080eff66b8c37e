import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function findRoot(directory: string): string {
  const atTop = existsSync(join(directory, 'package.json')) || dirname(directory) === directory;
  return atTop ? directory : findRoot(dirname(directory));
}

/** Where `assets/` is, whether this runs from the source or from the bundle. */
export const packageRoot = findRoot(dirname(fileURLToPath(import.meta.url)));

export function packageVersion(): string {
  return JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')).version;
}
