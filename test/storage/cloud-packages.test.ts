import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spawnServer } from '../support/cli.js';
import { tempFolder } from '../support/database.js';
import { scriptedServer } from './scripted-server.js';

/** Module hooks that record each import of a cloud's library, and answer it as if that were not installed. */
const hooks = (log: string) => `
  import { appendFileSync } from 'node:fs';
  export function resolve(name, context, next) {
    if (!/^(@aws-sdk|@azure|@smithy|google-auth-library)/.test(name)) return next(name, context);
    appendFileSync(${JSON.stringify(log)}, name + '\\n');
    return next('not-installed', context);
  }`;

test("a server loads no cloud's library until a location needs it, and names one that is missing", async () => {
  const folder = await tempFolder();
  const log = join(folder, 'imports');
  await writeFile(log, '');
  await writeFile(join(folder, 'hooks.mjs'), hooks(log));
  await writeFile(
    join(folder, 'register.mjs'),
    "(await import('node:module')).register('./hooks.mjs', import.meta.url);",
  );
  const { endpoint } = await scriptedServer(['']);
  const [azure, google] = ['abfss://c@lake.dfs.core.windows.net', 'gs://b'];
  const stores = {
    a: { prefixes: [azure], endpoint, accountKey: 'a2V5', sas: { scope: 'directory' } },
    g: { prefixes: [google], endpoint, anonymous: true },
  };
  const env = { NODE_OPTIONS: `--import ${join(folder, 'register.mjs')}` };
  const { url } = await spawnServer({ storage: { stores } }, { env });
  const create = async (name, location?) => {
    const body = JSON.stringify({ name, location, schema: { type: 'struct', fields: [] } });
    const headers = { 'content-type': 'application/json' };
    return (await fetch(`${url}/iceberg/v1/namespaces/default/tables`, { method: 'POST', headers, body })).json();
  };

  expect(await create('local')).toHaveProperty('metadata-location');
  expect(await readFile(log, 'utf8')).toBe('');

  expect((await create('a', `${azure}/t`)).error.message).toContain('package @azure/storage-blob is not installed');
  expect((await create('g', `${google}/t`)).error.message).toContain('package google-auth-library is not installed');
  expect(new Set((await readFile(log, 'utf8')).trim().split('\n'))).toEqual(
    new Set(['@azure/storage-blob', 'google-auth-library']),
  );
});
