import { expect, it } from 'vitest';
import { asText, formatCsv } from '../../src/cli/csv.js';
import { startTestServer } from '../support/server.js';
import { createFilled, onDisk } from './support.js';

it('shows usage as a table, as JSON and as CSV, and sizes with tables', async () => {
  const { client, cli } = await startTestServer();
  await client.alterSchema({ name: 'default', set: { 'quota.bytes': '4KB' } });
  const folder = await createFilled(client, 'orders', 3072, { properties: { team: '=SUM(1,"2")' } });
  await createFilled(client, 'notes', 512);
  const unmeasured = await cli('usage');
  expect(unmeasured.stdout).toMatch(/^default\.main( +-){6} +\(2 not measured\)$/m);
  expect(unmeasured.stderr).toContain('--refresh');

  const { stdout, code } = await cli('usage', '--refresh', '--by', 'table', '--since', '7d');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^default\.main\.default\.orders +3 KiB( +0 B){3} +3 KiB +1 +\+3 KiB +2.*Z$/m);
  expect(stdout).toMatch(/^\(total\) +3\.5 KiB/m);
  expect(stdout).toMatch(/^default\.main\.default +3\.5 KiB +4 KiB +87% +warning$/m);

  const [csv, json, daily, shown, listed, preview] = await Promise.all([
    cli('usage', '--by', 'team', '--csv'),
    cli('usage', '--json'),
    cli('usage', '--daily', '--csv'),
    cli('table', 'show', 'orders'),
    cli('table', 'list'),
    cli('table', 'drop', 'orders', '--dry-run'),
  ]);
  expect(csv.stdout.replace(/\d{4}-.*Z/g, 'TIME').split('\n')).toEqual([
    'team,live_bytes,history_bytes,dropped_bytes,kept_bytes,total_bytes,files,measured_at,locations,stale,unmeasured',
    `"'=SUM(1,""2"")",3072,0,0,0,3072,1,TIME,1,0,0`,
    ',512,0,0,0,512,1,TIME,1,0,0',
    '',
  ]);
  expect(JSON.parse(json.stdout)).toEqual(await client.getUsage({}));
  expect(daily.stdout).toMatch(/^day,total_bytes,default\.main\n[\d-]{10},3584,3584\n/);
  expect(shown.stdout).toMatch(/^Size: +3 KiB in 1 file, measured at 2/m);
  expect(listed.stdout).toMatch(/notes .* 512 B$/m);
  expect(preview.stdout).toMatch(/^Would free 3 KiB in 1 file at .*, at 2.*Z\.$/m);
  expect((await client.listTables({})).items).toHaveLength(2);
  expect(onDisk(folder).bytes).toBe(3072);
});

it('keeps names text in a spreadsheet', () => {
  const changed = ['=1+1', '+1', '-1', '@a', '\t=1', ' =1', '007', '1e5', '3/4', 'Dec-1', 'march 2', 'TRUE', "'a"];
  expect(changed.map(asText)).toEqual(changed.map((name) => `'${name}`));
  const unchanged = ['', 'sales', 'marketing', '_tmp', 'équipe', 'default.main.2024'];
  expect(unchanged.map(asText)).toEqual(unchanged);
  expect(formatCsv([['a;=1', 'b\n=1', -5, undefined]])).toBe('"a;=1","b\n=1",-5,');
});
