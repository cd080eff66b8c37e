import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { startHiveServer } from '../../hive/support.js';
import { cliPath, startProgram, whenReady } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { createBucket, jars, listKeys, runPython, s3Settings, sparkHome } from '../../support/interop.js';
import { codeBlocks } from '../../support/markdown.js';
import { startMetastore } from '../../support/metastore.js';

const STEPS = ['1. Read the plan', '2. Mirror the tables', '3. Take over, a schema at a time'];
const WATCH = '4. Watch for forgotten writers';

/** A folder for the class path, whose core-site.xml leads Hadoop to MinIO. */
function hadoopSettings(folder) {
  const { endpoint, region, accessKeyId, secretAccessKey } = s3Settings();
  const settings = {
    'fs.s3.impl': 'org.apache.hadoop.fs.s3a.S3AFileSystem',
    'fs.s3a.endpoint': endpoint,
    'fs.s3a.endpoint.region': region,
    'fs.s3a.path.style.access': true,
    'fs.s3a.aws.credentials.provider': 'org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider',
    'fs.s3a.access.key': accessKeyId,
    'fs.s3a.secret.key': secretAccessKey,
    'fs.s3a.fast.upload.buffer': 'array',
    'iceberg.engine.hive.lock-enabled': false,
  };
  const entries = Object.entries(settings).map(
    ([key, value]) => `<property><name>${key}</name><value>${value}</value></property>`,
  );
  mkdirSync(folder);
  writeFileSync(join(folder, 'core-site.xml'), `<configuration>${entries.join('')}</configuration>`);
  return folder;
}

test("the guide's commands move 40 tables from three catalogs, and Spark reads the same rows by the same names", async () => {
  const [folder, buckets, s3] = [await tempFolder(), [await createBucket(), await createBucket()], s3Settings()];
  const conf = hadoopSettings(join(folder, 'conf'));
  const named = (pattern, wanted = true) => jars('import').filter((jar) => pattern.test(basename(jar)) === wanted);
  const common = [
    conf,
    ...named(/^(iceberg|jetty|jakarta|jackson|slf4j|avro|commons|caffeine|Roaring|aircompressor)/, false),
  ];
  const restClasses = [conf, ...named(/spark-runtime/, false), join(sparkHome('import'), 'jars/*')].join(':');
  const source = fileURLToPath(new URL('RestServer.java', import.meta.url));
  const restArguments = [source, `jdbc:sqlite:${folder}/rest.db`, `s3a://${buckets[1]}/rest`];
  const restServer = startProgram('java', ['-XX:TieredStopAtLevel=1', '-cp', restClasses, ...restArguments]);
  const [rest, metastore] = await Promise.all([
    whenReady(restServer),
    startMetastore({ moreClasses: common }).then((started) => {
      onTestFinished(started.stop);
      return started;
    }),
  ]);
  const server = await startHiveServer({ storage: { s3 } });

  const readAll = async (uri, catalogs, more) => {
    const spark = {
      'spark.driver.extraClassPath': [...common, ...named(/spark-runtime/)].join(':'),
      'spark.driver.extraJavaOptions': '-XX:TieredStopAtLevel=1',
      'spark.driver.host': '127.0.0.1',
      'spark.ui.enabled': 'false',
      'spark.sql.shuffle.partitions': '1',
      'spark.sql.warehouse.dir': join(folder, 'warehouse'),
      'spark.sql.extensions': 'org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions',
      'spark.hadoop.hive.metastore.uris': uri,
      'spark.hadoop.hive.exec.dynamic.partition.mode': 'nonstrict',
    };
    for (const [name, options] of Object.entries({ hms: { type: 'hive', uri }, ...catalogs })) {
      spark[`spark.sql.catalog.${name}`] = 'org.apache.iceberg.spark.SparkCatalog';
      const all = { ...options, 'io-impl': 'org.apache.iceberg.hadoop.HadoopFileIO' };
      for (const [key, value] of Object.entries(all)) spark[`spark.sql.catalog.${name}.${key}`] = value;
    }
    const output = await runPython('import', 'lake.py', [JSON.stringify({ buckets, spark, ...more })], {
      SPARK_LOCAL_IP: '127.0.0.1',
    });
    return JSON.parse(output.trim().split('\n').at(-1));
  };
  const pyiceberg = {
    uri: `sqlite:///${folder}/py.db`,
    warehouse: `s3://${buckets[0]}/py`,
    's3.endpoint': s3.endpoint,
    's3.region': s3.region,
    's3.access-key-id': s3.accessKeyId,
    's3.secret-access-key': s3.secretAccessKey,
  };
  const py = { type: 'jdbc', uri: `jdbc:sqlite:${folder}/py.db`, warehouse: pyiceberg.warehouse };
  const before = await readAll(metastore.uri, { rest: { type: 'rest', uri: rest }, py }, { create: true, pyiceberg });
  expect(Object.values(before).filter((rows) => rows.length >= 2)).toHaveLength(40);
  expect(before['sales.orders']).toContainEqual([3, 'far', 'far']);

  const env = { LAKEWARDEN_URL: server.url, METASTORE: metastore.uri, ICEBERG_REST: rest, ICEBERG_SQL: pyiceberg.uri };
  const follow = async (heading) => {
    const script = [
      `lakewarden() { "${process.execPath}" "${cliPath}" "$@"; }`,
      ...codeBlocks('docs/moving.md', heading, 'sh'),
    ];
    return startProgram('bash', ['-ec', script.join('\n')], { env }).ended;
  };
  const keys = () => Promise.all(buckets.map((bucket) => listKeys(bucket)));
  const files = await keys();
  for (const heading of [...STEPS, WATCH]) {
    const { code, stdout, stderr } = await follow(heading);
    expect(code, `${heading}\n${stdout}${stderr}`).toBe(0);
    if (heading === STEPS[1]) expect(stdout).toMatch(/Mirror of: +thrift:/);
  }
  expect(await keys()).toEqual(files);

  // A forgotten writer still commits through the old catalog.
  const updates = [{ action: 'set-properties', updates: { late: 'yes' } }];
  const commit = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ requirements: [], updates }),
  };
  expect((await fetch(`${rest}/v1/namespaces/web/tables/i1`, commit)).status).toBe(200);
  expect(await follow(WATCH)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/web\.i1.*after it was taken over/s),
  });

  await Promise.all([restServer.kill(), metastore.stop()]);
  const ours = { type: 'rest', uri: `${server.url}/iceberg` };
  const writes = ['sales.orders', 'rest.web.i0', 'hms.sales.i0'].map(
    (name) => `INSERT INTO ${name} VALUES (4, 'new', 'new')`,
  );
  expect(await readAll(server.uri, { rest: ours, py: ours }, { create: false, writes })).toEqual(before);
  expect((await server.client.listPartitions({ name: 'sales.orders' })).items.map(({ name }) => name)).toContain(
    'k=new',
  );

  const written = await keys();
  expect((await follow('Going back')).code).toBe(0);
  await expect(server.client.getTable({ name: 'sales.orders' })).rejects.toThrow('does not exist');
  expect(await keys()).toEqual(written);
}, 600_000);
