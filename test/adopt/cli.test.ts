import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { runCli, startProgram } from '../support/cli.js';
import { startAdopting, tree } from './support.js';

const script = fileURLToPath(new URL('../../examples/sample-data.js', import.meta.url));

it('adds the sample by a relative path, and prints how to query it', async () => {
  const { url } = await startAdopting();
  const options = { cwd: tree(), env: { LAKEWARDEN_URL: url } };
  await startProgram(process.execPath, [script], options).ended;

  const preview = await runCli(['table', 'add', 'orders', 'sample/orders', '--dry-run', '--json'], options);
  expect(JSON.parse(preview.stdout)).toMatchObject({
    dryRun: true,
    partitionCount: 6,
    partitionedBy: ['dt', 'region'],
  });
  const { code, stdout, stderr } = await runCli(['table', 'add', 'orders', 'sample/orders'], options);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout.replaceAll(options.cwd, '')).toBe(`Added default.main.default.orders: csv, 6 columns, 6 partitions
Its files at /sample/orders/ stay when it is dropped.

  order_id  long
  product   string
  quantity  long
  price     double
  dt        date    partition key
  region    string  partition key

Query it with DuckDB:
  SELECT * FROM read_csv('/sample/orders/dt=*/region=*/*.csv',
    header = true, auto_detect = false,
    columns = {'order_id': 'BIGINT', 'product': 'VARCHAR', 'quantity': 'BIGINT', 'price': 'DOUBLE'},
    hive_types = {'dt': 'DATE', 'region': 'VARCHAR'});
`);
  expect((await runCli(['table', 'add', 'orders', 'sample/orders', '--format', 'xml'], options)).code).toBe(2);
});
