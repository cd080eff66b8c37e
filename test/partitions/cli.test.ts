import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { splitScript } from '../../src/sql/script.js';
import { runCli } from '../support/cli.js';
import { caller } from '../support/server.js';
import { numbered, startLake } from './lake.js';

test('repair previews until --apply, and list shows the result', async () => {
  const { cli, table } = await startLake();
  const t = await table('n int', ['n=1', 'n=2', 'n=x']);
  const preview = await cli('partition', 'repair', 't');
  expect(preview.stdout).toMatch(/^n=1 +ADD +DRY_RUN$/m);
  expect(preview.stderr).toBe(
    'Found 2 partitions: 2 to add, 1 skipped. This was a dry run: add --apply to make the changes.\n',
  );
  const applied = await cli('partition', 'repair', 't', '--mode', 'sync', '--scope', 'n=2', '--apply', '--json');
  expect(JSON.parse(applied.stdout)).toMatchObject({ dryRun: false, totals: { added: 1 } });
  expect((await cli('partition', 'list', 't', '--where', 'n > 1')).stdout).toMatch(
    new RegExp(`^n=2 +- +- +- +${t.root}/n=2$`, 'm'),
  );
  expect(await cli('partition', 'repair', 't', '--mode', 'all')).toMatchObject({ code: 2 });
  await t.remove('');
  expect(await cli('partition', 'repair', 't', '--apply')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: .*Nothing was changed\n$/),
  });
});

test('more than one reply holds is listed and streamed whole', async () => {
  const { cli, table } = await startLake();
  const t = await table('n int');
  await t.add(numbered(10_050, (i) => ({ n: `${i}` })));
  const listed = JSON.parse((await cli('partition', 'list', 't', '--json')).stdout);
  expect(listed.map(({ name }) => name)).toEqual(numbered(10_050, (i) => `n=${i}`));
  const { stdout, stderr, code } = await cli(
    'partition',
    'repair',
    't',
    '--mode',
    'drop',
    '--all',
    '--json',
    '--apply',
  );
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).status),
  ).toEqual(Array(10_050).fill('UNREGISTERED'));
  expect([code, stderr]).toEqual([0, 'Found 0 partitions: 10,050 dropped.\n']);
});

test('a stream reports progress, and a client that leaves ends the repair and frees the lock', async () => {
  const { client, table, hooks, services } = await startLake();
  const t = await table('a int, b int', ['a=1/b=1']);
  let serverSignal: AbortSignal;
  const { repair } = services.partitions;
  services.partitions.repair = (asking, ...rest) => {
    serverSignal = asking.signal;
    return repair(asking, ...rest);
  };
  hooks.list = (location) =>
    new Promise((resolve) =>
      location === t.root ? setTimeout(resolve, 150) : serverSignal.addEventListener('abort', resolve),
    );
  for await (const event of client.streamPartitionRepair({ name: 't', dryRun: false })) {
    expect(event).toEqual({ event: 'progress', phase: 'scan', done: 1, total: 2 });
    break;
  }
  await services.tableLocks.hold(caller, t.id, { purpose: 'test', waitMs: 30_000 }, async () => {});
  expect(await t.names()).toEqual([]);
});

test('sql takes an argument, standard input, or a file as Windows saves it', async () => {
  const { cli, table, url, lake } = await startLake();
  const t = await table('k string', ['k=a;b']);
  expect((await cli('sql', 'MSCK REPAIR TABLE t')).stdout).toMatch(/^k=a;b +ADD +REGISTERED$/m);
  const piped = await runCli(['sql', '--json', '--url', url], {
    input: "SHOW PARTITIONS t PARTITION (k = 'a;b'); -- that's all",
  });
  expect(JSON.parse(piped.stdout).rows).toEqual([['k=a;b']]);

  const file = join(lake, 'script.sql');
  const script = [
    "\ufeffALTER TABLE t ADD PARTITION (k = 'é');",
    '/* ; */',
    '  SHOW TABLES;',
    "ALTER TABLE t ADD PARTITION (k = 'never')",
  ];
  await writeFile(file, script.join('\r\n'), 'utf16le');
  const { code, stderr } = await cli('sql', '--file', file);
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/statement 2 of 3.*\nerror: Syntax error at line 3, column 8/),
  ]);
  expect(await t.names()).toEqual(['k=a;b', 'k=é']);
});

test('a statement is unfinished until a semicolon outside quotes and comments', () => {
  for (const text of ["a ';", 'a `;', 'a /* ;', 'a -- ;', "a 'it''s;'"]) {
    expect(splitScript(text)).toEqual({ statements: [], unfinished: { text, line: 1 } });
  }
  expect(splitScript(' ;; -- nothing')).toEqual({ statements: [] });
});
