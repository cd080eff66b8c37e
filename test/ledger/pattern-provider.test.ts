import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createPatternProvider } from '../../src/ledger/providers/pattern-provider.js';
import { checkLocation, normalizeLocation } from '../../src/model/location.js';
import { locationContext, orders } from './provider-context.js';

function provision(pattern, { catalogProperties = {}, ...overrides } = {}) {
  const context = { allocationId: 'id1', catalogProperties: { 'location-pattern': pattern, ...catalogProperties } };
  return createPatternProvider().provisionTableLocation(locationContext({ ...context, ...overrides }));
}

describe('filling a pattern', () => {
  test('uses names, the format, the principal and the allocation id', () => {
    const tableIdentifier = { ...orders, schema: ['sales', 'eu'] };
    expect(provision('/{metalake}/{catalog}/{schema}/{format}/{principal}/{table}-{uuid}', { tableIdentifier })).toBe(
      '/default/main/sales/eu/lance/ana/orders-id1',
    );
  });

  test('takes a property from the table, then the schema, then the catalog', () => {
    const pattern = 's3://lake-{tier}/{table}';
    const catalogProperties = { tier: 'cold' };
    const schemaProperties = { tier: 'warm' };
    expect(provision(pattern, { catalogProperties })).toBe('s3://lake-cold/orders');
    expect(provision(pattern, { catalogProperties, schemaProperties, tableProperties: { tier: ' ' } })).toBe(
      's3://lake-warm/orders',
    );
    expect(provision(pattern, { catalogProperties, schemaProperties, tableProperties: { tier: 'Hot' } })).toBe(
      's3://lake-hot/orders',
    );
  });

  test('a table overrides neither a scoped property nor a built-in name', () => {
    const tableProperties = { team: 'other', schema: 'other' };
    expect(provision('/{schema:team}/{schema}/{table}', { tableProperties, schemaProperties: { team: 'ads' } })).toBe(
      '/ads/sales/orders',
    );
    expect(() => provision('/{schema:team}/{table}', { tableProperties })).toThrow("'team'. Set it on the schema");
  });

  test.each(['tier', 'constructor', '__proto__'])('names the missing property %s', (key) => {
    expect(() => provision(`/lake/{${key}}/{table}`)).toThrow(
      `The location of default.main.sales.orders needs the property '${key}'. Set it on the table, schema or catalog`,
    );
  });

  test.each([
    ['..', '_2E.'],
    ['a/b', 'a_2Fb'],
    ['{uuid}$&', '_7Buuid_7D_24_26'],
  ])('keeps %s inside one segment', (text, segment) => {
    const tableIdentifier = { ...orders, schema: [text], table: text };
    expect(provision('/lake/{x}/{schema}/{table}', { tableIdentifier, tableProperties: { x: text } })).toBe(
      `/lake/${segment}/${segment}/${segment}`,
    );
  });

  test('no name or value changes the depth or the root of a location', () => {
    const text = fc
      .string({ unit: fc.constantFrom('.', '/', '\\', '%', '2', 'e', '?', ' ', 'é', '\n'), minLength: 1 })
      .filter((value) => value.trim() !== '');
    const check = (table, level, x) => {
      const tableIdentifier = { ...orders, schema: [level], table };
      const location = provision('s3://lake/.{x}/{schema}/{table}', { tableIdentifier, tableProperties: { x } });
      checkLocation(location);
      expect(normalizeLocation(location)).toMatch(/^s3:\/\/lake(\/[^/]+){3}$/);
    };
    fc.assert(fc.property(text, text, text, check), { seed: 1 });
  });

  test.each(['a/b', '..', 'a.b', 'é'])('refuses %s in a bucket name', (tier) => {
    expect(() => provision('s3a://lake-{tier}/{table}', { tableProperties: { tier } })).toThrow(
      `{tier} is part of a bucket name, so it may hold only letters, digits and hyphens, not '${tier}'`,
    );
  });
});

describe('a requested location', () => {
  const tableProperties = { location: '/elsewhere/t' };

  test('is kept by default', () => {
    expect(provision('/lake/{table}', { tableProperties })).toBe('/elsewhere/t');
  });

  test.each([false, true])('is refused when the pattern is enforced (existing data: %s)', (existingData) => {
    const catalogProperties = { 'location-pattern.enforce': 'TRUE' };
    expect(() => provision('/lake/{table}', { tableProperties, catalogProperties, existingData })).toThrow(
      expect.objectContaining({ type: 'forbidden', message: expect.stringContaining("'/elsewhere/t' is refused") }),
    );
    expect(provision('/lake/{table}', { catalogProperties })).toBe('/lake/orders');
  });
});

test.each([
  [{}, 'needs the catalog property location-pattern'],
  [{ 'location-pattern': '/lake/{schema}' }, 'needs {table} or {uuid}'],
  [{ 'location-pattern': '/lake/{table}/{tier' }, 'malformed placeholder'],
  [{ 'location-pattern': '/lake/{{table}}' }, 'malformed placeholder'],
  [{ 'location-pattern': '/lake/{table}/{view:x}' }, 'malformed placeholder'],
  [{ 'location-pattern': '/lake/{table}/..' }, 'dot segment'],
  [{ 'location-pattern': '{root}/{table}' }, 'must be an absolute path'],
  [{ 'location-pattern': 'hdfs://lake/{table}' }, "unknown storage scheme 'hdfs'"],
  [{ 'location-pattern': '/lake/{table}', 'location-pattern.enforce': 'yes' }, "must be true or false, not 'yes'"],
])('a catalog with %j is refused', (properties, message) => {
  expect(() => createPatternProvider().initialize(properties)).toThrow(message);
});
