// Several servers on one PostgreSQL, each test with one fault at a chosen moment.
import { expect, test } from 'vitest';
import { icebergPath, type Request, until, WARDEN } from './client.js';
import { createCluster, type Member, send } from './cluster.js';
import { ICEBERG_SCHEMA } from './iceberg-files.js';
import type { Fault } from './proxies.js';
import { prefixOf } from './store.js';
import { PARQUET } from './table-operations.js';

/** Time limits that no healthy request meets, even on a loaded machine. */
const PATIENT = { timeLimit: '1m', lease: '10s' };

async function succeed(member: Member, ...request: Request) {
  const reply = await send(member, ...request);
  expect(reply.status, JSON.stringify(reply)).toBeOneOf([200, 204]);
  return reply.body;
}

/** One server, and the schema `lake.s` on S3. */
async function startWithSchema() {
  const cluster = await createCluster();
  const member = await (await cluster.addMember(PATIENT)).start();
  const properties = { location: `${cluster.store.roots[0]}/lake` };
  await succeed(member, 'POST', `${WARDEN}/catalogs`, { name: 'lake', properties });
  await succeed(member, 'POST', `${WARDEN}/schemas`, { name: 'lake.s' });
  return { cluster, member };
}

test('servers that start together on an empty database migrate it once', async () => {
  const cluster = await createCluster();
  const members = await Promise.all([1, 2, 3].map(() => cluster.addMember(PATIENT)));
  // Each is held as it begins to migrate, until all have found the database empty.
  const waiting: Member[] = [];
  for (const member of members) {
    member.interceptor.decide = ({ body }) => {
      if (!body.includes('begin isolation level read committed') || waiting.includes(member)) return undefined;
      member.process?.child.kill('SIGSTOP');
      if (waiting.push(member) === members.length) for (const each of waiting) each.process?.child.kill('SIGCONT');
      return undefined;
    };
  }
  await Promise.all(members.map((member) => member.start()));

  expect(waiting).toHaveLength(3);
  const versions = (await cluster.query('select version from migrations order by 1')).map((row) => Number(row.version));
  expect(versions.length).toBeGreaterThan(0);
  expect(versions).toEqual(versions.map((_, i) => i + 1));
  expect(await cluster.query('select kind from entities order by id')).toEqual(
    ['metalake', 'catalog', 'schema'].map((kind) => ({ kind })),
  );
  for (const member of members) await succeed(member, 'GET', `${WARDEN}/schemas/main.default`);
});

test("a frozen server's reclaim is taken over, and it deletes nothing when it wakes", async () => {
  const { cluster, member: frozen } = await startWithSchema();
  const table = { name: 'lake.s.t', ...PARQUET };
  const { location } = await succeed(frozen, 'POST', `${WARDEN}/tables`, table);
  const key = `${prefixOf(location)}day=2026-01-01/hour=1/part-0`;
  await cluster.store.put(key, 'rows');

  // It freezes with a listing of the file on its way to it.
  let isFrozen = false;
  frozen.interceptor.decide = ({ kind }) => {
    if (kind === 'list') isFrozen = frozen.process?.child.kill('SIGSTOP') === true;
    return undefined;
  };
  const dropping = send(frozen, 'DELETE', `${WARDEN}/tables/lake.s.t`);
  await expect.poll(() => isFrozen).toBe(true);
  const other = await (await cluster.addMember(PATIENT)).start();
  const ledger = () => cluster.query('select state, taken_over::int from ledger');
  await expect.poll(ledger, { timeout: 120_000 }).toEqual([{ state: 'released', taken_over: 1 }]);
  expect(await cluster.store.list()).toEqual([]);

  const derived = await succeed(other, 'POST', `${WARDEN}/tables`, table);
  expect(prefixOf(derived.location)).not.toBe(prefixOf(location));
  // Asked for by name, the old path is given out, and gets a file with the very name that the frozen server listed.
  await succeed(other, 'POST', `${WARDEN}/tables`, { ...table, name: 'lake.s.heir', location });
  await cluster.store.put(key, 'rows');
  frozen.interceptor.decide = () => undefined;
  frozen.process?.child.kill('SIGCONT');
  expect((await dropping).status).toBe(200);
  // A graceful stop waits for its tasks.
  await frozen.process?.kill('SIGTERM');
  expect(await cluster.store.list()).toEqual([key]);
});

test('readiness follows the database down and up, and liveness does not', async () => {
  const member = await (await (await createCluster()).addMember({ timeLimit: '5s' })).start();
  const status = async (probe: string) => (await send(member, 'GET', `/health/${probe}`)).status;
  for (const fault of ['fail', 'hang'] as const) {
    await expect.poll(() => status('ready')).toBe(200);
    member.interceptor.decide = () => fault;
    expect([await status('ready'), await status('live')]).toEqual([503, 200]);
    member.interceptor.decide = () => undefined;
  }
  await expect.poll(() => status('ready')).toBe(200);
  await expect.poll(async () => (await send(member, 'GET', `${WARDEN}/catalogs`)).status).toBe(200);
});

test.each(['fail', 'hang'] as const)('SIGTERM ends a server whose database calls %s', async (fault) => {
  const member = await (await (await createCluster()).addMember()).start();
  member.interceptor.decide = () => fault;
  expect((await send(member, 'GET', '/health/ready')).status).toBe(503);
  await member.process.kill('SIGTERM');
  expect((await member.process.ended).code).toBe(0);
});

