import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { runImport } from '../../import/support.js';
import { postgresUrl, runPython } from '../../support/interop.js';
import { startTestServer } from '../../support/server.js';

test("PyIceberg's catalog on PostgreSQL is imported, and a refused sign-in is named without its password", async () => {
  const server = await startTestServer();
  const admin = new pg.Client(postgresUrl());
  const url = new URL(postgresUrl());
  url.pathname = `/old_${randomUUID().slice(0, 8)}`;
  await admin.connect();
  await admin.query(`create database ${url.pathname.slice(1)}`);
  onTestFinished(() => admin.query(`drop database ${url.pathname.slice(1)} with (force)`).finally(() => admin.end()));
  const source = url.href.replace(/^\w+/, 'postgresql+psycopg2');
  await runPython('import', 'sql_catalog.py', [source, `file://${server.lake}`]);
  expect(await runImport(server, source, '--apply')).toMatchObject({ code: 0, lines: ['add db', 'add db.t'] });
  expect(await server.client.getSchema({ name: 'db' })).toMatchObject({ comment: 'Ours', properties: { team: 'a' } });

  [url.username, url.password] = ['nobody', 'hunter2'];
  const refused = await server.cli('import', url.href);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('nobody') });
  expect(refused.stderr).not.toContain('hunter2');
});
