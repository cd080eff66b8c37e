import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, onTestFinished, test } from 'vitest';
import { setFlag } from '../../../src/db/flags.js';
import { openDatabase } from '../../../src/db/open.js';
import { runCli, spawnServer } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { postgresUrl } from '../../support/interop.js';
import { send, startTestServer } from '../../support/server.js';
import { PARQUET } from '../faults/table-operations.js';
import { newDatabase, query, startNetwork, startPgBouncer } from './postgres.js';

const TABLES = '/iceberg/v1/namespaces/default/tables';
const schema = { type: 'struct', fields: [{ id: 1, name: 'id', type: 'long', required: false }] };
const create = ({ url }, name) => send(url + TABLES, 'POST', { name, schema });
const commit = ({ url }, name, value) =>
  send(`${url}${TABLES}/${name}`, 'POST', { updates: [{ action: 'set-properties', updates: { value } }] });
const statuses = async (replies) => (await Promise.all(replies)).map(({ status }) => status);

async function open(url: string, timeout = 60_000) {
  const db = await openDatabase(url, timeout);
  onTestFinished(() => db.close());
  return db;
}

describe('behind PgBouncer', () => {
  test.each([
    ['its defaults', {}, ''],
    ['transaction pooling', { pool_mode: 'transaction', default_pool_size: '2' }, '?prepare=false'],
  ])('with %s, the server creates, commits, repairs and drops', async (_, settings, options) => {
    const server = await spawnServer({ database: (await startPgBouncer(await newDatabase(), settings)) + options });
    const warden = (method, path, body?) => send(`${server.url}/warden/v1${path}`, method, body);
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    expect(await statuses(names.map((name) => create(server, name)))).toEqual(Array(6).fill(200));
    expect(await statuses(names.map((name) => commit(server, name, name)))).toEqual(Array(6).fill(200));
    expect((await send(`${server.url}${TABLES}/c`, 'GET')).body.metadata.properties.value).toBe('c');

    const { location } = (await warden('POST', '/tables', { name: 'main.default.plain', ...PARQUET })).body;
    mkdirSync(join(location, 'day=2026-01-01/hour=1'), { recursive: true });
    writeFileSync(join(location, 'day=2026-01-01/hour=1/part-0'), 'rows');
    await warden('POST', '/tables/main.default.plain/partitions/repair', { dryRun: false });
    expect((await warden('GET', '/tables/main.default.plain/partitions')).body.items).toHaveLength(1);
    expect((await runCli(['table', 'drop', 'plain', '--now', '--url', server.url])).code).toBe(0);
    await expect.poll(() => existsSync(location)).toBe(false);
  });

  test.each(['session', 'transaction'])('with %s pooling, a frozen server loses its transaction', async (mode) => {
    const direct = await newDatabase();
    await open(direct);
    const db = await open(`${await startPgBouncer(direct, { pool_mode: mode })}?prepare=false`, 1500);
    const frozen = db.transaction(async (tx) => {
      await setFlag(tx, 'retired', 'frozen');
      // This waits for the row's lock.
      await query(direct, "insert into flags values ('retired', 'other')");
    });
    await expect(frozen).rejects.toThrow(/database/);
    expect(await query(direct, "select value from flags where name = 'retired'")).toEqual([{ value: 'other' }]);
  });
});

