import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { credentialsOf } from '../../../src/thrift/token-file.js';
import { connectHive, failure, startHiveServer } from '../../hive/support.js';
import { runCli } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { runPython } from '../../support/interop.js';
import { startSecuredServer } from '../../support/secured.js';
import { caller } from '../../support/server.js';
import * as adopted from './spark-adopted.js';
import { icebergCatalogs, joinsParquetWithIceberg, losesNoSnapshotAmongWriters } from './spark-iceberg.js';
import { startSpark } from './spark-session.js';
import * as statements from './spark-statements.js';

// Spark takes long to start and keeps its Metastore for life, so the scenarios share one session and one server.
test('Spark reads, creates and changes tables by name', async () => {
  const server = await startHiveServer();
  const spark = await startSpark(server.uri, icebergCatalogs(server.url));
  const scenarios = { ...adopted, ...statements, joinsParquetWithIceberg, losesNoSnapshotAmongWriters };
  for (const [name, scenario] of Object.entries(scenarios)) {
    await expect
      .soft(
        scenario({ ...server, ...spark }).catch((error) => `${error.stack}\n${JSON.stringify(error.actual)}`),
        name,
      )
      .resolves.toBeUndefined();
  }
  expect(server.logs.filter(({ level }) => level >= 50)).toEqual([]);
});

test("PyIceberg's Hive catalog creates, changes, renames, drops and registers tables", async () => {
  const { uri, client } = await startHiveServer();
  await runPython('hive', 'writer.py', ['tour', uri]);
  const { items } = await client.listTables({ schema: 'py' });
  expect(items.map(({ name }) => name)).toEqual(['default.main.py.back', 'default.main.py.visits']);
});

/** A certificate for this machine, and a trust store for Java that holds it. */
async function makeCertificate() {
  const folder = await tempFolder();
  const [certFile, keyFile, trustStore] = ['cert.pem', 'key.pem', 'trust.p12'].map((name) => join(folder, name));
  const run = (command, ...words) => execFileSync(command, words.join(' ').split(' '), { stdio: 'ignore' });
  const subject = '-subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost';
  run('openssl', 'req -x509 -newkey rsa:2048 -nodes -days 2', subject, `-keyout ${keyFile} -out ${certFile}`);
  run('keytool', `-importcert -noprompt -file ${certFile} -keystore ${trustStore} -storepass changeit`);
  return { tls: { certFile, keyFile }, trustStore };
}

test("Spark signs in with a token file and has its user's roles until it is revoked, and its Hive client speaks TLS", async () => {
  const { tls, trustStore } = await makeCertificate();
  const { services, root, url, lake } = await startSecuredServer({ tls, hive: { port: 0, user: 'guest' } });
  const env = { LAKEWARDEN_URL: url, LAKEWARDEN_TOKEN: root.token, NODE_EXTRA_CA_CERTS: tls.certFile };
  const cli = async (words) => JSON.parse((await runCli([...words.split(' '), '--json'], { env })).stdout);
  const { id, file } = await cli(`token create etl --hive-file ${join(lake, 'etl.token')}`);
  await cli('role grant writer etl --schema main.default');

  const signIn = { 'spark.hadoop.hive.metastore.sasl.enabled': 'true' };
  const { sql, evaluate } = await startSpark(services.hive.uri(), signIn, { HADOOP_TOKEN_FILE_LOCATION: file });
  expect(await sql('CREATE TABLE notes USING csv AS SELECT 1 AS a', 'SELECT * FROM notes')).toEqual(['1']);
  expect(JSON.stringify(await cli('audit list --table notes'))).toContain('"user":"etl"');
  await expect(sql('CREATE DATABASE more')).rejects.toThrow('etl lacks the role');
  await cli(`token revoke ${id}`);
  await expect(sql('SHOW TABLES')).rejects.toThrow('The token has expired, or has been revoked');

  const strict = await startHiveServer({ tls, hive: { requireTls: true } });
  const settings = {
    uris: strict.uri,
    'use.SSL': 'true',
    'truststore.path': trustStore,
    'truststore.password': 'changeit',
  };
  expect(await evaluate(`databases_seen_with(${JSON.stringify(settings)})`)).toEqual(['default']);
});

test('with hive.requireTls, a token signs in over TLS and a plain client is told why not', async () => {
  const { tls } = await makeCertificate();
  const { services } = await startSecuredServer({ tls, hive: { port: 0, user: 'guest', requireTls: true } });
  const { secret } = await services.tokens.create(caller, { principal: 'ops', admin: true, hive: true });
  const [uri, credentials] = [services.hive.uri(), credentialsOf(secret)];
  const secure = await connectHive(uri, { credentials, tls: { ca: readFileSync(tls.certFile) } });
  expect(await secure.get_all_databases()).toEqual(['default']);
  expect(await failure(connectHive(uri, { credentials }))).toContain('only over TLS');
  expect(await failure((await connectHive(uri)).get_all_databases())).toContain('only over TLS');
  expect(await failure(connectHive(uri, { tls: {} }))).toContain('self-signed certificate');
});
