import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { startProgram } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { jars, nodeModules, python } from '../../support/interop.js';
import { codeBlocks, readPage } from '../../support/markdown.js';
import { startSecuredServer } from '../../support/secured.js';
import { startTestServer } from '../../support/server.js';

const PAGE = 'docs/engines.md';

const inPython = (area: string) => (code: string, cwd: string) => {
  const spark = `--master local[1] --conf spark.ui.enabled=false --jars ${jars('iceberg').join()} pyspark-shell`;
  return startProgram(python(area), ['-c', code], {
    cwd,
    env: { PYSPARK_PYTHON: python(area), PYSPARK_SUBMIT_ARGS: spark },
  });
};
const withoutTelemetry = (code: string, cwd: string) =>
  startProgram(python('engines'), ['-c', code], {
    cwd,
    env: { RUNTIME__DLTHUB_TELEMETRY: 'false', DLT_DATA_DIR: cwd },
  });
const inDuckDb = (code: string, cwd: string) =>
  startProgram(python('iceberg'), [join(import.meta.dirname, 'run_sql.py'), code, cwd]);
const inNode = (code: string) =>
  startProgram(process.execPath, ['--input-type=module', '--eval', code], { cwd: dirname(nodeModules('lance')) });

const examples = [
  ['Spark by name', 'python', inPython('iceberg')],
  ['PyIceberg', 'python', inPython('iceberg')],
  ['Spark', 'python', inPython('iceberg')],
  ['DuckDB', 'sql', inDuckDb],
  ['Polars', 'python', withoutTelemetry],
  ['dlt', 'python', withoutTelemetry],
  ['Lance for Python', 'python', inPython('lance')],
  ['LanceDB for Node', 'js', inNode],
  ['PyPaimon', 'python', inPython('paimon')],
  ['Gravitino for Python', 'python', inPython('gravitino')],
];

test("every example of the page is run here, but Trino's, which test/interop/trino runs", () => {
  const headings = [...readPage(PAGE).matchAll(/^## (.*)/gm)].map(([, heading]) => heading);
  expect(headings.filter((heading) => heading !== 'Trino')).toEqual(examples.map(([heading]) => heading));
});

test.each(examples)('the example for %s runs as it is written', async (heading, language, start) => {
  const { url, client, services } = await startTestServer({ hive: { port: 0 } });
  const [example] = codeBlocks(PAGE, heading, language);
  const { code, stdout, stderr } = await start(
    example.replaceAll('http://127.0.0.1:8090', url).replace('thrift://127.0.0.1:9083', services.hive.uri()),
    await tempFolder(),
  ).ended;
  expect([code, stdout.trim().split('\n').at(-1)], stderr).toEqual([0, '2']);
  expect((await client.listTables({})).items).toHaveLength(1);
});

test('dlt needs only the role writer on its schema', async () => {
  const { url, lake, user, admin } = await startSecuredServer();
  const { token } = await user('etl', 'writer schema default');
  const example = codeBlocks(PAGE, 'dlt', 'python')[0].replace(
    '"http://127.0.0.1:8090/iceberg"',
    `"${url}/iceberg", "token": "${token}"`,
  );
  const { code, stderr } = await withoutTelemetry(example, lake).ended;
  expect(code, stderr).toBe(0);
  expect(await admin.getTable({ name: 'signups' })).toMatchObject({ createdBy: 'etl' });
});
