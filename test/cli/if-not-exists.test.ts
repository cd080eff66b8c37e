import { expect, it } from 'vitest';
import { parquet, startAdopting, tree } from '../adopt/support.js';
import { SCHEMA } from '../iceberg/samples.js';

const template = (comment) =>
  `${tree({ 't.yaml': `name: t\njobType: shell\nexecutable: /bin/true\ncomment: ${comment}\n` })}/t.yaml`;
const create = (noun, name, ...more) => [
  noun,
  name,
  (comment) => [noun, 'create', name, ...more, '--comment', comment],
];

it.each([
  create('metalake', 'm'),
  create('catalog', 'c'),
  create('schema', 's'),
  create('table', 't', '--columns', 'id long'),
  create('policy', 'p', 'expiry'),
  ['table', 't', (comment) => ['table', 'add', 't', tree({ 'a.parquet': parquet() }), '--comment', comment]],
  ['template', 't', (comment) => ['template', 'register', template(comment)]],
])('--if-not-exists creates a %s once, and then leaves it as it is (%#)', async (noun, name, command) => {
  const { cli } = await startAdopting();
  const show = async () => (await cli(noun, 'show', name, '--json')).stdout;
  const first = await cli(...command('first'), '--if-not-exists', '--json');
  expect(JSON.parse(first.stdout).existed).toBeUndefined();
  const before = await show();
  expect(before).toContain('first');
  expect(await cli(...command('second'), '--if-not-exists')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('already exists, and was left as it is'),
  });
  expect(await show()).toBe(before);
});

it('is needed, holds for callers that race, and hides no other failure', async () => {
  const { client, request, add, refusal } = await startAdopting();
  const replies = await Promise.all([1, 2, 3].map(() => client.createSchema({ name: 's', ifNotExists: true })));
  expect(replies.filter(({ existed }) => !existed)).toHaveLength(1);
  await expect(client.createSchema({ name: 's' })).rejects.toMatchObject({ status: 409 });

  const root = tree({ 'a.parquet': parquet() });
  await add(root, { name: 't' });
  expect(await add(root, { name: 't', ifNotExists: true })).toMatchObject({ existed: true, format: 'parquet' });
  expect(await refusal(root, { ifNotExists: true })).toContain('ROOT');

  const version = { 'version-id': 1, 'schema-id': 0, 'timestamp-ms': 1, summary: {}, 'default-namespace': [] };
  const representations = [{ type: 'sql', sql: 'select 1', dialect: 'spark' }];
  const view = { name: 'v', schema: SCHEMA, 'view-version': { ...version, representations }, properties: {} };
  expect((await request('POST', '/iceberg/v1/main/namespaces/default/views', view)).status).toBe(200);
  const table = { name: 'v', format: 'parquet', columns: 'id long', ifNotExists: true };
  await expect(client.createTable(table)).rejects.toMatchObject({ status: 409 });
});
