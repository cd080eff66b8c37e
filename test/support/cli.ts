import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { tempFolder, testDatabase } from './database.js';

export const cliPath = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

interface Options {
  env?: Record<string, string>;
  cwd?: string;
  input?: string;
  /** Opens descriptor 3 as a pipe too. */
  extraPipe?: boolean;
}

/** Starts a program, which is killed if it outlives the test. */
export function startProgram(command: string, args: string[], { env, cwd, input = '', extraPipe }: Options = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('LAKEWARDEN_'));
  const child = spawn(command, args, {
    cwd,
    stdio: Array(extraPipe ? 4 : 3).fill('pipe'),
    env: { ...Object.fromEntries(inherited), ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const exited = once(child, 'exit');
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  const kill = async (signal = 'SIGKILL') => {
    child.kill(signal);
    await exited;
  };
  onTestFinished(() => kill());
  return { child, output, ended, kill };
}

export function startCli(args: string[], options?: Options) {
  return startProgram(process.execPath, [cliPath, ...args], options);
}

/** Runs the built command to its end: `{ code, stdout, stderr }`. */
export function runCli(args: string[], options?: Options) {
  return startCli(args, options).ended;
}

/** The URL of a started `serve`, once it is ready. */
export function whenReady({ child, output, ended }): Promise<string> {
  return new Promise((resolve, reject) => {
    child.stdout.on('data', () => {
      const url = /ready at (https?:\/\/[^\s,]+)/.exec(output.stdout)?.[1];
      if (url) resolve(url);
    });
    ended.then(({ stderr }) => reject(new Error(`The server ended: ${stderr}`)));
  });
}

/** A server in a process of its own, for tests that kill or freeze it. Pass its `settings` to start it again. */
export async function spawnServer(given: Record<string, unknown> = {}, options?: Options) {
  const folder = await tempFolder();
  const settings = {
    port: 0,
    dataDir: join(folder, 'data'),
    ...given,
    database: 'database' in given ? given.database : await testDatabase(),
    tasks: { pollInterval: '100ms', maxBackoff: '200ms', ...given.tasks },
  };
  await writeFile(join(folder, 'config.json'), JSON.stringify(settings));
  const started = startCli(['serve', '--config', join(folder, 'config.json')], options);
  const url = await whenReady(started);
  return { ...started, url, settings, client: createClient({ url }) };
}
