import { readFileSync } from 'node:fs';
import avro from 'avsc';
import { describe, expect, it } from 'vitest';
import { commitTable } from '../../src/formats/iceberg/commit.js';
import { fileKey, readListedManifests, readLiveEntries } from '../../src/formats/iceberg/files/entries.js';
import { PlanOutdated, SnapshotWriter } from '../../src/formats/iceberg/files/snapshot-writer.js';
import { currentSnapshot } from '../../src/formats/iceberg/metadata.js';
import { metadataOf, newTable, storage } from '../maintenance/built-table.js';

const file = (path, more = {}) => ({
  ...{ content: 'data', path, format: 'PARQUET', specId: 0, partition: ['eu'], records: 10, size: 100 },
  ...more,
});
const empty = (version) => ({ ...metadataOf(newTable({ partitioned: true })), 'format-version': version });
const applied = (metadata, { updates }) =>
  commitTable(metadata, 'before.json', { requirements: [], updates }, { now: Date.now(), uuid: crypto.randomUUID() });
const commit = async (metadata, change) =>
  applied(metadata, await new SnapshotWriter(storage, { operation: 'append', ...change }).write(metadata));
const manifestsOf = (metadata) => readListedManifests(storage, currentSnapshot(metadata));

async function entriesOf(metadata) {
  const read = await Promise.all((await manifestsOf(metadata)).map((each) => readLiveEntries(storage, each)));
  return Object.fromEntries(read.flat().map((entry) => [fileKey(entry.file), entry]));
}

describe.each([1, 2, 3])('the next snapshot in format version %i', (version) => {
  it('keeps every field of the files that stay, and counts what changed', async () => {
    const statistics = {
      ...{ columnSizes: [[1, 7]], valueCounts: [[1, 2n ** 60n]], nullCounts: [[1, 0]], nanCounts: [[1, 0]] },
      ...{ lowerBounds: [[2, Buffer.from('a')]], upperBounds: [[2, Buffer.from('b')]], splitOffsets: [4] },
    };
    const first = await commit(empty(version), { added: [file('/a'), file('/b', statistics)] });
    const added = [file('/c', { partition: [null], records: 3 })];
    const second = await commit(first, { operation: 'overwrite', added, removed: new Set(['/a']) });

    const entries = await entriesOf(second);
    expect(Object.keys(entries)).toEqual(['/c', '/b']);
    expect(entries['/b']).toEqual({ ...(await entriesOf(first))['/b'], status: 'existing' });
    expect(entries['/b'].file).toMatchObject(statistics);
    expect(entries['/b'].snapshotId).toBe(currentSnapshot(first)['snapshot-id']);
    expect([entries['/b'].dataSequence, entries['/c'].dataSequence]).toEqual(version > 1 ? [1, 2] : [0, 0]);
    expect(currentSnapshot(second).summary).toEqual({
      ...{ operation: 'overwrite', 'changed-partition-count': '2' },
      ...{ 'added-data-files': '1', 'deleted-data-files': '1', 'total-data-files': '2', 'total-delete-files': '0' },
      ...{ 'added-records': '3', 'deleted-records': '10', 'total-records': '13' },
      ...{ 'added-files-size': '100', 'removed-files-size': '100', 'total-files-size': '200' },
      ...{ 'total-position-deletes': '0', 'total-equality-deletes': '0' },
    });
    expect((await manifestsOf(second)).map(({ partitions }) => partitions)).toEqual([
      [{ containsNull: true, containsNan: false }],
      [{ containsNull: false, containsNan: false, lower: Buffer.from('eu'), upper: Buffer.from('eu') }],
    ]);
  });

  it('follows a commit that came first, unless that removed the same file', async () => {
    const base = await commit(empty(version), { added: [file('/a'), file('/b')] });
    const writer = new SnapshotWriter(storage, { operation: 'delete', removed: new Set(['/a']) });
    const lost = await writer.write(base);
    const appended = await commit(base, { added: [file('/c')] });
    const next = await writer.write(appended);
    expect(Object.keys(await entriesOf(applied(appended, next))).sort()).toEqual(['/b', '/c']);
    expect(writer.leftovers(next)).toEqual([lost.snapshot['manifest-list']]);

    const overtaken = await commit(appended, { removed: new Set(['/a']) });
    await expect(writer.write(overtaken)).rejects.toThrow(PlanOutdated);
  });

  it('merges small manifests, and changes no entry', async () => {
    let metadata = empty(version);
    for (const name of 'abc') metadata = await commit(metadata, { added: [file(`/${name}`)] });
    const merged = await commit(metadata, { operation: 'replace', mergeManifests: true });
    expect(await manifestsOf(merged)).toHaveLength(1);
    for (const [key, entry] of Object.entries(await entriesOf(metadata))) {
      expect((await entriesOf(merged))[key]).toEqual({ ...entry, status: 'existing' });
    }
  });
});

