import { expect, test } from 'vitest';
import { SCHEMAS, startApi, TABLES } from './api.js';

const JAVA = { 'x-client-version': '2.0.0' };
const OLD_JAVA = { 'user-agent': 'Apache-HttpClient/5.2.1 (Java/17)' };

test("a plus is a space in the Java client's paths, and itself in anyone else's", async () => {
  const { ok, call } = await startApi();
  for (const name of ['my db', 'my+db']) await ok('POST', SCHEMAS, { name });
  const found = async (path, headers?) => (await ok('GET', `${SCHEMAS}/${path}`, undefined, headers)).schema.name;
  for (const headers of [JAVA, OLD_JAVA]) {
    expect([await found('my+db', headers), await found('my%2Bdb', headers)]).toEqual(['my db', 'my+db']);
  }
  expect([await found('my+db'), await found('my%20db')]).toEqual(['my+db', 'my db']);

  // A drop that is sent again must not reach the other schema. A read may.
  const drop = async (headers?) => (await call('DELETE', `${SCHEMAS}/my+db`, undefined, headers)).dropped;
  expect([await drop(), await drop(), await found('my+db'), await drop(JAVA)]).toEqual([true, false, 'my db', true]);
  expect((await call('GET', `${SCHEMAS}/my+db`)).message).toContain('my+db');
});

test('partitions, statistics and jobs read their names in the same way', async () => {
  const { ok, createTable } = await startApi();
  await createTable('my table', {}, { partitioning: [{ strategy: 'identity', fieldName: ['dt'] }] });
  const values = [{ type: 'literal', dataType: 'string', value: 'New York' }];
  const partitions = [{ type: 'identity', fieldNames: [['dt']], values }];
  await ok('POST', `${TABLES}/my+table/partitions`, { partitions }, JAVA);
  const { partition } = await ok('GET', `${TABLES}/my+table/partitions/dt%3DNew+York`, undefined, JAVA);
  expect(partition.name).toBe('dt=New York');
  await ok('GET', '/metalakes/ml/objects/table/lake.sales.my+table/statistics', undefined, JAVA);
  await ok('POST', '/metalakes', { name: 'my lake' });
  await ok('GET', '/metalakes/my+lake/jobs/templates', undefined, JAVA);
});
