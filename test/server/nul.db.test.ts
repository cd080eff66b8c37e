import { expect, it } from 'vitest';
import { startTestServer } from '../support/server.js';

const NUL = 'a\0b';
const V1 = '/warden/v1';
const schema = { type: 'struct', fields: [{ id: 1, name: 'id', type: 'long', required: false }] };

it('refuses a NUL character in text that is stored or searched for', async () => {
  const { client, request } = await startTestServer();
  await client.createTable({ name: 't', format: 'csv', columns: 'id int, k string', partitionBy: 'k' });
  const table = { name: 'u', format: 'csv', columns: 'id int' };
  const requests = [
    [`POST ${V1}/schemas`, { name: 's', comment: NUL }],
    [`POST ${V1}/tables`, { ...table, comment: NUL }],
    [`POST ${V1}/tables`, { ...table, location: `/${NUL}` }],
    [`PATCH ${V1}/tables/t`, { comment: NUL }],
    [`GET ${V1}/tables?search=a%00b`],
    [`GET ${V1}/audit?user=a%00b`],
    [`POST ${V1}/tokens`, { user: 'ada', comment: NUL }],
    [`POST ${V1}/grants`, { user: NUL, role: 'reader', kind: 'catalog', name: 'main' }],
    [`POST ${V1}/locks`, { table: 't', purpose: NUL }],
    [`POST ${V1}/policies`, { policy: 'p', type: 'expiry', comment: NUL }],
    [`POST ${V1}/templates`, { template: { name: 'j', jobType: 'shell', executable: '/bin/sh', arguments: [NUL] } }],
    ['POST /iceberg/v1/namespaces', { namespace: ['s'], properties: { comment: NUL } }],
    ['POST /iceberg/v1/namespaces/default/tables', { name: 'u', schema, properties: { comment: NUL } }],
    ['POST /paimon/v1/default.main/databases', { name: 's', options: { comment: NUL } }],
  ];
  for (const [line, body] of requests) {
    const [method, path] = line.split(' ');
    const { status, text } = await request(method, path, body);
    expect.soft(status, `${line}: ${text}`).toBe(400);
  }
  expect((await client.listTables({})).items).toHaveLength(1);
});

it('keeps one in a property, which is stored escaped', async () => {
  const { client } = await startTestServer();
  await client.createSchema({ name: 's', properties: { [NUL]: NUL } });
  expect((await client.getSchema({ name: 's' })).properties).toEqual({ [NUL]: NUL });
});
