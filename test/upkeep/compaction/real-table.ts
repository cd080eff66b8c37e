// Iceberg tables with real Parquet files, written by DuckDB from SQL, on a server in this process.
import { randomUUID } from 'node:crypto';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect } from 'vitest';
import { readListedManifests, readLiveEntries } from '../../../src/formats/iceberg/files/entries.js';
import { currentSnapshot } from '../../../src/formats/iceberg/metadata.js';
import { commitSnapshot } from '../../../src/iceberg/upkeep/commit-snapshot.js';
import { parseName } from '../../../src/model/names.js';
import { storage } from '../../maintenance/built-table.js';
import { startMaintained } from '../../maintenance/maintained.js';
import { caller } from '../../support/server.js';

const duckdb = await DuckDBInstance.create(':memory:', { threads: '1', autoinstall_known_extensions: 'false' });

export async function query(sql: string) {
  const connection = await duckdb.connect();
  try {
    return (await connection.runAndReadAll(`SET TimeZone = 'UTC'; ${sql}`)).getRowObjectsJson();
  } finally {
    connection.closeSync();
  }
}

export const column = (id, name, type, more = {}) => ({ id, name, type, required: false, ...more });
export const struct = (...fields) => ({ type: 'struct', fields });
export const list = (id, element) => ({ type: 'list', 'element-id': id, element, 'element-required': false });
export const map = (id, key, value) => ({
  type: 'map',
  'key-id': id,
  key,
  'value-id': id + 1,
  value,
  'value-required': false,
});
export const identity = (id, name) => ({ name, transform: 'identity', 'source-id': id });

/** A deletion vector of positions below 65,536, as one array container. */
export function vectorBlob(positions: number[]): Buffer {
  const shorts = Uint16Array.of(1, 0, 0, 0, 0, 0, 12346, 0, 1, 0, 0, positions.length - 1, 16, 0, ...positions);
  const body = Buffer.concat([Buffer.from('d1d33964', 'hex'), Buffer.from(shorts.buffer)]);
  const bigEndian = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();
  return Buffer.concat([bigEndian(body.length), body, bigEndian(crc32(body))]);
}

/** By default the columns are `id int` and `region string`. Ids are given out afresh, so give them in Iceberg's order. */
export async function realTable({
  fields = [column(1, 'id', 'int'), column(2, 'region', 'string')],
  spec = [],
  order,
  properties = {},
  version = 2,
  settings = {},
  server: given,
} = {}) {
  const server = given ?? (await startMaintained(settings));
  const { services, client } = server;
  const leaf = given ? `t${randomUUID().slice(0, 8)}` : 't';
  const created = await server.request('POST', '/iceberg/v1/main/namespaces/default/tables', {
    name: leaf,
    schema: { type: 'struct', fields },
    'partition-spec': { fields: spec },
    'write-order': order && { 'order-id': 1, fields: order },
    properties: { 'format-version': String(version), ...properties },
  });
  expect(created.status, created.text).toBe(200);
  const { location } = created.body.metadata;
  const folder = `${location.replace(/^file:(\/\/)?/, '')}/data`;
  mkdirSync(folder, { recursive: true });
  const load = () => services.iceberg.tables.load(caller, parseName('table', leaf), 'write');

  const table = {
    server,
    folder,
    name: leaf,
    metadata: async () => (await load()).metadata,
    /** Writes a Parquet file, and gives its entry. `ids` are DuckDB's FIELD_IDS, or null for a file without any. */
    async file(select, { ids = '{id: 1, region: 2}', ...entry } = {}) {
      const path = `${folder}/${randomUUID()}.parquet`;
      const [{ Count }] = await query(
        `COPY (${select}) TO '${path}' (FORMAT parquet${ids ? `, FIELD_IDS ${ids}` : ''})`,
      );
      const facts = { records: Number(Count), size: statSync(path).size };
      return { content: 'data', format: 'PARQUET', path, specId: 0, partition: [], ...facts, ...entry };
    },
    /** Commits the ids from `first` up to but not including `end`. */
    async rows(first, end, { region = 'eu', ...entry } = {}) {
      const file = await table.file(
        `SELECT i::INT AS id, '${region}' AS region FROM range(${first}, ${end}) t(i)`,
        entry,
      );
      await table.add(file);
      return file;
    },
    positionDeletes: (pairs, entry = {}) =>
      table.file(`FROM (VALUES ${pairs.map(([{ path }, at]) => `('${path}', ${at}::BIGINT)`)}) t(file_path, pos)`, {
        ...{ ids: '{file_path: 2147483546, pos: 2147483545}', content: 'position-deletes', ...entry },
      }),
    equalityDeletes: (ids, entry = {}) =>
      table.file(`SELECT unnest([${ids}])::INT AS id`, {
        ids: '{id: 1}',
        content: 'equality-deletes',
        equalityIds: [1],
        ...entry,
      }),
    vector({ path: referencedFile, partition }, positions, blob = vectorBlob(positions)) {
      const path = `${folder}/${randomUUID()}.puffin`;
      writeFileSync(path, Buffer.concat([Buffer.from('PFA1'), blob]));
      const place = { referencedFile, vectorOffset: 4, vectorSize: blob.length, size: blob.length + 4 };
      return {
        content: 'position-deletes',
        format: 'PUFFIN',
        path,
        specId: 0,
        partition,
        records: positions.length,
        ...place,
      };
    },
    change: async (change) => commitSnapshot(services, caller, await load(), { operation: 'overwrite', ...change }),
    add: (...added) => table.change({ added }),
    update: (...updates) => server.commit(leaf, ...updates),
    evolve: (...next) =>
      table.update(
        { action: 'add-schema', schema: struct(...next) },
        { action: 'set-current-schema', 'schema-id': -1 },
      ),
    async entries() {
      const manifests = await readListedManifests(storage, currentSnapshot(await table.metadata()));
      return (await Promise.all(manifests.map((each) => readLiveEntries(storage, each)))).flat();
    },
    files: async () => (await table.entries()).map(({ file }) => file),
    /** Reads the data files as they are, so it applies no deletes. */
    async select(columns = '*', rest = 'ORDER BY ALL') {
      const paths = (await table.files())
        .filter(({ content }) => content === 'data')
        .map(({ path }) => `'${path.replace(/^file:(\/\/)?/, '')}'`);
      return query(`SELECT ${columns} FROM read_parquet([${paths}], hive_partitioning = false) ${rest}`);
    },
    ids: async () => (await table.select('id')).map(({ id }) => id),
    /** The run once it has ended, however it did. */
    attempt: async (options = {}) => server.ended((await client.compactTable({ name: leaf, ...options })).run),
    async compact(options = {}) {
      const run = await table.attempt(options);
      expect(run.status, run.reason).toBe('succeeded');
      return run;
    },
  };
  return table;
}

export const range = (first, end) => Array.from({ length: end - first }, (_, i) => first + i);
