// Trino's Iceberg connector on the REST catalog. trino.test.ts runs these, so that one Trino serves both connectors.
import { expect, onTestFinished, test } from 'vitest';
import { filesIn } from '../../iceberg/support.js';
import { startAllocator } from '../../support/allocator.js';
import { createBucket, listKeys, s3Settings } from '../../support/interop.js';
import { codeBlocks } from '../../support/markdown.js';
import { startSecuredServer } from '../../support/secured.js';
import { startTestServer } from '../../support/server.js';
import { minioForTrino } from '../../support/trino.js';

const PAGE = 'docs/engines.md';

/** The catalog file of the engines page, pointed at a test's server. */
function settingsFor(url: string) {
  const lines = codeBlocks(PAGE, 'Trino', 'properties')[0].replace('http://127.0.0.1:8090', url).split('\n');
  const pairs = lines.filter((line) => /^\w/.test(line)).map((line) => line.split('='));
  const { 'connector.name': connector, ...settings } = Object.fromEntries(pairs);
  expect(connector).toBe('iceberg');
  return settings;
}

/** Each makes the catalog `lake`. `placed` is where its provider has put the table that was created under a name. */
const providers = {
  async 'the default provider'() {
    const server = await startTestServer();
    await server.client.createCatalog({ name: 'lake', properties: { location: server.lake, 'drop-retention': '0' } });
    return { ...server, files: async () => filesIn(server.lake), placed: (name) => `${server.lake}/sales/${name}` };
  },
  async 'the example allocator, on MinIO'() {
    const bucket = await createBucket();
    const allocator = await startAllocator({ root: `s3://${bucket}/allocated` });
    onTestFinished(() => allocator.close());
    const server = await startTestServer({
      storage: { s3: s3Settings() },
      allocators: { central: allocator.settings },
    });
    const properties = { 'table-location-provider': 'http', allocator: 'central', 'drop-retention': '0' };
    await server.client.createCatalog({ name: 'lake', properties });
    const placed = (name) => allocator.allocations().findLast((each) => each.tableIdentifier.table === name).location;
    return { ...server, files: () => listKeys(bucket), placed };
  },
};

export function icebergTests(trino) {
  test.each(Object.keys(providers))('Trino takes tables through their life in a new schema, under %s', async (kind) => {
    const { url, client, files, placed } = await providers[kind]();
    const settings = { ...settingsFor(url), 'iceberg.rest-catalog.warehouse': 'lake', ...minioForTrino() };
    const { sql } = await trino().addCatalog('iceberg', settings);
    const ids = async (table) => (await sql(`SELECT id FROM sales.${table} ORDER BY id`)).flat();
    await sql('CREATE SCHEMA sales');
    await sql('CREATE TABLE sales.t (id bigint)');
    await sql('INSERT INTO sales.t VALUES 1, 2, 3');
    await sql('DELETE FROM sales.t WHERE id = 2');
    await sql('CREATE TABLE sales.copy AS SELECT id * 10 AS id FROM sales.t');
    for (const name of ['t', 'copy']) {
      expect(await client.getTable({ name: `lake.sales.${name}` })).toMatchObject({
        location: expect.stringMatching(`^${placed(name)}/?$`),
        owned: true,
      });
    }
    const [[file]] = await sql('SELECT "$path" FROM sales.copy LIMIT 1');
    expect(file).toContain(`${placed('copy')}/data/`);

    await sql('ALTER TABLE sales.t RENAME TO sales.renamed');
    await sql('CREATE TABLE sales.t AS SELECT 7 AS id');
    expect([await ids('renamed'), await ids('copy'), await ids('t')]).toEqual([[1, 3], [10, 30], [7]]);

    await client.protectTable({ name: 'lake.sales.t' });
    await expect(sql('DROP TABLE sales.t')).rejects.toThrow('is protected');
    await client.unprotectTable({ name: 'lake.sales.t' });
    expect(await files()).not.toEqual([]);
    for (const name of ['t', 'copy', 'renamed']) await sql(`DROP TABLE sales.${name}`);
    await sql('DROP SCHEMA sales');
    await expect.poll(files).toEqual([]);
  });

  test(`the example of ${PAGE} runs as it is written, and a role on its table alone lets Trino use that`, async () => {
    const { url, root, admin, user } = await startSecuredServer();
    const as = ({ token }) =>
      trino().addCatalog('iceberg', {
        ...settingsFor(url),
        'iceberg.rest-catalog.security': 'OAUTH2',
        'iceberg.rest-catalog.oauth2.token': token,
      });
    const { name, sql } = await as(root);
    const statements = codeBlocks(PAGE, 'Trino', 'sql')[0].replaceAll('lake.', `${name}.`).split(';').slice(0, -1);
    const results = [];
    for (const statement of statements) results.push(await sql(statement));
    expect(results.at(-1)).toEqual([[2]]);

    await admin.createTable({ name: 'shop.other', format: 'iceberg', columns: 'id long' });
    const ada = await as(await user('ada', 'writer table shop.returns'));
    await ada.sql('INSERT INTO shop.returns VALUES 3');
    expect(await ada.sql('SHOW TABLES FROM shop')).toEqual([['returns']]);
    await expect(ada.sql('SELECT * FROM shop.other')).rejects.toThrow('lacks the role reader');
  });
}
