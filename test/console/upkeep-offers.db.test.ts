import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parquet, tree } from '../adopt/support.js';
import { TableBuilder } from '../maintenance/table-builder.js';
import { startTestServer } from '../support/server.js';

test('converting, cleaning and trimming are offered just where the server takes them', async () => {
  const { client, lake } = await startTestServer();
  const files = () => tree({ 'dt=2026-01-01/a.parquet': parquet() });
  const adopted = new TableBuilder(join(lake, 'events'));
  adopted.commit({ add: ['a'] });
  const byDay = { format: 'iceberg', columns: 'id long, dt date', partitionBy: 'dt' };
  await client.addTable({ name: 'adopted', location: adopted.save() });
  await client.createTable({ name: 'owned', ...byDay });
  await client.createTable({ name: 'no_gc', ...byDay, properties: { 'gc.enabled': 'false' } });
  await client.createTable({ name: 'flat', format: 'csv', columns: 'id long' });
  await client.addTable({ name: 'plain', location: files() });
  await client.addTable({ name: 'redirected', location: files(), properties: { 'write.data.path': lake } });

  const attempts = {
    cleanOwn: (name) => client.cleanTable({ name, dryRun: false }),
    applyTrim: (name) => client.trimTable({ name, column: 'dt', keep: '2020-01-01', dryRun: false }),
    convert: (name) => client.convertTable({ name, dryRun: true }),
  };
  const offered = [];
  for (const name of ['adopted', 'owned', 'no_gc', 'flat', 'plain', 'redirected']) {
    const { actions } = await client.getTableActions({ name });
    for (const [action, attempt] of Object.entries(attempts)) {
      const isOffered = actions[action] !== undefined && actions[action].obstacle === undefined;
      const isTaken = await attempt(name).then(Boolean, () => false);
      expect.soft(isOffered, `${action} ${name}`).toBe(isTaken);
      if (isOffered) offered.push(`${action} ${name}`);
    }
  }
  expect(offered).toEqual([
    'cleanOwn owned',
    'applyTrim owned',
    'applyTrim no_gc',
    'applyTrim plain',
    'convert plain',
    'applyTrim redirected',
  ]);
});
