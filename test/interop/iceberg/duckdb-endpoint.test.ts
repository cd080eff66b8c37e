import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { startGuardedLake } from '../../iceberg/support.js';
import { tempFolder } from '../../support/database.js';
import { createBucket, runPython, s3Settings } from '../../support/interop.js';
import { caller } from '../../support/server.js';

/** A proxy that passes on only what is meant for these servers, since DuckDB turns to AWS when it has no endpoint. */
async function startProxy(...allowed: string[]) {
  const refused = [];
  const proxy = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    if (!allowed.includes(new URL(url).origin)) {
      refused.push(url);
      return outgoing.writeHead(403).end();
    }
    const passed = request(url, { method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(passed.on('error', () => outgoing.destroy()));
  });
  proxy.on('connect', ({ url }, socket) => {
    refused.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close().closeAllConnections());
  return { address: `127.0.0.1:${proxy.address().port}`, refused };
}

test.each([
  ['us-east-1', { 'keys alone': [[1]], 'own secret, no delegation': [[1]] }],
  [undefined, { 'own secret': [[1]], 'own secret, no delegation': [[1]], 'keys and endpoint': [[1]] }],
])('DuckDB reaches a store without STS whose region is %s', async (region, expected) => {
  const root = `s3://${await createBucket()}`;
  const lake = await startGuardedLake({ s3: { ...s3Settings(), region }, roots: [root] }, root);
  const { secret } = await lake.services.tokens.create(caller, { principal: 'ann', admin: true });
  const proxy = await startProxy(lake.url, s3Settings().endpoint);
  const output = await runPython('iceberg', 'duckdb_endpoint.py', [proxy.address, ...Object.keys(expected)], {
    ICEBERG_URI: `${lake.url}/iceberg`,
    ICEBERG_TOKEN: secret,
    ICEBERG_SCRATCH: await tempFolder(),
  });
  expect(proxy.refused).toEqual([]);
  expect(JSON.parse(output)).toEqual(expected);
});
