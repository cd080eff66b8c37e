import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dropChoices } from '../../console/lib/drop-choices.js';
import { tree } from '../adopt/support.js';
import { writeSample } from '../lance/samples.js';
import { TableBuilder } from '../maintenance/table-builder.js';
import { startTestServer } from '../support/server.js';

test('the drop dialog foresees what the server does, by default and when asked to delete', async () => {
  const { client, lake, request } = await startTestServer();
  await client.createSchema({ name: 'guarded', properties: { 'gc.enabled': 'false' } });
  const create = (name, properties) => client.createTable({ name, format: 'csv', columns: 'id long', properties });
  const iceberg = new TableBuilder(join(lake, 'events'));
  iceberg.commit({ add: ['a'] });
  const schema = { type: 'struct', fields: [{ id: 1, name: 'id', required: false, type: 'long' }] };
  await create('owned');
  await create('external', { external: 'true' });
  await create('no_gc', { 'gc.enabled': 'false' });
  await create('guarded.below');
  await client.createTable({ name: 'owned_lance', format: 'lance', columns: 'id long' });
  await request('POST', '/iceberg/v1/main/namespaces/default/tables', { name: 'owned_iceberg', schema });
  await client.addTable({ name: 'adopted', location: tree({ 'a.csv': 'id\n1\n' }) });
  await client.addTable({ name: 'adopted_iceberg', location: iceberg.save() });
  await client.addTable({ name: 'adopted_lance', location: writeSample('history', join(lake, 'vectors')) });

  const deletes = async (name, files) => {
    const reply = await client.dropTable({ name, files }).catch((error) => {
      expect(error.type).toBe('unsupported');
    });
    if (!reply) return false;
    await client.undropTable({ name });
    return reply.locations[0].files === 'scheduled';
  };
  const { items } = await client.listTables({});
  expect(items).toHaveLength(9);
  for (const { name } of items) {
    const { properties } = await client.getSchema({ name: name.replace(/\.\w+$/, '') });
    const { obstacle, deletesByDefault } = dropChoices(await client.getTable({ name }), [properties]);
    expect.soft([deletesByDefault, !obstacle], name).toEqual([await deletes(name), await deletes(name, 'purge')]);
  }
});
