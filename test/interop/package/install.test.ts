import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { followQuickStart } from '../../docs/quick-start.js';
import { startProgram, whenReady } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { projectRoot as root } from '../../support/markdown.js';

// Where no binary can be downloaded, each install compiles SQLite, which takes minutes with optimization.
const env = { CFLAGS: '-O0', CXXFLAGS: '-O0', JOBS: 'max' };

async function run(cwd: string, command: string, ...args: string[]) {
  const { code, stdout, stderr } = await startProgram(command, args, { cwd, env }).ended;
  expect(code, `${command} ${args.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

async function installAndUse(project: string, ...source: string[]) {
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await run(project, 'npm', 'install', '--prefer-offline', '--engine-strict', ...source);
  const command = join(project, 'node_modules/.bin/lakewarden');
  return async () => {
    const url = await whenReady(
      startProgram(command, ['serve', '--port', '0', '--data-dir', 'data'], { cwd: project }),
    );
    const created = await run(project, command, 'table', 'create', 't', '--columns', 'id long', '--url', url);
    expect(created).toContain(join(project, 'data/warehouse/default/t'));
    const program = `
      import { createClient } from 'lakewarden/client';
      import { withLock } from 'lakewarden/locks';
      import 'lakewarden/plugin';
      console.log(typeof withLock, (await createClient({ url: '${url}' }).getTable({ name: 't' })).format);`;
    expect(await run(project, 'node', '--input-type=module', '--eval', program)).toBe('function parquet\n');
    await followQuickStart(join(project, 'node_modules/lakewarden'), url);
  };
}

test('installed from a git URL, it serves and creates a table', async () => {
  const use = await installAndUse(await tempFolder(), `git+file://${root}`);
  await use();
});

test('installed from a tarball, it serves and creates a table', async () => {
  const project = await tempFolder();
  // Other tests are running dist/, so it is packed as it stands.
  await run(root, 'npm', 'pack', '--ignore-scripts', '--pack-destination', project);
  const use = await installAndUse(project, ...readdirSync(project).map((file) => `./${file}`));
  await use();
});