test('a change whose commit is saved, but whose reply is lost, is never a 4xx', async () => {
  const { cluster, member } = await startWithSchema();
  await succeed(member, 'PATCH', `${WARDEN}/catalogs/lake`, { set: { 'drop-retention': '1h' } });
  const commit = (value: string) => ({ updates: [{ action: 'set-properties', updates: { value } }] });
  const gravitino = '/api/metalakes/default/catalogs/lake/schemas';

  for (const after of [undefined, 'fail'] as (Fault | undefined)[]) {
    const [t, i] = after ? ['t2', 'i2'] : ['t1', 'i1'];
    const changes: Request[] = [
      ['POST', `${WARDEN}/tables`, { name: `lake.s.${t}`, ...PARQUET }],
      ['PATCH', `${WARDEN}/tables/lake.s.${t}`, { newName: `${t}x` }],
      ['DELETE', `${WARDEN}/tables/lake.s.${t}x`],
      ['POST', `${WARDEN}/dropped-tables/lake.s.${t}x/undrop`, {}],
      ['POST', gravitino, { name: t }],
      ['POST', `/lance/v1/namespace/lake$${i}/create`, {}],
      ['POST', '/paimon/v1/default.lake/databases', { name: `p${t}` }],
      ['POST', icebergPath('lake.s'), { name: i, schema: ICEBERG_SCHEMA }],
      ['POST', icebergPath(`lake.s.${i}`), commit('new')],
    ];
    for (const request of changes) {
      const audited = async () => Number((await cluster.query('select count(*) from audit'))[0].count);
      const before = await audited();
      // A change ends with its audit row. With `after`, the server cannot even look up what happened.
      let ending: unknown;
      let lost = false;
      member.interceptor.decide = ({ service, kind, body, session }) => {
        if (lost) return service === 'database' ? after : undefined;
        if (body.includes('insert_into_audit')) ending = session;
        if (session !== ending || kind !== 'commit') return undefined;
        lost = true;
        return 'lose';
      };
      const reply = await send(member, ...request);
      member.interceptor.decide = () => undefined;
      const what = JSON.stringify({ request, reply });
      expect(lost, what).toBe(true);
      expect(reply.status, what).toBeOneOf([200, 500]);
      expect(await audited(), what).toBe(before + 1);
      await expect.poll(async () => (await send(member, 'GET', '/health/ready')).status).toBe(200);
    }
    const loaded = await succeed(member, 'GET', icebergPath(`lake.s.${i}`));
    expect(loaded.metadata.properties.value).toBe('new');
    expect(await cluster.store.list()).toContain(prefixOf(loaded['metadata-location']).slice(0, -1));
  }
});

test('a repair that saved its changes and then lost its lock is not a 4xx', async () => {
  const { cluster, member } = await startWithSchema();
  const { location } = await succeed(member, 'POST', `${WARDEN}/tables`, { name: 'lake.s.t', ...PARQUET });
  await cluster.store.put(`${prefixOf(location)}day=2026-01-01/hour=1/part-0`, 'rows');
  let [audited, isFrozen] = [false, false];
  member.interceptor.decide = ({ kind, body }) => {
    audited ||= body.includes('insert_into_audit');
    if (audited && kind === 'commit' && !isFrozen) isFrozen = member.process?.child.kill('SIGSTOP') === true;
    return undefined;
  };
  const repairing = send(member, 'POST', `${WARDEN}/tables/lake.s.t/partitions/repair`, { dryRun: false });
  await expect.poll(() => isFrozen).toBe(true);
  const held = 'select key from lock_keys where expires_at > extract(epoch from now()) * 1000';
  await expect.poll(() => cluster.query(held)).toEqual([]);
  member.process?.child.kill('SIGCONT');

  const reply = await repairing;
  expect((await succeed(member, 'GET', `${WARDEN}/tables/lake.s.t/partitions`)).items).toHaveLength(1);
  expect(reply).toMatchObject({ status: 500, body: { error: { type: 'unknown-outcome' } } });
});

test('a create that stalls until its location expires is not answered as if the table existed', async () => {
  const { cluster, member } = await startWithSchema();
  // One stall is while the location is claimed, and the other just before the table takes it.
  for (const stalled of ['list', 'write']) {
    member.interceptor.witness = async ({ kind }) => {
      if (kind !== stalled) return;
      member.interceptor.witness = undefined;
      await until('the expiry', async () => {
        await cluster.query('update ledger set expires_at = 0');
        await cluster.query("update tasks set due_at = 0 where kind = 'location.expire' and lease is null");
        return (await cluster.query("select 1 from ledger where state = 'pending'")).length === 0;
      });
    };
    // A path that the client chooses is claimed before it is listed.
    const location = stalled === 'list' ? `${cluster.store.roots[0]}/chosen` : undefined;
    const reply = await send(member, 'POST', icebergPath('lake.s'), { name: 't', schema: ICEBERG_SCHEMA, location });
    expect(reply).toMatchObject({ status: 503, body: { error: { message: expect.stringContaining('given up') } } });
    expect(await cluster.store.list()).toEqual([]);
  }
  await succeed(member, 'POST', icebergPath('lake.s'), { name: 't', schema: ICEBERG_SCHEMA });
});
