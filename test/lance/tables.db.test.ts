import { existsSync, readFileSync } from 'node:fs';
import module from 'node:module';
import { beforeEach, describe, expect, it } from 'vitest';
import { parseColumns } from '../../src/model/column-text.js';
import { parseName } from '../../src/model/names.js';
import { replaceBuiltIn } from '../support/built-ins.js';
import { caller } from '../support/server.js';
import { startLanceServer } from './lance-server.js';
import { filesIn, put, sample, writeSample } from './samples.js';

// These tests are of a server without the Lance package, even in a checkout that has it.
beforeEach(() => {
  const { createRequire } = module;
  const elsewhere = (request) => createRequire('/').resolve(request);
  replaceBuiltIn(module, 'createRequire', (from) => Object.assign(createRequire(from), { resolve: elsewhere }));
});

const T = 'table/lake$sales$t';
const rows = readFileSync(sample('rows.arrows'));
const arrow = { 'content-type': 'application/vnd.apache.arrow.stream; charset=UTF-8' };
const namesOf = (table) => table.layout.columns.map((column) => column.name);

describe('declare', () => {
  it('gives a location and writes nothing', async () => {
    const { ok, failure, lake } = await startLanceServer();
    const declared = await ok(`${T}/declare`, { properties: { team: 'search' } });
    expect(declared).toEqual({ location: `${lake}/managed/sales/t/`, properties: { team: 'search' } });
    expect(await ok(`${T}/describe`)).toEqual(declared);
    expect(filesIn(lake)).toEqual([]);
    expect(await failure(`${T}/declare`)).toBe('409/5');
    expect(await failure(`${T}/create-empty`)).toBe('409/5');
    expect(await failure('table/lake$none$t/declare')).toBe('404/1');
  });

  it('takes a location and properties from the headers, unless the body has them', async () => {
    const { ok, failure, lake } = await startLanceServer();
    const headers = {
      'x-lance-table-location': Buffer.from(`${lake}/café`).toString('latin1'),
      'x-lance-table-properties': '{"a": "header", "b": "é"}',
    };
    expect(await ok(`${T}/create-empty`, { properties: { a: 'body' } }, headers)).toEqual({
      location: `${lake}/café/`,
      properties: { a: 'body', b: 'é' },
    });
    expect((await ok('table/u/declare', { location: `${lake}/u` }, headers)).location).toBe(`${lake}/u/`);
    expect(await failure('table/v/declare', {}, { 'x-lance-table-properties': 'a=b' })).toBe('400/13');
  });

  it('is refused where a dataset lies, which stays whole', async () => {
    const { post, failure, lake } = await startLanceServer();
    const location = writeSample('history', `${lake}/old`);
    const answer = await post(`${T}/declare`, { location });
    expect(answer).toMatchObject({ status: 409, body: { error: expect.stringContaining('Register it') } });
    expect(await failure(`${T}/exists`)).toBe('404/4');
    expect(filesIn(location)).toEqual(filesIn(sample('history')));
  });

  it('hands out storage options, the nearest winning', async () => {
    const inCatalog = { 'lance.storage.aws_region': 'a', 'lance.storage.aws_secret_access_key': 'dummy' };
    const { ok } = await startLanceServer({}, inCatalog);
    const declared = await ok(`${T}/declare`, { properties: { 'lance.storage.aws_region': 'b' } });
    expect(declared.storage_options).toEqual({ aws_region: 'b', aws_secret_access_key: 'dummy' });
    expect((await ok(`${T}/describe`)).storage_options).toEqual(declared.storage_options);
    expect((await ok(`${T}/describe`, { vend_credentials: false })).storage_options).toEqual({ aws_region: 'b' });
  });
});

describe('create without the Lance package', () => {
  it('is refused with the install command, and changes nothing', async () => {
    const { ok, post, failure, lake } = await startLanceServer();
    const refusal = { status: 406, body: { code: 0, error: expect.stringContaining('npm install @lancedb/lancedb@') } };
    expect(await post(`${T}/create`, rows, arrow)).toMatchObject(refusal);
    expect(await failure(`${T}/exists`)).toBe('404/4');
    expect(existsSync(`${lake}/managed`)).toBe(false);

    const location = writeSample('history', (await ok(`${T}/declare`)).location);
    expect(await post(`${T}/create?mode=overwrite`, rows, arrow)).toMatchObject(refusal);
    expect(await failure(`${T}/create`, rows, arrow)).toBe('409/5');
    expect(await ok(`${T}/create?mode=ExistOk`, rows, arrow)).toMatchObject({ location, version: 5 });
    expect(filesIn(location)).toEqual(filesIn(sample('history')));
  });
});