test('a certificate from a private CA is refused with advice, and each piece of advice works', async () => {
  const folder = await tempFolder();
  const openssl = (words: string) => execFileSync('openssl', words.split(' '), { cwd: folder, stdio: 'ignore' });
  const newCertificate = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2';
  openssl(`${newCertificate} -subj /CN=ca -keyout ca.key -out ca.pem`);
  openssl(
    `${newCertificate} -subj /CN=db -addext subjectAltName=DNS:localhost -CA ca.pem -CAkey ca.key -keyout db.key -out db.pem`,
  );
  for (const path of [folder, join(folder, 'db.key')]) chmodSync(path, 0o755);
  const url = await startPgBouncer(await newDatabase(), {
    client_tls_sslmode: 'require',
    client_tls_cert_file: join(folder, 'db.pem'),
    client_tls_key_file: join(folder, 'db.key'),
  });
  const ca = `sslrootcert=${join(folder, 'ca.pem')}`;
  await expect(spawnServer({ database: `${url}?sslmode=require` })).rejects.toThrow(
    /unable to verify.*Add sslrootcert=FILE to the URL.*sslmode=no-verify/,
  );
  await open(`${url.replace('127.0.0.1', 'localhost')}?sslmode=require&${ca}`);
  await open(`${url}?sslmode=no-verify`);
  await expect(open(`${url}?sslmode=require&${ca}`)).rejects.toThrow('add uselibpqcompat=true&sslmode=verify-ca');
  await open(`${url}?uselibpqcompat=true&sslmode=verify-ca&${ca}`);
});

describe('a server that takes no writes', () => {
  test('is a 503, also for readiness, until a connection leads to one that does', async () => {
    const database = await newDatabase();
    const name = new URL(database).pathname.slice(1);
    const setReadOnly = (on) =>
      query(postgresUrl(), `alter database ${name} set default_transaction_read_only = ${on}`);
    const server = await startTestServer({ database });
    await create(server, 't');
    await setReadOnly(true);
    await query(postgresUrl(), 'select pg_terminate_backend(pid, 30000) from pg_stat_activity where datname = $1', [
      name,
    ]);

    const reason = 'Cannot connect to the database: the server is read-only';
    await expect.poll(() => server.request('GET', '/health/ready')).toMatchObject({ status: 503, body: { reason } });
    expect((await commit(server, 't', 'refused')).status).toBe(503);
    const backup = await runCli(['backup', join(await tempFolder(), 'copy')], {
      env: { LAKEWARDEN_DATABASE: database },
    });
    expect(backup).toMatchObject({ code: 0 });

    await setReadOnly(false);
    await expect.poll(async () => (await commit(server, 't', 'saved')).status).toBe(200);
    expect((await server.request('GET', '/health/ready')).status).toBe(200);
  });

  test('loses all its connections at the first write, if it became so while they were open', async () => {
    const db = await open(await newDatabase());
    const turn = () =>
      sql`select set_config('default_transaction_read_only', 'on', false), pg_sleep(0.2)`.execute(db.sql);
    await Promise.all([turn(), turn(), turn()]);
    const write = () => db.transaction((tx) => setFlag(tx, 'retired', 'x'));
    await expect(write()).rejects.toMatchObject({ status: 503, message: expect.stringContaining('read-only') });
    await write();
  });
});

describe('with a time limit of an hour', () => {
  test('commits resume after the old sessions have fallen silent, one of them with the table locked', async () => {
    const direct = await newDatabase();
    const network = await startNetwork(direct);
    const server = await startTestServer({ database: network.url, databaseTimeout: '1h' });
    await Promise.all(['a', 'b', 'c', 'd'].map((name) => create(server, name)));
    const { db } = server.services;
    const holding = db.transaction(async (tx) => {
      await sql`select from entities where name = 'a' for update`.execute(tx.sql);
      network.silence();
      network.down = true;
      setTimeout(() => Object.assign(network, { down: false }), 1000);
      await sql`select`.execute(tx.sql);
    });
    await expect(holding).rejects.toThrow('its connection has fallen silent');
    await expect.poll(async () => (await commit(server, 'a', 'resumed')).status).toBe(200);
  });

  test('a slow query, and one that waits for it, are left alone', async () => {
    const db = await open(await newDatabase(), 3_600_000);
    const hold = (seconds) =>
      db.transaction(async (tx) => {
        await tx.lock('slow');
        await sql`select pg_sleep(${seconds})`.execute(tx.sql);
        return 'done';
      });
    expect(await Promise.all([hold(3.5), hold(0.5)])).toEqual(['done', 'done']);
  });
});
