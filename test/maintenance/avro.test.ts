import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { crc32, deflateRawSync } from 'node:zlib';
import avro from 'avsc';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { AvroReader } from '../../src/formats/iceberg/files/avro.js';
import { readManifest, readManifestList } from '../../src/formats/iceberg/files/manifests.js';
import { toLong } from '../../src/formats/iceberg/values.js';
import { avroFile, avroParts, field, listSchema, optional, record } from './avro-files.js';
import { metadataOf, newTable, reachableFiles, storage } from './built-table.js';

const read = (file, projection = { 1: 'value' }) => new AvroReader(projection).read(file, (row) => row);
const textSchema = record('r', [field(1, 'text', 'string')]);
const rows = [{ text: 'één' }, { text: '' }];
const values = [{ value: 'één' }, { value: '' }];

describe('the Avro reader', () => {
  test('keeps every 64-bit number exact, in the form that the JSON codec gives it', async () => {
    const edges = [48n, 49n, 53n, 62n].flatMap((bits) => [-1n, 0n, 1n].map((offset) => 2n ** bits + offset));
    const random = fc.sample(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), { seed: 7, numRuns: 500 });
    const longs = [0n, 2n ** 63n - 1n, -(2n ** 63n), ...edges, ...edges.map((edge) => -edge), ...random];
    const file = avroFile(
      record('r', [field(1, 'n', 'long')]),
      longs.map((n) => ({ n })),
    );
    expect(await read(file)).toEqual(longs.map((n) => ({ value: toLong(n) })));
  });

  test('finds fields by id among fields of every other type', async () => {
    const digest = { type: 'fixed', name: 'digest', size: 2 };
    const schema = record('r', [
      field(9, 'map', { type: 'map', values: { type: 'array', items: 'double' } }),
      field(8, 'kind', { type: 'enum', name: 'kind', symbols: ['A', 'B'] }),
      field(7, 'unwanted', digest),
      optional(6, 'float', 'float'),
      field(2, 'parts', record('p', [field(3, 'a', 'digest'), optional(4, 'b', { type: 'int', logicalType: 'date' })])),
      field(1, 'flag', 'boolean'),
    ]);
    const [a, unwanted] = [Buffer.of(1, 2), Buffer.of(3, 4)];
    const row = { map: { x: [1.5, 2], y: [] }, kind: 'B', unwanted, float: 1, parts: { a, b: -3 }, flag: true };
    expect(await read(avroFile(schema, [row]), { 1: 'flag', 2: 'parts' })).toEqual([{ flag: true, parts: [a, -3] }]);
  });

  const snappyLiteral = (checksum) => (data) => {
    const block = Buffer.concat([Buffer.of(data.length, (data.length - 1) << 2), data, Buffer.alloc(4)]);
    block.writeUInt32BE(checksum(data), block.length - 4);
    return block;
  };
  const zstdRawFrame = (data) =>
    Buffer.concat([Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0x20, data.length, (data.length << 3) | 1, 0, 0), data]);

  test.each([['null'], ['deflate'], ['snappy', snappyLiteral(crc32)], ['zstandard', zstdRawFrame]])(
    'reads the codec %s',
    async (codec, compress = undefined) => {
      expect(await read(avroFile(textSchema, rows, { codec, compress, perBlock: 1 }))).toEqual(values);
    },
  );

  test.each([
    [avroFile(textSchema, rows, { codec: 'bzip2' }), "its codec 'bzip2' is not supported"],
    [avroFile(textSchema, rows, { codec: 'snappy', compress: snappyLiteral(() => 1) }), 'fails its checksum'],
    [avroFile(textSchema, rows, { codec: 'null', compress: (data) => Buffer.concat([data, data]) }), 'is longer than'],
    [avroFile(record('r', [optional(1, 'next', 'r')]), []), "unknown or malformed type 'r'"],
    [Buffer.from('AGS1....'), 'it is encrypted'],
    [Buffer.from('PAR1....'), 'it is not an Avro file'],
    [Buffer.alloc(0), 'it is cut short'],
  ])('refuses a file that it cannot read whole (%#)', async (file, message) => {
    await expect(read(file)).rejects.toThrow(message);
  });

  test('refuses a small file that unpacks to millions of records', async () => {
    const [header] = avroParts(textSchema, []);
    const int = (value) => avro.Type.forSchema('int').toBuffer(value);
    const block = deflateRawSync(Buffer.alloc(12_000_000));
    const file = Buffer.concat([header, int(12_000_000), int(block.length), block, header.subarray(-16)]);
    await expect(read(file)).rejects.toThrow('more than 2000000 records');
  });

  test('ends on any damage to a block, and never returns fewer records', async () => {
    const schema = record('r', [field(2, 'list', { type: 'array', items: 'long' }), field(1, 'text', 'string')]);
    const [header, block] = avroParts(schema, Array(3).fill({ list: [1, 2], text: 'abc' }), { codec: 'null' });
    for (let at = 0; at < block.length; at++) {
      for (const byte of [0, 1, 0x7f, 0xff]) {
        const damaged = Buffer.from(block).fill(byte, at, at + 1);
        expect([3, 'error']).toContain(
          await read(Buffer.concat([header, damaged])).then(
            (all) => all.length,
            () => 'error',
          ),
        );
      }
    }
  });
});