describe('describe', () => {
  it('tells a declared table from a written one', async () => {
    const { ok, failure } = await startLanceServer();
    const { location } = await ok(`${T}/declare`);
    const names = { location, properties: {}, table: 't', namespace: ['lake', 'sales'] };
    expect(await ok(`${T}/describe?load_detailed_metadata=true`)).toEqual({ ...names, is_only_declared: true });
    expect((await ok(`${T}/describe?check_declared=true`)).is_only_declared).toBe(true);
    expect(await failure(`${T}/exists`, { version: 1 })).toBe('404/11');

    writeSample('history', location);
    expect((await ok(`${T}/describe`, { check_declared: true })).is_only_declared).toBe(false);
    expect(await ok(`${T}/describe?load_detailed_metadata=true&with_table_uri=true`, { version: 2 })).toEqual({
      ...names,
      table_uri: `file://${location.slice(0, -1)}`,
      is_only_declared: false,
      version: 2,
      stats: { num_deleted_rows: 1, num_fragments: 1 },
      metadata: {},
      schema: {
        metadata: {},
        fields: [
          { name: 'id', nullable: true, type: { type: 'int32' } },
          { name: 'name', nullable: true, type: { type: 'utf8' } },
        ],
      },
    });
  });

  it('finds versions, tags and branches', async () => {
    const { ok, failure } = await startLanceServer();
    const location = writeSample('history', (await ok(`${T}/declare`)).location);
    const detailed = `${T}/describe?load_detailed_metadata=true`;
    expect((await ok(detailed)).version).toBe(5);
    expect((await ok(detailed, { tag: 'first' })).version).toBe(1);
    expect((await ok(detailed, { branch: 'dev/x' })).version).toBe(4);
    expect(await failure(detailed, { version: 9 })).toBe('404/11');
    expect(await failure(detailed, { tag: 'no' })).toBe('404/8');
    expect(await failure(detailed, { branch: 'no' })).toBe('404/22');
    expect(await failure(detailed, { tag: 'first', version: 1 })).toBe('400/13');
    expect((await ok(`${T}/describe`, { version: 9 })).location).toBe(location);
    await ok(`${T}/exists`, { version: 3 });
    expect(await failure(`${T}/exists`, { version: 9 })).toBe('404/11');
  });
});

describe('drop, deregister, register and rename', () => {
  it('drops a table that was declared and never written', async () => {
    const { ok, failure } = await startLanceServer();
    const { location } = await ok(`${T}/declare`);
    expect(await ok(`${T}/drop`)).toEqual({ id: ['lake', 'sales', 't'], location, properties: {} });
    for (const verb of ['exists', 'describe', 'drop', 'deregister'])
      expect(await failure(`${T}/${verb}`)).toBe('404/4');
  });

  it('deletes no file when it deregisters a table that it allocated', async () => {
    const { ok, failure } = await startLanceServer();
    const location = writeSample('history', (await ok(`${T}/declare`)).location);
    expect(await ok(`${T}/deregister`, { id: ['lake', 'sales', 't'] })).toMatchObject({ location });
    expect(await failure(`${T}/exists`)).toBe('404/4');
    const next = writeSample('old-names', (await ok(`${T}/declare`)).location);
    await ok(`${T}/drop`);
    await expect.poll(() => existsSync(next)).toBe(false);
    expect(filesIn(location)).toEqual(filesIn(sample('history')));
  });

  it('registers existing data as external, writes nothing there, and keeps it on a drop', async () => {
    const { ok, load, lake } = await startLanceServer();
    const location = writeSample('history', `${lake}/old`);
    const { properties } = await ok(`${T}/register`, { location, properties: { external: 'false' } });
    expect(properties).toEqual({ external: 'true', 'lance.register': 'true' });
    expect(namesOf(await load('lake.sales.t'))).toEqual(['id', 'name', 'score']);
    await ok(`${T}/drop`);
    expect(filesIn(location)).toEqual(filesIn(sample('history')));
  });

  it("registers a location before its dataset is there, as Lance's own namespace does", async () => {
    const { ok, load, lake } = await startLanceServer();
    await ok(`${T}/register`, { location: `${lake}/later` });
    expect(await ok(`${T}/describe`, { check_declared: true })).toMatchObject({ is_only_declared: true });
    expect(existsSync(`${lake}/later`)).toBe(false);
    writeSample('history', `${lake}/later`);
    expect(namesOf(await load('lake.sales.t'))).toEqual(['id', 'name', 'score']);
  });

  it('replaces a registration, at another location or the same, and deletes nothing', async () => {
    const { ok, failure, load, lake } = await startLanceServer();
    const first = writeSample('history', (await ok(`${T}/declare`)).location);
    const location = writeSample('old-names', `${lake}/other`);
    expect(await failure(`${T}/register`, { location })).toBe('409/5');
    await ok(`${T}/register`, { location, mode: 'Overwrite' });
    await ok(`${T}/register`, { location, mode: 'overwrite', properties: { again: 'yes' } });
    expect(await load('lake.sales.t')).toMatchObject({ location: `${location}/`, properties: { again: 'yes' } });
    expect(await failure('table/u/register', { location })).toBe('409/14');
    expect(filesIn(first)).toEqual(filesIn(sample('history')));
  });

  it('purges from an adopted location only what the dataset proves to be its own', async () => {
    const { ok, catalog, lake } = await startLanceServer();
    const location = writeSample('history', `${lake}/old`);
    for (const path of ['data/stranger.lance', 'notes.txt']) put(location, path);
    await ok(`${T}/register`, { location });
    await catalog.drops.drop(caller, parseName('table', 'lake.sales.t'), { files: 'purge' });
    await expect.poll(() => filesIn(location)).toEqual(['data/stranger.lance', 'notes.txt']);
  });

  it('serves a dataset whose manifest it cannot read, and refuses to purge it', async () => {
    const { ok, catalog, load, lake } = await startLanceServer();
    const location = writeSample('old-names', `${lake}/old`);
    put(location, '_versions/2.manifest', 'damaged');
    await ok(`${T}/register`, { location });
    const { name } = await load('lake.sales.t');
    await expect(catalog.drops.drop(caller, name, { files: 'purge' })).rejects.toThrow('cannot be purged');
    await ok(`${T}/describe`);
  });

  it('renames a table and leaves its files where they are', async () => {
    const { ok, failure } = await startLanceServer();
    const { location } = await ok(`${T}/declare`);
    await ok('namespace/lake$archive/create');
    expect(await ok(`${T}/rename`, { new_table_name: 'u' })).toEqual({});
    await ok('table/lake$sales$u/rename', { new_table_name: 'v', new_namespace_id: ['lake', 'archive'] });
    expect((await ok('table/lake$archive$v/describe')).location).toBe(location);
    expect((await ok(`${T}/declare`)).location).not.toBe(location);
    const rename = (body) => failure(`${T}/rename`, { new_table_name: 'v', ...body });
    expect(await rename({ new_namespace_id: ['lake', 'archive'] })).toBe('409/5');
    expect(await rename({ new_namespace_id: ['lake', 'none'] })).toBe('404/1');
    expect(await rename({ new_table_name: ' ' })).toBe('400/13');
  });

  it('neither sees nor overwrites a table of another format', async () => {
    const { get, failure, catalog, create, load, lake } = await startLanceServer();
    catalog.formats.add({ name: 'other' });
    const theirs = await create('lake.sales.t', { format: 'other' });
    put(theirs.location, 'file');
    for (const verb of ['describe', 'exists', 'drop', 'deregister', 'rename']) {
      expect(await failure(`${T}/${verb}`, { new_table_name: 'u' }), verb).toBe('404/4');
    }
    for (const mode of ['Overwrite', 'ExistOk']) expect(await failure(`${T}/create?mode=${mode}`, rows)).toBe('409/5');
    expect(await failure(`${T}/register`, { location: `${lake}/x`, mode: 'Overwrite' })).toBe('409/5');
    expect(await get('table')).toEqual({ tables: [] });
    expect(await load('lake.sales.t')).toMatchObject({ id: theirs.id, version: theirs.version });
    expect(filesIn(theirs.location)).toEqual(['file']);
  });
});

