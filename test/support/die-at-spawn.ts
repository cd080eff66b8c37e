import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tempFolder } from './database.js';

/** A Node process with this `env` is killed as it starts a command that has `marker` among its arguments. */
export async function dieAtSpawn() {
  const marker = join(await tempFolder(), 'pid');
  const preload = fileURLToPath(new URL('die-at-spawn.cjs', import.meta.url));
  const env = { DIE_AT_SPAWN: marker, NODE_OPTIONS: `--require ${JSON.stringify(preload)}` };
  return { marker, env, pid: () => Number(readFileSync(marker, 'utf8')) };
}
