import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { caller, startTestServer } from '../support/server.js';
import { exists, put, recorder, startCatalog, table } from './fixture.js';

const never = () => new Promise(() => {});

describe('the default chain', () => {
  test("takes the table's location, else the schema's, else the catalog's", async () => {
    const { client, create, lake } = await startCatalog();
    await client.createSchema({ name: 'lake.placed', properties: { location: `file://${lake}/placed/` } });
    await client.createSchema({ name: 'lake.s:nested' });
    expect((await create('lake.placed.a', { location: `${lake}/own` })).location).toBe(`${lake}/own/`);
    expect((await create('lake.placed.b')).location).toBe(`file://${lake}/placed/b/`);
    expect((await create('lake.s.c')).location).toBe(`${lake}/chain/s/c/`);
    expect((await create('lake.s:nested.d')).location).toBe(`${lake}/chain/s/nested/d/`);
  });

  test("has Gravitino's message when no location is set", async () => {
    const { client, create, ledger } = await startCatalog();
    await client.alterCatalog({ name: 'lake', unset: ['location'] });
    await expect(create('lake.s.t')).rejects.toThrow(/^'location' property is neither set .* default\.lake\.s\.t$/);
    expect(await ledger()).toEqual([]);
  });

  test('keeps a name inside its parent', async () => {
    const { create, lake } = await startCatalog();
    for (const name of ['..', '.', 'a/b', '../../x', '/etc', 'ü ?#%2e']) {
      const { location } = await create(`lake.s.\`${name}\``);
      expect(location.slice(`${lake}/chain/s/`.length)).toMatch(/^[^./][\w.=-]*\/$/);
    }
  });

  test('suffixes the segment that is in the way', async () => {
    const { client, create, lake } = await startCatalog();
    put(join(lake, 'chain/s/full'));
    expect((await create('lake.s.full')).location).toMatch(/\/s\/full-[0-9a-f]{8}\/$/);
    await create('lake.s.x');
    await client.createSchema({ name: 'lake.s:x' });
    expect((await create('lake.s:x.t')).location).toMatch(/\/s\/x-[0-9a-f]{8}\/t\/$/);
  });
});

describe('choosing a provider', () => {
  test.each([
    ['nope', "unknown provider 'nope'. Use one of: default, pattern, http, recorder"],
    [' ', 'is blank'],
  ])('%j is refused', async (name, message) => {
    const { client } = await startCatalog();
    const properties = { 'table-location-provider': name };
    await expect(client.createCatalog({ name: 'c', properties })).rejects.toThrow(message);
    await expect(client.getCatalog({ name: 'c' })).rejects.toThrow('does not exist');
  });

  test.each([
    ['DEFAULT', "Two location providers are named 'default'"],
    ['', 'blank name'],
  ])('a plugin named %j stops the start', async (name, message) => {
    const plugin = { locationProviders: [recorder({ name }).factory] };
    await expect(startTestServer({}, { plugin })).rejects.toThrow(message);
  });

  test('the choice is immutable', async () => {
    const { client } = await startCatalog();
    const key = 'table-location-provider';
    await expect(client.alterCatalog({ name: 'rec', set: { [key]: 'default' } })).rejects.toThrow('immutable');
    await expect(client.alterCatalog({ name: 'rec', unset: [key] })).rejects.toThrow('immutable');
    await expect(client.alterCatalog({ name: 'lake', set: { [key]: 'recorder' } })).rejects.toThrow('immutable');
  });

  test('each catalog has one instance, closed with it after its releases', async () => {
    const { client, create, provider, stop } = await startCatalog();
    await client.createCatalog({ name: 'second', properties: { 'table-location-provider': 'RECORDER' } });
    for (const name of ['a', 'b']) await create(`rec.s.${name}`);
    expect(provider).toMatchObject({ opened: 2, closed: 0 });
    await client.dropCatalog({ name: 'rec', cascade: true });
    await expect.poll(() => [provider.released.length, provider.opened - provider.closed]).toEqual([2, 1]);
    await stop();
    expect(provider.closed).toBe(provider.opened);
  });
});

