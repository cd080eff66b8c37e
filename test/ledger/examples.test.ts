import { spawnSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { locationProviders } from '../../examples/plugin/index.js';
import { allocatorsSchema, createHttpProvider } from '../../src/ledger/providers/http-provider.js';
import { allocatorScript, startAllocator } from '../support/allocator.js';
import { locationContext, orders, releaseContext } from './provider-context.js';

describe('the example allocator', () => {
  const request = (overrides = {}) => locationContext({ catalogProperties: { allocator: 'a' }, ...overrides });

  async function start(options = {}) {
    const allocator = await startAllocator({ root: 's3://lake/', ...options });
    onTestFinished(allocator.close);
    const provider = createHttpProvider(allocatorsSchema.parse({ a: allocator.settings }));
    const allocate = async (context) => (await provider.provisionTableLocation(context)).location;
    const release = (context, overrides) => provider.unprovisionTableLocation(releaseContext(context, overrides));
    return { allocator, allocate, release };
  }

  test('answers repeated calls alike, across a crash that tore its journal', async () => {
    const { allocator, allocate, release } = await start();
    const context = request({ schemaProperties: { tier: 'hot' } });
    const location = `s3://lake/hot/main/sales/orders-${context.allocationId}`;
    expect(await Promise.all([allocate(context), allocate(context)])).toEqual([location, location]);

    await allocator.stop();
    appendFileSync(allocator.journal, '{"type":"rele');
    await allocator.restart();
    expect(await allocate({ ...context, schemaProperties: {} })).toBe(location);
    const listing = await fetch(`${allocator.url}/allocations`, {
      headers: { authorization: `Bearer ${allocator.token}` },
    });
    expect(await listing.json()).toMatchObject({ allocations: [{ location, principal: 'ana' }] });

    await release(context, { location });
    await release(context, { location });
    expect(allocator.releases()).toMatchObject([{ location, reason: 'dropped', dataDeleted: true }]);
    expect(allocator.outstanding()).toEqual([]);
  });

  test('allocates nothing for an id whose release came first, even after a restart', async () => {
    const { allocator, allocate, release } = await start();
    const context = request();
    await release(context, { reason: 'abandoned' });
    await allocator.restart();
    await expect(allocate(context)).rejects.toThrow('was already released');
    expect(allocator.allocations()).toEqual([]);
  });

  test('applies its policy on tiers, requested locations and quota', async () => {
    const { allocate, release } = await start({ quota: 1 });
    await expect(allocate(request({ tableProperties: { tier: '..' } }))).rejects.toThrow('The tier must be one of');
    await expect(allocate(request({ tableProperties: { location: '/t' } }))).rejects.toThrow('Leave the location out');
    const registered = request({ tableProperties: { location: '/t' }, existingData: true });
    expect(await allocate(registered)).toBe('/t');

    const next = request({ tableIdentifier: { ...orders, schema: ['..'], table: 'a/b' } });
    await expect(allocate(next)).rejects.toThrow('Catalog main has used its quota of 1 tables');
    await release(registered);
    expect(await allocate(next)).toBe(`s3://lake/standard/main/__/a_b-${next.allocationId}`);
  });

  test('refuses a wrong token and malformed requests, and records nothing', async () => {
    const { allocator } = await start();
    const post = async (body, token = allocator.token) => {
      const headers = { authorization: `Bearer ${token}` };
      return (await fetch(`${allocator.url}/allocate`, { method: 'POST', headers, body })).status;
    };
    expect(await post(JSON.stringify(request()), 'wrong')).toBe(401);
    for (const body of ['{', 'null', '{"allocationId":"a"}', JSON.stringify(request({ allocationId: '../x' }))]) {
      expect(await post(body)).toBe(400);
    }
    expect(allocator.allocations()).toEqual([]);
  });

  test('says how to start it', () => {
    const { status, stderr } = spawnSync(process.execPath, [allocatorScript], { encoding: 'utf8' });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^Usage: .*\n$/)]);
  });
});

describe('the example plugin', () => {
  const provider = locationProviders[0]();
  const catalogProperties = { 'team-root.ads': 's3://ads/tables/' };
  const provision = (overrides) =>
    provider.provisionTableLocation(
      locationContext({ allocationId: 'id1', catalogProperties, schemaProperties: { team: 'ads' }, ...overrides }),
    );

  test("puts a table under its team's root, whatever its name", () => {
    expect(provision({ tableIdentifier: { ...orders, table: '../x' } })).toBe('s3://ads/tables/___x-id1');
  });

  test('leaves a schema with no team to the default chain', () => {
    expect(provision({ schemaProperties: {} })).toBeUndefined();
  });

  test('keeps a requested location only under the root', () => {
    expect(provision({ tableProperties: { location: 's3://ads/tables/t' } })).toBe('s3://ads/tables/t');
    for (const location of ['s3://ads/tables2/t', 's3://ads/tables/../t']) {
      expect(() => provision({ tableProperties: { location } })).toThrow('must lie under s3://ads/tables');
    }
  });

  test('refuses an unknown team, and a catalog with no roots', () => {
    expect(() => provision({ schemaProperties: { team: 'ml' } })).toThrow('Team ml has no root');
    expect(() => provider.initialize({})).toThrow('Set a catalog property');
  });
});
