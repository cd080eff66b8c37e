import { readdirSync, readFileSync, statSync } from 'node:fs';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { expect, it } from 'vitest';
import { valuesOfName } from '../../../src/formats/hive/names.js';
import { parseName } from '../../../src/model/names.js';
import { described, startAdopting } from '../../adopt/support.js';
import { tempFolder } from '../../support/database.js';
import { createBucket, runPython, s3Client, s3Settings } from '../../support/interop.js';
import { caller } from '../../support/server.js';
import { inDuckDb } from './support.js';

const values = JSON.parse(readFileSync(new URL('values.json', import.meta.url), 'utf8'));
const strings = (list) => ({ columns: 'id long, k string', keys: ['k'], rows: list.map((k, id) => ({ id, k })) });
const typed = {
  columns: 'id long, note string, price double, dt date, hr integer',
  keys: ['dt', 'hr'],
  rows: [
    { id: 1, note: 'say "hi", twice', price: 1.5, dt: '2026-01-01', hr: 9 },
    { id: 2, note: 'München', price: 2, dt: '2026-01-01', hr: 10 },
    { id: 3, note: 'plain', price: -0.25, dt: '2026-01-02', hr: null },
  ],
};
const given = { columns: 'id long, note string, price double' };

const trees = {
  'pyarrow/strings': strings(values),
  'pyarrow/typed': typed,
  'pyarrow/csv': typed,
  'pyarrow/value-only': { ...typed, rows: typed.rows.slice(0, 2), options: { partitionBy: 'dt, hr' } },
  'duckdb/strings': strings(values),
  'duckdb/typed': typed,
  'duckdb/with-keys': typed,
  'duckdb/csv': typed,
  // Spark writes the empty string as null.
  'spark/strings': strings(values.map((value) => value || null)),
  'spark/typed': typed,
  'spark/json': typed,
  'spark/csv': typed,
  'spark/headless': { ...typed, options: given },
  'spark/orc': { ...typed, options: given },
  'tables/delta': typed,
  'tables/delta-zstd': typed,
  'tables/items.lance': typed,
};

const asSet = (lists) => new Set(lists.map((list) => JSON.stringify(list)));

/** Spark has no S3 file system of its own, so what it wrote is copied there name for name. */
async function upload(folder, bucket, prefix) {
  for (const path of readdirSync(folder, { recursive: true })) {
    if (!statSync(`${folder}/${path}`).isFile()) continue;
    const object = { Bucket: bucket, Key: `${prefix}/${path}`, Body: readFileSync(`${folder}/${path}`) };
    await s3Client().send(new PutObjectCommand(object));
  }
}

it("adopts what Spark, pyarrow and DuckDB wrote, locally and on MinIO, and agrees with Spark's MSCK", async () => {
  const { add, partitionsOf, services, lake } = await startAdopting({ storage: { s3: s3Settings() } });
  const bucket = await createBucket();
  const roots = [lake, `s3://${bucket}/lake`];
  const [msck] = await Promise.all([
    runPython('adopt', 'spark_trees.py', [lake]).then((output) => JSON.parse(output.trim().split('\n').at(-1))),
    runPython('adopt', 'write_trees.py', roots, { DUCKDB_EXTENSIONS: await tempFolder() }),
  ]);
  await upload(`${lake}/spark`, bucket, 'lake/spark');

  const [queries, expected] = [{}, {}];
  for (const root of roots) {
    for (const [path, { columns, keys, rows, options }] of Object.entries(trees)) {
      const location = `${root}/${path}`;
      const added = await add(location, options);
      expect([described(added.columns), added.skipped], location).toEqual([columns, []]);
      // DuckDB's Lance extension ignores the secret that points at MinIO, and would call AWS itself.
      const queried = added.format !== 'orc' && (added.format !== 'lance' || root === lake);
      if (queried) [queries[location], expected[location]] = [added.duckdb, { rows }];
      if (path.startsWith('tables/')) continue;

      const found = (await partitionsOf(added.name)).map((partition) => partition.values);
      const written = rows.map((row) => keys.map((key) => (row[key] === null ? null : String(row[key]))));
      expect(asSet(found), location).toEqual(asSet(written));
      const second = await services.partitions.repair(caller, parseName('table', added.name), { mode: 'SYNC' });
      expect(second.rows, location).toEqual([]);
      if (['spark/strings', 'spark/typed'].includes(path)) {
        expect(asSet(found), location).toEqual(asSet(msck[path.slice('spark/'.length)].map(valuesOfName)));
      }
    }
  }
  const results = await inDuckDb(queries);
  for (const [location, { rows }] of Object.entries(expected)) {
    expect.soft(results[location].error ?? results[location].rows, location).toEqual(rows);
  }
});
