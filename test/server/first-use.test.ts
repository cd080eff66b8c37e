import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spawnServer } from '../support/cli.js';
import { tempFolder } from '../support/database.js';

test('a server that nobody scrapes, and that has no schedule, loads the libraries of neither', async () => {
  const folder = await tempFolder();
  const [log, preload] = [join(folder, 'loaded'), join(folder, 'preload.cjs')];
  await writeFile(
    preload,
    `process.on('exit', () => require('node:fs').writeFileSync(${JSON.stringify(log)}, Object.keys(require.cache).join('\\n')));`,
  );
  const { child } = await spawnServer({}, { env: { NODE_OPTIONS: `--require ${preload}` } });
  child.kill('SIGTERM');
  await once(child, 'exit');
  const loaded = await readFile(log, 'utf8');
  expect(loaded).toContain('prom-client/lib/counter.js');
  expect(loaded).not.toMatch(/@opentelemetry|croner/);
});
