import { describe, expect, test } from 'vitest';
import { MIB, newTable, smallFiles } from './built-table.js';
import { startMaintained } from './maintained.js';

const COMPACTION = 'system_iceberg_compaction';

async function start() {
  const server = await startMaintained();
  const api = async (method, path, body?) => (await server.request(method, `/api/metalakes/default${path}`, body)).body;
  const create = (name, policyType = COMPACTION, content = {}) =>
    api('POST', '/policies', { name, policyType, content });
  await server.register('t', newTable());
  return { server, api, create };
}

describe('Gravitino’s policy routes', () => {
  test('create, list, change, disable and delete', async () => {
    const { api, create } = await start();
    const { policy } = await create('p', 'SYSTEM_ICEBERG_COMPACTION', {
      minDataFileMse: 2n ** 63n - 1n,
      maxPartitionNum: null,
    });
    expect(policy).toEqual({
      ...{
        name: 'p',
        policyType: COMPACTION,
        enabled: true,
        audit: { creator: 'anonymous', createTime: expect.any(String) },
      },
      content: {
        ...{ minDataFileMse: 2n ** 63n - 1n, minDeleteFileNumber: 1, dataFileMseWeight: 1 },
        ...{ deleteFileNumberWeight: 100, maxPartitionNum: 50, rewriteOptions: {} },
      },
    });
    expect((await create('p')).type).toBe('PolicyAlreadyExistsException');
    await create('other');
    expect((await api('GET', '/policies')).names).toEqual(['other', 'p']);
    expect((await api('GET', '/policies?details=true')).policies[1]).toEqual(policy);

    const change = (...updates) => api('PUT', '/policies/p', { updates });
    const newContent = { rewriteOptions: { 'min-input-files': '2' } };
    expect((await change({ '@type': 'rename', newName: 'other' })).type).toBe('PolicyAlreadyExistsException');
    expect((await change({ '@type': 'updateContent', policyType: 'custom', newContent })).message).toContain(
      'cannot change',
    );
    const changed = await change(
      { '@type': 'updateContent', policyType: COMPACTION, newContent },
      { '@type': 'updateComment', newComment: 'why' },
      { '@type': 'rename', newName: 'a/b' },
    );
    expect(changed.policy).toMatchObject({
      name: 'a/b',
      comment: 'why',
      content: { ...newContent, minDataFileMse: 405323966463344 },
    });
    expect(await api('PATCH', '/policies/a%2Fb', { enable: false })).toEqual({ code: 0 });
    expect((await api('GET', '/policies/a%2Fb')).policy).toMatchObject({ enabled: false, comment: 'why' });
    expect([
      (await api('DELETE', '/policies/a%2Fb')).dropped,
      (await api('DELETE', '/policies/a%2Fb')).dropped,
    ]).toEqual([true, false]);
    expect((await api('GET', '/policies/a%2Fb')).type).toBe('NoSuchPolicyException');
  });

  test('bad content is refused with its cause', async () => {
    const { api, create } = await start();
    for (const [type, content, message] of [
      ['vacuum', {}, "Unknown policy type 'vacuum'"],
      [COMPACTION, { minDataFileMse: -1 }, 'minDataFileMse: expected a whole number'],
      [COMPACTION, { dataFileMseWeight: 0.5 }, 'dataFileMseWeight: expected a whole number'],
      [COMPACTION, { maxPartitionNum: 0 }, 'maxPartitionNum: must be at least 1'],
      [COMPACTION, { rewriteOptions: { 'job.options.x': '1' } }, 'leave out the prefix'],
      [COMPACTION, { rewriteOptions: { "it's": '1' } }, 'only letters'],
      [COMPACTION, { rewriteOptions: { x: ' ' } }, 'must not be blank'],
      [COMPACTION, { rewriteOptions: { 'target-file-size-bytes': '512MB' } }, "not '512MB'"],
      ['expiry', { olderThen: '7d' }, 'olderThen'],
      ['expiry', { olderThan: 7 }, 'olderThan: expected a duration'],
      ['expiry', { interval: 'daily' }, "not 'daily'"],
      ['expiry', { retainLast: 0 }, 'retainLast: must be at least 1'],
      ['partition-sync', { mode: 'all' }, 'mode'],
      ['custom', {}, 'supportedObjectTypes is missing'],
    ]) {
      expect(await create('p', type, content)).toMatchObject({ code: 1001, message: expect.stringContaining(message) });
    }
    expect((await api('GET', '/policies')).names).toEqual([]);
  });

  test('attachments are inherited downwards, and follow a rename', async () => {
    const { server, api, create } = await start();
    await create('wide');
    await create('narrow');
    await create('note', 'custom', { customRules: { owner: 'sales' }, supportedObjectTypes: ['SCHEMA'] });
    await api('POST', '/objects/catalog/main/policies', { policiesToAdd: ['wide'] });
    await api('POST', '/objects/SCHEMA/main.default/policies', {
      policiesToAdd: ['note', 'wide'],
      policiesToRemove: null,
    });
    expect((await api('POST', '/objects/table/main.default.t/policies', { policiesToAdd: ['narrow'] })).names).toEqual([
      'narrow',
    ]);

    const namespace = ['default'];
    await server.request('POST', '/iceberg/v1/main/tables/rename', {
      source: { namespace, name: 't' },
      destination: { namespace, name: 'u.v' },
    });
    const table = '/objects/table/main.default.`u.v`/policies';
    const { policies } = await api('GET', `${table}?details=true`);
    expect(policies.map(({ name, inherited }) => [name, inherited])).toEqual([
      ['narrow', false],
      ['note', true],
      ['wide', true],
    ]);
    expect((await api('GET', `${table}/note`)).policy.content.customRules).toEqual({ owner: 'sales' });
    expect((await api('GET', '/objects/catalog/main/policies/note')).type).toBe('NoSuchPolicyException');
    expect((await api('GET', '/policies/narrow/objects')).metadataObjects).toEqual([
      { type: 'table', fullName: 'main.default.`u.v`' },
    ]);

    await api('DELETE', '/policies/wide');
    expect((await api('GET', table)).names).toEqual(['narrow', 'note']);
    await server.request('DELETE', '/iceberg/v1/main/namespaces/default/tables/u.v');
    expect((await api('GET', '/policies/narrow/objects')).metadataObjects).toEqual([]);
  });

  test('an attachment that cannot work is refused whole', async () => {
    const { api, create } = await start();
    await Promise.all([create('a'), create('b'), create('expire', 'expiry'), create('sync', 'partition-sync')]);
    await create('note', 'custom', { supportedObjectTypes: ['schema'] });
    const table = '/objects/table/main.default.t/policies';
    const attach = (name, path = table) => api('POST', path, { policiesToAdd: ['expire', name] });
    await api('POST', table, { policiesToAdd: ['a'] });
    expect((await attach('a')).type).toBe('PolicyAlreadyAssociatedException');
    expect((await attach('b')).message).toContain('already has the policy a of the same type');
    expect((await attach('sync')).message).toContain('is iceberg');
    expect((await attach('note')).message).toContain('supportedObjectTypes');
    expect((await attach('none')).type).toBe('NoSuchPolicyException');
    expect((await attach('a', '/objects/table/main.default.none/policies')).type).toBe('NoSuchMetadataObjectException');
    expect((await attach('a', '/objects/table/main..t/policies')).message).toContain('catalog.schema.table');
    expect((await attach('a', '/objects/topic/main.default.t/policies')).code).toBe(1001);
    expect((await api('GET', table)).names).toEqual(['a']);
    expect((await api('POST', table, { policiesToAdd: ['b'], policiesToRemove: ['a'] })).names).toEqual(['b']);
  });
});

