import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { followFirstSteps } from '../../docs/guides.js';
import { startProgram, whenReady } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { installed } from '../../support/interop.js';
import { projectRoot as root } from '../../support/markdown.js';

async function run(cwd: string, [command, ...args]: string[], env = {}) {
  const { code, stdout, stderr } = await startProgram(command, args, { cwd, env }).ended;
  expect(code, `${command} ${args.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

/** Offers this checkout's SQLite binary in place of the download, without which each install would compile one. */
async function withBuiltSqlite() {
  const folder = await tempFolder();
  const sqlite = join(root, 'node_modules/better-sqlite3');
  const { version } = JSON.parse(readFileSync(join(sqlite, 'package.json'), 'utf8'));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  await run(sqlite, ['tar', '-czf', join(folder, name), 'build/Release/better_sqlite3.node']);
  return { npm_config_better_sqlite3_local_prebuilds: folder };
}

/** Makes `node` and `npm` those of Node 24 for the rest of the test. Its SQLite has to be compiled, as quickly as can be. */
function useNode24() {
  const home = installed('package', 'conda');
  vi.stubEnv('PATH', join(home, 'bin') + delimiter + process.env.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    npm_config_nodedir: home,
    npm_config_build_from_source: 'true',
    JOBS: 'max',
    CFLAGS: '-O0',
    CXXFLAGS: '-O0',
  };
}

async function installAndUse(project: string, source: string, env: Record<string, string>) {
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await run(project, ['npm', 'install', '--prefer-offline', '--engine-strict', '--no-audit', '--no-fund', source], env);
  const command = join(project, 'node_modules/.bin/lakewarden');
  const url = await whenReady(startProgram(command, ['serve', '--port', '0', '--data-dir', 'data'], { cwd: project }));
  const created = await run(project, [command, 'table', 'create', 't', '--columns', 'id long', '--url', url]);
  expect(created).toContain(join(project, 'data/warehouse/default/t'));
  const program = `
      import { createClient } from 'lakewarden/client';
      import { withLock } from 'lakewarden/locks';
      import 'lakewarden/plugin';
      console.log(typeof withLock, (await createClient({ url: '${url}' }).getTable({ name: 't' })).format);`;
  expect(await run(project, ['node', '--input-type=module', '--eval', program])).toBe('function parquet\n');
  return url;
}

test('installed from a git URL without its optional packages, it serves and creates a table', async () => {
  const env = { ...(await withBuiltSqlite()), npm_config_omit: 'optional' };
  await installAndUse(await tempFolder(), `git+file://${root}`, env);
});

test('installed from a tarball on Node 24, it runs the first guide', async () => {
  const project = await tempFolder();
  // Other tests are running dist/, so it is packed as it stands.
  await run(root, ['npm', 'pack', '--ignore-scripts', '--pack-destination', project]);
  const url = await installAndUse(project, `./${readdirSync(project)[0]}`, useNode24());
  await followFirstSteps({ root: join(project, 'node_modules/lakewarden'), url, cwd: await tempFolder() });

  // The Dockerfile has the same Node, and its check finds the optional packages.
  const dockerfile = readFileSync(join(root, 'Dockerfile'), 'utf8');
  expect(await run(project, ['node', '--version'])).toMatch(/^v24\./);
  expect(dockerfile.match(/^FROM node:\d+/gm)).toEqual(['FROM node:24', 'FROM node:24']);
  await run(join(project, 'node_modules/lakewarden'), ['sh', '-c', /^RUN (node .*)/m.exec(dockerfile)[1]]);
});
