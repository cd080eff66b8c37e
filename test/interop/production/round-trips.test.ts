// What a create and a commit cost where every request crosses a network.
import { expect, test } from 'vitest';
import { append, SCHEMA } from '../../iceberg/samples.js';
import { newPostgresSchema } from '../../support/database.js';
import { createBucket, s3Settings } from '../../support/interop.js';
import { startTestServer } from '../../support/server.js';
import { proxyHttp } from '../faults/proxies.js';
import { startNetwork } from './postgres.js';

const TABLES = '/iceberg/v1/namespaces/default/tables';

test('on PostgreSQL and S3, a commit makes 2 round trips and 1 request, and a create 7 and 2', async () => {
  const network = await startNetwork(await newPostgresSchema());
  let [database, storage] = [[], []];
  network.onSend = (text) =>
    database.push(
      text
        .match(/[a-z_]{5,}/g)
        ?.slice(0, 3)
        .join(' '),
    );
  const decide = ({ kind }) => void storage.push(kind);
  const s3 = { ...s3Settings(), endpoint: await proxyHttp('storage', s3Settings().endpoint, { decide }) };
  const server = await startTestServer({
    database: network.url,
    storage: { s3 },
    usage: { rate: 0 },
    tasks: { pollInterval: '1h' },
  });
  await server.client.alterCatalog({ name: 'main', set: { location: `s3://${await createBucket()}/main` } });
  // The tasks of a start would read the new tables too.
  const { db } = server.services;
  const busy = db.sql
    .selectFrom('tasks')
    .select('kind')
    .where((is) => is('due_at', '<=', db.now).or('lease', 'is not', null));
  await expect.poll(() => busy.execute()).toEqual([]);

  /** Background work and new connections add to a count now and then, so the lowest of several is taken. */
  async function cheapest(request: (i: number) => Promise<unknown>) {
    const costs = [];
    for (let i = 0; i < 8; i++) {
      [database, storage] = [[], []];
      await request(i);
      costs.push({ database, storage });
    }
    [database, storage] = [[], []];
    return {
      requests: costs.map((cost) => cost.storage),
      trips: costs.map((cost) => cost.database).sort((a, b) => a.length - b.length)[0],
    };
  }
  const post = async (path, body) => {
    const reply = await server.request('POST', path, body);
    expect(reply.status, reply.text).toBe(200);
    return reply.body.metadata;
  };

  // The first use of a bucket also asks for its region.
  await post(TABLES, { name: 'first', schema: SCHEMA });
  const create = await cheapest((i) => post(TABLES, { name: `t${i}`, schema: SCHEMA }));
  expect(create.trips).toHaveLength(7);
  expect(create.requests).toEqual(Array(8).fill(['list', 'write']));

  let { metadata } = (await server.request('GET', `${TABLES}/t0`)).body;
  // By now a load would look whether the metadata file is still there.
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const commit = await cheapest(async (i) => {
    metadata = await post(`${TABLES}/t0`, append(metadata, i + 1));
  });
  expect(commit.trips).toHaveLength(2);
  expect(commit.requests).toEqual(Array(8).fill(['write']));
});
