import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parseJson } from '../../../src/support/json.js';
import { newTable, smallFiles } from '../../maintenance/built-table.js';
import { startMaintained } from '../../maintenance/maintained.js';
import { runPython } from '../../support/interop.js';

test('Gravitino’s Python client reads, writes and drops statistics', async () => {
  const server = await startMaintained();
  const table = newTable();
  table.commit({ add: smallFiles(3) });
  await server.register('t', table);
  await server.ended(
    (await server.client.runJob({ template: 'builtin-table-update-stats', jobConf: { table: 't' } })).run,
  );
  const script = fileURLToPath(new URL('statistics_client.py', import.meta.url));
  const { refusal, dropped, values } = parseJson(await runPython('gravitino', script, [server.url]));
  expect([refusal, dropped]).toEqual([expect.stringContaining('custom-'), true]);
  expect(values).toMatchObject({
    'custom-id': 2n ** 62n + 1n,
    'custom-data-file-number': 3,
    'custom-total-file-size': 3000,
  });
  expect(values).not.toHaveProperty('custom-file-number');
});