describe('manifests', () => {
  function built() {
    const table = newTable({ partitioned: true, avro: { perBlock: 1 } });
    table.commit({ add: ['a', { name: 'b', region: 'eu', size: 2 ** 33 }, 'c'] });
    const vector = { name: 'dv', content: 'position', size: 900, vectorSize: 40, records: 2 };
    return { table, snapshot: table.commit({ add: ['d', vector], remove: ['a', 'c'] }) };
  }
  const serving = (bytes) => ({ read: async () => bytes });

  test('give live files only', async () => {
    const { table, snapshot } = built();
    const [rewritten, , deletes] = await readManifestList(storage, snapshot);
    const data = `${table.location}/data`;
    expect(await readManifest(storage, rewritten)).toMatchObject([
      { path: `${data}/b`, content: 'data', partition: ['eu'], records: 10, size: 2 ** 33 },
    ]);
    expect(await readManifest(storage, deletes)).toMatchObject([
      { path: `${data}/dv`, content: 'position-deletes', partition: [null], records: 2, size: 40 },
    ]);
  });

  test('a manifest or a list that is cut at any byte is an error, even between two blocks', async () => {
    const { table } = built();
    const snapshot = table.commit({ add: ['e'], remove: ['dv'] });
    const [manifest] = await readManifestList(storage, snapshot);
    const cases = [
      [readFileSync(manifest.path), (source) => readManifest(source, manifest)],
      [readFileSync(snapshot['manifest-list']), (source) => readManifestList(source, snapshot)],
    ];
    for (const [bytes, readFrom] of cases) {
      for (let length = 0; length < bytes.length; length++) {
        await expect(readFrom(serving(bytes.subarray(0, length)))).rejects.toThrow(/\.avro cannot be read whole/);
      }
    }
  });

  test('totals that a writer overstates do not make a whole list damaged', async () => {
    const table = newTable();
    for (const name of ['a', 'b', 'c']) {
      const snapshot = table.commit({ add: [name] });
      Object.assign(snapshot.summary, { 'total-data-files': '7', 'total-delete-files': '2' });
      expect(await readManifestList(storage, snapshot)).toHaveLength(table.metadata.snapshots.length);
    }
  });

  test("a list that is cut after the first of Java's blocks of 64,000 bytes is an error", async () => {
    const rows = Array.from({ length: 700 }, (_, i) => ({
      ...Object.fromEntries(listSchema.fields.map(({ name }) => [name, 0])),
      manifest_path: `/${i}`.padEnd(137, 'x'),
      added_files_count: 1,
    }));
    const snapshot = { 'manifest-list': '/list.avro', summary: { 'total-data-files': '705', 'added-data-files': '1' } };
    // Each record takes 151 bytes.
    const parts = avroParts(listSchema, rows, { perBlock: Math.ceil(64_000 / 151) });
    expect(await readManifestList(serving(Buffer.concat(parts)), snapshot)).toHaveLength(700);
    await expect(readManifestList(serving(Buffer.concat(parts.slice(0, 2))), snapshot)).rejects.toThrow('424 files');
  });

  test('a stale length is accepted when the entries are all there', async () => {
    const [manifest] = await readManifestList(storage, built().snapshot);
    expect(await readManifest(storage, { ...manifest, length: manifest.length + 9 })).toHaveLength(1);
  });

  test('metadata reaches every file of every snapshot', async () => {
    const { table, snapshot } = built();
    table.statistics(snapshot, 's.stats');
    table.metadata['metadata-log'] = [{ 'timestamp-ms': 1, 'metadata-file': `${table.location}/metadata/old.json` }];
    const reached = await reachableFiles(storage, metadataOf(table));
    expect(Object.fromEntries([...reached].map(([path, kind]) => [path.split('/').at(-1), kind]))).toEqual({
      ...{ a: 'data', b: 'data', c: 'data', d: 'data', dv: 'position-deletes' },
      ...Object.fromEntries([1, 2, 3, 4].map((n) => [`manifest-${n}.avro`, 'manifest'])),
      ...{
        'list-1.avro': 'manifest-list',
        'list-2.avro': 'manifest-list',
        's.stats': 'statistics',
        'old.json': 'metadata',
      },
    });
  });

  test('a snapshot of format version 1 may name its manifests itself', async () => {
    const { table } = built();
    const reached = await reachableFiles(storage, {
      snapshots: [{ manifests: [`${table.location}/metadata/manifest-1.avro`] }],
    });
    expect([...reached.values()]).toEqual(['manifest', 'data', 'data', 'data']);
  });

  test('skipMissing passes over a missing manifest, and never over a damaged one', async () => {
    const { table } = built();
    const manifest = `${table.location}/metadata/manifest-1.avro`;
    rmSync(manifest);
    await expect(reachableFiles(storage, metadataOf(table))).rejects.toMatchObject({ type: 'not-found' });
    const reached = await reachableFiles(storage, metadataOf(table), { skipMissing: true });
    expect([reached.has(`${table.location}/data/a`), reached.has(`${table.location}/data/b`)]).toEqual([false, true]);
    writeFileSync(manifest, 'Obj');
    await expect(reachableFiles(storage, metadataOf(table), { skipMissing: true })).rejects.toThrow('cut short');
  });
});
