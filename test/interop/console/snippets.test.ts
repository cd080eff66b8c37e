// The Connect tab's code, run as it is shown.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { snippetsOf } from '../../../console/lib/snippets.js';
import { writeSample } from '../../lance/samples.js';
import { runPython } from '../../support/interop.js';
import { startSecuredServer } from '../../support/secured.js';

/** Runs SQL with the extensions that are installed already. */
const inDuckDb = (sql, scratch) => `
import duckdb
from duckdb_extensions import import_extension
connection = duckdb.connect(config={"extension_directory": ${JSON.stringify(scratch)}, "autoinstall_known_extensions": False})
sql = ${JSON.stringify(sql)}
for name in ("httpfs", "avro", "iceberg") if "ATTACH" in sql else ():
    import_extension(name, con=connection)
    connection.load_extension(name)
result = connection.execute(sql)
print([column[0] for column in result.description], result.fetchall())
`;

const REFUSALS = {
  PyPaimon: 'NotAuthorizedException',
  'Gravitino client': 'ForbiddenException: This server needs a token',
  PyIceberg: 'UnauthorizedError: NotAuthorizedException',
  DuckDB: 'Unauthorized_401',
  'Lance for Python': 'Unauthenticated: This server needs a token',
};

test('each snippet reads its table, with the token of a reader and not without', async () => {
  const { admin, lake, request, root, url, user } = await startSecuredServer();
  await admin.createSchema({ name: 'sales' });
  mkdirSync(join(lake, 'orders', 'region=north'), { recursive: true });
  writeFileSync(join(lake, 'orders', 'region=north', 'a.csv'), 'zip\n01234\n');
  await admin.addTable({ name: 'sales.`eu-orders`', location: join(lake, 'orders') });
  await admin.createSchema({ name: 'sales:`a:b`' });
  mkdirSync(join(lake, 'codes'));
  writeFileSync(join(lake, 'codes', 'a.csv'), 'zip\n7\n');
  await admin.addTable({ name: 'sales:`a:b`.codes', location: join(lake, 'codes') });
  await admin.addTable({ name: 'sales.vectors', location: writeSample('history', join(lake, 'vectors')) });
  const schema = { type: 'struct', fields: [{ id: 1, name: 'clicks', required: false, type: 'long' }] };
  const events = { name: 'web-events', schema };
  expect((await request('POST', '/iceberg/v1/main/namespaces/sales/tables', events, root.headers)).status).toBe(200);
  const { token } = await user('ana', 'reader schema main.sales');

  for (const [name, engine, area, expected] of [
    ['sales.eu-orders', 'PyPaimon', 'paimon', 'zip: [[1234]]\nregion: [["north"]]'], // As its warning says.
    ['sales.eu-orders', 'Gravitino client', 'gravitino', "'format': 'csv'"],
    ['sales:`a:b`.codes', 'PyPaimon', 'paimon', 'zip: [[7]]'],
    ['sales:`a:b`.codes', 'Gravitino client', 'gravitino', "'format': 'csv'"],
    ['sales.web-events', 'PyIceberg', 'iceberg', 'clicks: int64'],
    ['sales.web-events', 'DuckDB', 'iceberg', "['clicks']"],
    ['sales.vectors', 'Lance for Python', 'lance', 'id: [['],
  ]) {
    const table = await admin.getTable({ name });
    const codeFor = (authentication) =>
      snippetsOf(table, { url, authentication }).find((snippet) => snippet.engine === engine).code;
    const run = (code) => {
      const script = join(lake, 'snippet.py');
      writeFileSync(script, engine === 'DuckDB' ? inDuckDb(code.replace('YOUR_TOKEN', token), lake) : code);
      return runPython(area, script, [], { LAKEWARDEN_TOKEN: token }).catch(String);
    };
    if (engine === 'PyPaimon') expect(codeFor(true)).toMatch(/^# Warning: .* 01234 becomes 1234/);
    const printed = await run(codeFor(true));
    expect.soft(printed, `${engine} on ${name}`).toContain(expected);
    expect.soft(printed).not.toContain('ended with');
    expect.soft(await run(codeFor(false)), `${engine} without a token`).toContain(REFUSALS[engine]);
  }
});
