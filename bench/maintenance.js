// Expiry inside the server against the Spark job, and the cost of a scheduler round in which nothing has changed.
import { deepStrictEqual } from 'node:assert';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { filesBelow, TableBuilder } from '../test/maintenance/table-builder.js';
import { call, sparkSettings, succeeded } from './maintenance/spark.js';
import { median, report, startServer, tempFolder, time } from './support.js';

const SNAPSHOTS = 1000;
const TABLES = 10_000;

/** Each commit adds a file and a manifest, and every other one also removes a file. Manifests are never merged. */
function buildHistory(location) {
  const table = new TableBuilder(location);
  for (let i = 0; i <= SNAPSHOTS; i++) {
    table.commit({ add: [`${i}.parquet`], remove: i % 2 ? [`${i - 1}.parquet`] : [], daysAgo: 30 - i / SNAPSHOTS });
  }
  return table.save();
}

async function expiry() {
  const { url, client } = await startServer(sparkSettings());
  const lake = await tempFolder();
  async function measure(name, start) {
    const file = buildHistory(join(lake, name));
    await call(`${url}/iceberg/v1/main/namespaces/default/register`, { name, 'metadata-location': file });
    const took = await time(async () => succeeded(client, (await start()).run));
    return { took, left: filesBelow(join(lake, name)).filter((path) => !path.endsWith('.metadata.json')) };
  }

  const ours = await measure('ours', () => client.expireSnapshots({ name: 'ours' }));
  const jobConf = {
    ...{ catalog_name: 'lake', catalog_type: 'rest', catalog_uri: `${url}/iceberg` },
    ...{ warehouse_location: 'main', table_identifier: 'default.theirs' },
  };
  const spark = await measure('theirs', () => client.runJob({ template: 'builtin-iceberg-expire-snapshots', jobConf }));
  deepStrictEqual(ours.left, spark.left);
  deepStrictEqual(ours.left.filter((path) => path.includes('list-')).length, 1);
  report('expiring 1,000 snapshots, Spark job / in the server', spark.took / ours.took, {
    atLeast: 10,
    detail: `${Math.round(spark.took)} ms against ${Math.round(ours.took)} ms, leaving the same ${ours.left.length} files`,
  });
}

async function round() {
  const { url, client, settings } = await startServer({ maintenance: { interval: '1d' } });
  const tables = `${url}/iceberg/v1/main/namespaces/default/tables`;
  const schema = { type: 'struct', fields: [{ id: 1, name: 'id', type: 'long', required: false }] };
  let created = 0;
  const creator = async () => {
    while (created < TABLES) await call(tables, { name: `table_${created++}`, schema });
  };
  await Promise.all(Array.from({ length: 16 }, creator));
  for (const type of ['compaction', 'expiry']) await client.createPolicy({ name: type, type });
  const first = await time(async () => {
    await client.changeAttachments({ kind: 'catalog', name: 'main', attach: ['compaction', 'expiry'] });
    await client.runMaintenance({});
  });
  deepStrictEqual((await client.planMaintenance({})).items.length, 2 * TABLES);

  // With the files gone, a table that was read would show up as a failure.
  await rename(join(settings.dataDir, 'warehouse'), join(settings.dataDir, 'away'));
  const listings = [tables, `${url}/api/metalakes/default/catalogs/main/schemas/default/tables`];
  const times = { round: [], listings: listings.map(() => []) };
  let looked = 0;
  for (let i = 0; i < 21; i++) {
    for (const [n, listing] of listings.entries()) {
      times.listings[n].push(
        await time(async () => deepStrictEqual(JSON.parse(await call(listing)).identifiers.length, TABLES)),
      );
    }
    times.round.push(
      await time(async () => {
        looked += (await client.runMaintenance({})).items.length;
      }),
    );
  }
  const listing = Math.min(...times.listings.map(median));
  report('round over 10,000 unchanged tables / listing them', median(times.round) / listing, {
    atMost: 2,
    detail: `${median(times.round).toFixed(1)} ms against ${listing.toFixed(1)} ms`,
  });
  report('tables read from storage in those rounds', looked, { unit: 'tables', atMost: 0 });
  report('first round, which reads every table', first / 1000, { unit: 's' });
}

export default async function () {
  await expiry();
  await round();
}
