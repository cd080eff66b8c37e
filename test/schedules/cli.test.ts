import { expect, test } from 'vitest';
import { startJobs } from '../jobs/server.js';
import { echo } from './support.js';

test('a schedule from its creation to its deletion', async () => {
  const { cli, register, client } = await startJobs();
  await register(echo);
  await client.createTable({ name: 't', format: 'csv', columns: 'id int' });
  const schedule = async (...args) => {
    const { code, stdout, stderr } = await cli('schedule', ...args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const create = [
    'create',
    'nightly',
    'echo',
    '--cron',
    '0 30 2 * * * 2999',
    '--timezone',
    'Asia/Tokyo',
    '--table',
    't',
    'word=hi',
  ];
  expect(await schedule(...create)).toMatch(/^Next: +2999-01-01 02:30:00, 2999-01-02 02:30:00, /m);
  expect(await schedule(...create, '--if-not-exists')).toBe(
    'The schedule nightly already exists, and was left as it is.\n',
  );
  expect(await schedule('run', 'nightly', '--at', '2026-01-31 20:00', '--wait')).toBe(
    '2026-01-31T20:00:00Z 2026-02-01 hi\n',
  );
  expect(await schedule('show', 'nightly')).toMatch(/^2026-02-01 05:00:00 +manual +job-1 +succeeded$/m);
  await schedule('pause', 'nightly');
  expect(await schedule('list')).toMatch(/^nightly +echo +0 30 2 \* \* \* 2999 +Asia\/Tokyo +paused +succeeded/m);
  const changes = [
    '--watch',
    't',
    '--event',
    'table.alter',
    '--no-table',
    '--unset',
    'word',
    '--retries',
    '2',
    '--json',
  ];
  const altered = JSON.parse(await schedule('alter', 'nightly', ...changes));
  expect(altered).toMatchObject({ watch: 'default.main.default.t', events: ['table.alter'], retries: 2, paused: true });
  expect([altered.table, altered.cron, altered.jobConf]).toEqual([undefined, undefined, {}]);
  expect(await schedule('resume', 'nightly')).toMatch(/^State: +active$/m);
  expect(await schedule('delete', 'nightly')).toBe('Deleted the schedule nightly.\n');
});