it('gives added files an earlier sequence number on request', async () => {
  const base = await commit(await commit(empty(2), { added: [file('/a')] }), { added: [file('/b')] });
  const next = await commit(base, { added: [file('/c')], removed: new Set(['/a']), dataSequence: 1 });
  expect((await entriesOf(next))['/c']).toMatchObject({ dataSequence: 1, fileSequence: 3 });
  expect((await manifestsOf(next))[0]).toMatchObject({ sequence: 3, minSequence: 1 });
});

it('gives row ids to new files and to those from before an upgrade, and never the same twice', async () => {
  const old = { ...(await commit(empty(2), { added: [file('/a'), file('/b')] })), 'format-version': 3 };
  const first = await commit(old, { added: [file('/c', { records: 5 })] });
  const second = await commit(first, { added: [file('/d')], removed: new Set(['/a']) });
  const ids = Object.values(await entriesOf(second)).map(({ file }) => [file.path, file.firstRowId]);
  expect(Object.fromEntries(ids)).toEqual({ '/c': 0, '/b': 15, '/d': 25 });
  expect(second['next-row-id']).toBe(45);
});

it('removes the deletion vector of a removed file, and not its neighbour in the same Puffin file', async () => {
  const vector = (referencedFile, vectorOffset) =>
    file('/v', { content: 'position-deletes', format: 'PUFFIN', referencedFile, vectorOffset, vectorSize: 40 });
  const base = await commit(empty(3), { added: [file('/a'), file('/b'), vector('/a', 4), vector('/b', 44)] });
  const next = await commit(base, { removed: new Set(['/a']) });
  expect(Object.keys(await entriesOf(next)).sort()).toEqual(['/b', '/v\u000044']);
  expect(currentSnapshot(next).summary).toMatchObject({ 'removed-dvs': '1', 'total-position-deletes': '10' });
});

it('writes every type of partition value, under any name, as a file that another Avro library reads', async () => {
  const values = {
    ...{ boolean: true, int: -1, long: -(2n ** 62n), float: Number.NaN, double: -0, date: 3, time: 4 },
    ...{ timestamptz: 2n ** 60n, 'decimal(9, 2)': Buffer.from('ffffff85', 'hex'), uuid: Buffer.alloc(16, 1) },
    ...{ 'fixed[2]': Buffer.from('ab'), binary: Buffer.from('abc'), string: 'é' },
  };
  const fields = Object.keys(values).map((type, i) => ({ id: i + 1, name: `1 ${type}`, required: false, type }));
  const spec = fields.map(({ id, name }) => ({ name, transform: 'identity', 'source-id': id, 'field-id': 999 + id }));
  const table = {
    ...empty(2),
    schemas: [{ type: 'struct', 'schema-id': 0, fields }],
    'partition-specs': [{ 'spec-id': 0, fields: spec }],
    'last-column-id': fields.length,
  };
  const next = await commit(table, { added: [file('/a', { partition: Object.values(values) })] });
  expect((await entriesOf(next))['/a'].file.partition).toEqual(Object.values(values));
  const [{ path, partitions, length }] = await manifestsOf(next);
  expect(partitions[3]).toEqual({ containsNull: false, containsNan: true });
  expect(partitions[8].lower).toEqual(Buffer.of(0x85));
  expect(readFileSync(path)).toHaveLength(length);
  expect(avro.extractFileHeader(path).meta.content.toString()).toBe('data');
});
