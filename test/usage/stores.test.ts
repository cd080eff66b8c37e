import { expect, test } from 'vitest';
import { scriptedServer } from '../storage/scripted-server.js';
import { startTestServer } from '../support/server.js';
import { refresh } from './support.js';

test('an empty table is measured in a store that covers only a prefix of its bucket', async () => {
  const { endpoint } = await scriptedServer([
    (response, { url }) => {
      if (url.includes('/o?')) response.end('{"kind":"storage#objects"}');
      else response.writeHead(404).end('{"error":{"message":"No such object"}}');
    },
  ]);
  const stores = { team: { prefixes: ['gs://lake/team'], endpoint, anonymous: true } };
  const { client } = await startTestServer({ storage: { stores } });
  await client.createTable({ name: 't', format: 'parquet', columns: 'id long', location: 'gs://lake/team/t' });
  expect(await refresh(client)).toMatchObject({ measured: 1, failures: [] });
  expect((await client.getTable({ name: 't' })).size).toMatchObject({ bytes: 0, stale: false });
});