describe("a Lance table's columns", () => {
  it('follow its dataset, for every one of many loads at once', async () => {
    const { ok, load } = await startLanceServer();
    const { location } = await ok(`${T}/declare`);
    expect(await load('lake.sales.t')).toMatchObject({ properties: { 'lance.declared': 'true' } });
    writeSample('old-names', location);
    for (const table of await Promise.all(Array.from({ length: 8 }, () => load('lake.sales.t')))) {
      expect(table.properties).toEqual({ 'lance.version': '1' });
      expect(namesOf(table)).toEqual(['id', 'name']);
    }
    writeSample('history', location);
    const later = await load('lake.sales.t');
    expect(namesOf(later)).toEqual(['id', 'name', 'score']);
    expect((await load('lake.sales.t')).version).toBe(later.version);
  });

  it('are read only once if the catalog says so', async () => {
    const { ok, failure, load } = await startLanceServer({}, { 'lance.schema-refresh-mode': 'declared_and_empty' });
    const location = writeSample('old-names', (await ok(`${T}/declare`)).location);
    await load('lake.sales.t');
    writeSample('history', location);
    expect(namesOf(await load('lake.sales.t'))).toEqual(['id', 'name']);
    expect(await failure('namespace/x/create', { properties: { 'lance.schema-refresh-mode': 'often' } })).toBe(
      '400/13',
    );
  });

  it('can be changed in the catalog until a dataset is written; after that, only their comments', async () => {
    const { catalog, create, load } = await startLanceServer();
    const layout = (columns) => ({ columns, partitioning: [] });
    const { name, location } = await create('lake.sales.t', { layout: layout(parseColumns('id int')) });
    const alter = (change) =>
      catalog.tables.alter(caller, name, (table) => ({ layout: layout(change(table.layout.columns)) }));
    await alter(([id]) => [{ ...id, comment: 'The key' }, ...parseColumns('extra string')]);
    writeSample('old-names', location);
    expect((await load('lake.sales.t')).layout.columns).toEqual([
      { name: 'id', type: 'integer', nullable: true, comment: 'The key' },
      { name: 'name', type: 'string', nullable: true },
    ]);
    await expect(alter(([id]) => [id])).rejects.toThrow('Change them with a Lance client');
    await alter((columns) => columns.map((column) => ({ ...column, comment: 'Changed' })));
    await expect(catalog.tables.alter(caller, name, () => ({ properties: {} }))).rejects.toThrow('lance.version');
  });
});