describe('provisioning', () => {
  test('the context is frozen, and the answer is stored as it was given', async () => {
    const { create, provider, lake } = await startCatalog();
    provider.provision = (context) => {
      expect([context, context.tableProperties, context.tableIdentifier.schema].every(Object.isFrozen)).toBe(true);
      return `file://${lake}/replaced`;
    };
    const created = await create('rec.s.t', { location: `${lake}/asked`, properties: { tier: 'hot' } });
    expect(created.location).toBe(`file://${lake}/replaced`);
    expect(provider.issued).toMatchObject([
      {
        tableIdentifier: { metalake: 'default', catalog: 'rec', schema: ['s'], table: 't' },
        tableProperties: { tier: 'hot', location: `${lake}/asked` },
        catalogProperties: { 'table-location-provider': 'recorder' },
        format: 'plain',
        existingData: false,
      },
    ]);
  });

  test.each([
    ['refuses', () => Promise.reject(new Error('over quota')), "provider 'recorder' refused: over quota"],
    ['answers blank', () => ' ', 'returned a blank location'],
    ['answers null', () => null, 'returned a blank location'],
  ])('a provider that %s is told nothing, and nothing is left', async (_, provision, message) => {
    const { create, provider, ledger } = await startCatalog();
    provider.provision = provision;
    await expect(create('rec.s.t')).rejects.toThrow(message);
    expect([await ledger(), provider.released]).toEqual([[], []]);
  });

  test('a provider that leaves the choice to the chain is not told of its end', async () => {
    const { client, createFilled, entry, provider, lake } = await startCatalog();
    provider.provision = () => undefined;
    await createFilled('rec.s.t', { location: join(lake, 't') });
    await client.dropTable({ name: 'rec.s.t' });
    await expect.poll(async () => (await entry('rec.s.t')).state).toBe('released');
    expect(provider.released).toEqual([]);
  });

  test('a bad format or a taken name never reaches the provider', async () => {
    const { create, provider } = await startCatalog();
    await create('rec.s.t');
    await expect(create('rec.s.t')).rejects.toThrow('already exists');
    await expect(create('rec.s.u', { format: 'xls' })).rejects.toThrow('Unsupported table format: xls');
    expect(provider.issued).toHaveLength(1);
  });

  test('a location with files can be kept or refused, but not replaced', async () => {
    const { create, provider, lake } = await startCatalog();
    put(join(lake, 'data'));
    provider.provision = () => join(lake, 'elsewhere');
    await expect(create('rec.s.t', { location: join(lake, 'data') })).rejects.toThrow('but not replaced');
    await expect
      .poll(() => provider.released)
      .toMatchObject([{ location: join(lake, 'elsewhere'), existingData: true }]);
  });

  test('files that a provider vouches for go with the table, but not with a failed create', async () => {
    const { client, create, provider, lake } = await startCatalog();
    const marker = put(join(lake, 'prepared'), '.quota');
    provider.provision = () => ({ location: join(lake, 'prepared'), owned: true });
    await expect(create('rec.s.t', {}, { write: () => Promise.reject(new Error('no')) })).rejects.toThrow('no');
    expect(exists(marker)).toBe(true);
    await create('rec.s.t');
    await client.dropTable({ name: 'rec.s.t' });
    await expect.poll(() => exists(marker)).toBe(false);
  });

  test('a create that fails after provisioning loses its files, and is released', async () => {
    const { create, provider } = await startCatalog();
    const write = async ({ location }) => {
      put(location);
      throw new Error('disk full');
    };
    await expect(create('rec.s.t', {}, { write })).rejects.toThrow('disk full');
    const [{ allocationId, answer }] = provider.issued;
    await expect
      .poll(() => provider.released)
      .toMatchObject([{ allocationId, reason: 'abandoned', dataDeleted: true }]);
    expect(exists(answer)).toBe(false);
  });

  test('after a time-out the provider is told without a location, and again if it answers late', async () => {
    const { create, provider } = await startCatalog({ providerTimeout: '300ms' });
    provider.provision = () => new Promise((resolve) => Object.assign(provider, { answer: resolve }));
    await expect(create('rec.s.t')).rejects.toThrow('did not answer in time');
    await expect.poll(() => provider.released.length).toBe(1);
    expect(provider.released[0]).not.toHaveProperty('location');
    provider.answer('/late');
    await expect.poll(() => provider.released.at(-1).location).toBe('/late');
  });

  test('a staged location that nobody takes expires', async () => {
    const { catalog, create, provider } = await startCatalog();
    let file = '';
    const write = async ({ location }) => {
      file = put(location);
    };
    const stagedAs = await catalog.tables.stage(caller, { name: table('rec.s.t'), format: 'plain' }, 1, { write });
    await expect.poll(() => provider.released).toMatchObject([{ reason: 'abandoned', dataDeleted: true }]);
    expect(exists(file)).toBe(false);
    await expect(create('rec.s.t', {}, { stagedAs })).rejects.toThrow('has expired');
  });

  test('a change of location goes through the provider, and both locations are released', async () => {
    const { client, create, createFilled, provider, lake } = await startCatalog();
    const first = await createFilled('rec.s.t');
    await client.alterTable({ name: 'rec.s.t', location: join(lake, 'moved') });
    await expect(create('rec.s.u', { location: first.location })).rejects.toThrow('overlaps');
    await client.dropTable({ name: 'rec.s.t' });
    const dropped = () =>
      provider.released.filter(({ reason }) => reason === 'dropped').map(({ location }) => location);
    await expect.poll(() => dropped().sort()).toEqual([first.location, join(lake, 'moved')]);
  });
});