describe('statistics', () => {
  const path = '/objects/table/main.default.t/statistics';
  const valuesOf = (statistics) => Object.fromEntries(statistics.map(({ name, value }) => [name, value]));

  test('of a table keep any value exactly', async () => {
    const { api } = await start();
    const updates = { 'custom-id': 2n ** 62n + 1n, 'custom-shape': { list: [1.5, true], text: 'é\0' } };
    expect(await api('PUT', path, { updates: { ...updates, 'custom-id': 0 } })).toEqual({ code: 0 });
    await api('PUT', path, { updates });
    expect((await api('PUT', path, { updates: { 'custom-new': 1, rows: 1 } })).type).toBe(
      'IllegalStatisticNameException',
    );
    expect((await api('PUT', path, { updates: { 'custom-new': [null] } })).code).toBe(1001);
    const { statistics } = await api('GET', path);
    expect(valuesOf(statistics)).toEqual(updates);
    expect(statistics[0]).toMatchObject({ reserved: false, modifiable: true, audit: { lastModifier: 'anonymous' } });
    expect((await api('POST', path, { names: ['rows'] })).type).toBe('UnmodifiableStatisticException');
    expect((await api('POST', path, { names: ['custom-id', 'custom-none'] })).dropped).toBe(true);
    expect((await api('POST', path, { names: ['custom-id'] })).dropped).toBe(false);
    expect((await api('GET', '/objects/table/main.default.none/statistics')).type).toBe(
      'NoSuchMetadataObjectException',
    );
  });

  test('of partitions are listed by range', async () => {
    const { api } = await start();
    await api('PUT', path, { updates: { 'custom-rows': 9 } });
    const updates = ['b', 'a', 'c', 'B', 'a'].map((partitionName) => ({
      partitionName,
      statistics: { 'custom-rows': 1 },
    }));
    await api('PUT', `${path}/partitions`, { updates });
    const listed = async (query) =>
      (await api('GET', `${path}/partitions?${query}`)).partitionStatistics.map((each) => each.partitionName).join('');
    expect(
      await Promise.all(['', 'from=a&to=c', 'from=a&fromInclusive=False', 'to=a&toInclusive=true'].map(listed)),
    ).toEqual(['Babc', 'ab', 'bc', 'Ba']);
    await api('POST', `${path}/partitions`, { drops: [{ partitionName: 'b', statisticNames: ['custom-rows'] }] });
    expect([await listed(''), valuesOf((await api('GET', path)).statistics)]).toEqual(['Bac', { 'custom-rows': 9 }]);
  });

  test('come from manifests in a run inside the server, which drops those of partitions that are gone', async () => {
    const server = await startMaintained();
    const table = newTable({ partitioned: true });
    table.commit({ add: [...smallFiles(2, { region: 'eu', size: 64 * MIB }), { name: 'no-region' }] });
    await server.register('t', table);
    const update = async () =>
      server.ended(
        (await server.client.runJob({ template: 'builtin-table-update-stats', jobConf: { table: 't' } })).run,
      );
    const get = async (suffix = '') => (await server.request('GET', `/api/metalakes/default${path}${suffix}`)).body;
    await server.request('PUT', `/api/metalakes/default${path}`, { updates: { 'custom-owner': 'sales' } });

    expect((await update()).result).toEqual({
      partitions: 2,
      dataFiles: 3,
      deleteFiles: 0,
      smallFiles: 1,
      bytes: 128 * MIB + 1000,
    });
    expect(valuesOf((await get()).statistics)).toMatchObject({ 'custom-data-file-number': 3, 'custom-owner': 'sales' });
    const [eu, none] = (await get('/partitions')).partitionStatistics;
    expect([eu.partitionName, none.partitionName]).toEqual(['[{"region":"eu"}]', '[{"region":null}]']);
    expect(valuesOf(eu.statistics)).toMatchObject({ 'custom-data-file-mse': (64 * MIB) ** 2, 'custom-file-number': 2 });

    await server.append('t', table.commit({ remove: ['no-region'] }));
    await update();
    expect((await get('/partitions')).partitionStatistics).toMatchObject([{ partitionName: eu.partitionName }]);
  });
});

test('a policy cannot get a name that no URL could reach', async () => {
  const { client } = await startMaintained();
  await client.createPolicy({ name: 'p', type: 'expiry' });
  await expect(client.createPolicy({ name: '..', type: 'expiry' })).rejects.toThrow('no URL could name it');
  await expect(client.alterPolicy({ name: 'p', newName: '.' })).rejects.toThrow('no URL could name it');
});
