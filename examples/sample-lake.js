// Writes a small lake of three datasets to try `lakewarden import` on. docs/first-steps.md leads through it.
// Usage: node examples/sample-lake.js [FOLDER]
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
// Installed with Lakewarden, which compacts with it.
import { DuckDBInstance } from '@duckdb/node-api';

const [folder = 'sample/lake', ...others] = process.argv.slice(2);
if (folder.startsWith('-') || others.length > 0) {
  console.error('Usage: node examples/sample-lake.js [FOLDER]');
  process.exit(2);
}
const lake = resolve(folder);
// A table may already be using the files of an earlier run.
if (existsSync(lake) && readdirSync(lake).length > 0) {
  console.error(`${lake} is not empty. Name another folder`);
  process.exit(1);
}

/** The full path of a file in the lake, whose folder then exists. */
function place(path) {
  const file = join(lake, path);
  mkdirSync(dirname(file), { recursive: true });
  return file;
}

const days = ['2026-01-01', '2026-01-02', '2026-01-03'];
const filesPerDay = 8;
const rowsPerFile = 250;

// Parquet in many small files, as a job leaves it that runs every few hours.
const duckdb = await (await DuckDBInstance.create()).connect();
let firstId = 0;
for (const day of days) {
  for (let part = 0; part < filesPerDay; part++) {
    await duckdb.run(
      `COPY (
         SELECT id AS order_id, id % 4 AS customer_id, ['kayak', 'paddle', 'dry bag'][id % 3 + 1] AS product
         FROM range(${firstId}, ${firstId + rowsPerFile}) AS ids (id)
       ) TO $file (FORMAT parquet)`,
      { file: place(`sales/orders/dt=${day}/part-${part}.parquet`) },
    );
    firstId += rowsPerFile;
  }
}
duckdb.closeSync();

writeFileSync(place('sales/customers/customers.csv'), 'customer_id,region\n0,eu\n1,eu\n2,eu\n3,us\n');

for (const day of days) {
  const clicks = ['/', '/kayaks', '/basket'].map((page, index) => JSON.stringify({ customer_id: index, page }));
  writeFileSync(place(`web/clicks/dt=${day}/clicks.json`), `${clicks.join('\n')}\n`);
}

console.log(`Wrote sales/orders (Parquet), sales/customers (CSV) and web/clicks (JSON) to ${lake}`);