describe('releasing', () => {
  test('it follows the files, under the last name, for each table of a cascade and for no other', async () => {
    const { client, createFilled, provider } = await startCatalog();
    await client.createSchema({ name: 'rec.s:deep' });
    const tables = await Promise.all(['rec.s.a', 'rec.s:deep.b'].map((name) => createFilled(name)));
    await client.alterTable({ name: 'rec.s.a', newName: 'renamed' });
    await expect(client.dropTable({ name: 'rec.s.missing' })).rejects.toThrow('does not exist');
    provider.release = ({ location }) => expect(exists(location)).toBe(false);
    await client.dropMetalake({ name: 'default', cascade: true });
    await expect
      .poll(() => provider.released.map(({ tableIdentifier }) => tableIdentifier.table).sort())
      .toEqual(['b', 'renamed']);
    expect(provider.released).toMatchObject(tables.map(() => ({ purge: true, dataDeleted: true, reason: 'dropped' })));
  });

  test.each([
    ['throws', () => Promise.reject(new Error('allocator down')), 'allocator down'],
    ['hangs', never, 'did not answer in time'],
  ])('a provider that %s fails no drop, is reported, and is retried across a restart', async (_, release, error) => {
    const first = await startCatalog({ providerTimeout: '300ms' });
    const { provider } = first;
    const { location, file } = await first.createFilled('rec.s.t');
    provider.release = release;
    await first.client.dropCatalog({ name: 'rec', cascade: true });
    await expect.poll(async () => (await first.entry('rec.s.t')).attempts).toBeGreaterThan(1);
    expect(await first.entry('rec.s.t')).toMatchObject({ state: 'reclaiming', phase: 'release', dataDeleted: true });
    expect(exists(file)).toBe(false);
    const warning = first.logs.find(({ level }) => level === 40);
    expect(warning).toMatchObject({ table: 'default.rec.s.t', provider: 'recorder', location });
    expect(warning.error).toContain(error);
    const metrics = (await first.request('GET', '/metrics')).text;
    expect(metrics).toMatch(/lakewarden_reclaim_failures_total\{phase="release",provider="recorder"\} [1-9]/);

    await first.stop();
    provider.release = () => {};
    const second = await startCatalog(first.settings, { provider });
    await expect.poll(async () => (await second.entry('rec.s.t')).state).toBe('released');
    expect(provider.released).toMatchObject([{ location }]);
  });

  test('kept files are released as not deleted', async () => {
    const { client, createFilled, provider } = await startCatalog();
    await createFilled('rec.s.t', { properties: { external: 'true' } });
    await client.dropTable({ name: 'rec.s.t' });
    await expect.poll(() => provider.released).toMatchObject([{ purge: false, dataDeleted: false, reason: 'dropped' }]);
  });

  test('a provider that deletes data is told to, and Lakewarden deletes nothing', async () => {
    const { client, create, createFilled, provider, lake } = await startCatalog(
      {},
      { provider: recorder({ deletesData: true }) },
    );
    const { file } = await createFilled('rec.s.t');
    await client.dropTable({ name: 'rec.s.t' });
    await expect.poll(() => provider.released).toMatchObject([{ purge: true, dataDeleted: false }]);
    expect(exists(file)).toBe(true);
    await create('rec.s.u', { format: 'listed', location: join(lake, 'u'), existingData: true });
    await expect(client.dropTable({ name: 'rec.s.u', files: 'purge' })).rejects.toThrow(
      'would delete all that lies there',
    );
  });
});
