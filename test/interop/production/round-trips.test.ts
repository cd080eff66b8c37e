// What a create, a commit and a sign-in cost where every request crosses a network.
import { expect, test } from 'vitest';
import { append, SCHEMA } from '../../iceberg/samples.js';
import { newPostgresSchema } from '../../support/database.js';
import { createBucket, s3Settings } from '../../support/interop.js';
import { startSecuredServer } from '../../support/secured.js';
import { caller, startTestServer } from '../../support/server.js';
import { proxyHttp } from '../faults/proxies.js';
import { startNetwork } from './postgres.js';

const TABLES = '/iceberg/v1/namespaces/default/tables';

test('on PostgreSQL and S3, a commit makes 2 round trips and 1 request, and a create 4 and 2', async () => {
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
  expect(create.trips).toHaveLength(4);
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

test('a session with groups and a role deep in the tree is checked in 1 round trip', async () => {
  const network = await startNetwork(await newPostgresSchema());
  const { admin, services, request } = await startSecuredServer({ database: network.url });
  for (const name of ['a', 'a:b', 'a:b:c']) await admin.createSchema({ name });
  await admin.grantRole({ user: 'group:etl', role: 'reader', kind: 'schema', name: 'a:b:c' });
  const token = await services.tokens.create(caller, { principal: 'ada', groups: ['etl'] });
  const headers = { authorization: `Bearer ${(await services.tokens.exchange(token.secret, 600_000)).secret}` };
  const counts = [];
  for (let i = 0; i < 8; i++) {
    let count = 0;
    network.onSend = () => void count++;
    expect((await request('GET', '/iceberg/v1/namespaces/a%1Fb', undefined, headers)).status).toBe(200);
    counts.push(count);
  }
  // The other one looks up the name.
  expect(Math.min(...counts)).toBe(2);
});
