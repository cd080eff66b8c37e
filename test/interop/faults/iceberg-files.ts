// Writes and reads the files of Iceberg tables with libraries that the server's own readers share no code with.
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import avro from 'avsc';
import { parquetReadObjects } from 'hyparquet';
import { isSafeNumber, parse } from 'lossless-json';
import { rowsOf } from '../../adopt/duckdb.js';
import { avroFile, listSchema, long, manifestSchema, optional } from '../../maintenance/avro-files.js';
import { tempFolder } from '../../support/database.js';
import { keyOf, type Store } from './store.js';

export const ICEBERG_SCHEMA = {
  type: 'struct',
  'schema-id': 0,
  fields: [
    { id: 1, name: 'id', type: 'long', required: false },
    { id: 2, name: 'day', type: 'date', required: false },
  ],
};
export const ICEBERG_SPEC = {
  'spec-id': 0,
  fields: [{ name: 'day', transform: 'identity', 'source-id': 2, 'field-id': 1000 }],
};

/** A row is its id. One with an odd id is old enough for every trim, and no other is. */
export const isOld = (row: number) => row % 2 === 1;
export const OLD_DAY = '2000-01-01';
const RECENT_DAY = '2099-01-01';

const ENTRY = manifestSchema([optional(1000, 'day', { type: 'int', logicalType: 'date' })]);
const [ADDED, DELETED] = [1, 2];
const STAND_IN = 0x1122334455667788n;
const bytesOf = (id: number | bigint) => Buffer.from(BigInt64Array.of(BigInt(id)).buffer).toString('latin1');

const avroTypes = new Map();

function decodeAvro(bytes: Buffer) {
  const parseHook = (schema) => {
    const text = JSON.stringify(schema);
    if (!avroTypes.has(text)) avroTypes.set(text, avro.Type.forSchema(schema, { registry: { long } }));
    return avroTypes.get(text);
  };
  return new avro.streams.BlockDecoder({ parseHook }).end(bytes).toArray();
}

async function decodeParquet(bytes: Buffer): Promise<number[]> {
  const rows = await parquetReadObjects({ file: new Uint8Array(bytes).buffer, compressors: {} });
  return rows.map(({ id }) => Number(id));
}

const decodeJson = (bytes: Buffer) =>
  parse(bytes.toString(), undefined, (digits) => (isSafeNumber(digits) ? Number(digits) : BigInt(digits)));

/** A Parquet file of one row for each day, uncompressed, so that another id can take the place of the stand-in. */
async function parquetPatterns(): Promise<string[]> {
  const file = join(await tempFolder(), 'pattern.parquet');
  const patterns = [];
  for (const day of [RECENT_DAY, OLD_DAY]) {
    await rowsOf(`copy (select ${STAND_IN}::bigint as id, date '${day}' as day) to '${file}'
      (compression uncompressed, field_ids {id: 1, day: 2})`);
    patterns.push(await readFile(file, 'latin1'));
  }
  return patterns;
}

/** No file is ever written twice, so each is read once. Whether it is still there is for a listing to say. */
export class IcebergFiles {
  readonly #store: Store;
  readonly #patterns: string[];
  readonly #decoded = new Map<string, unknown>();
  readonly #needs = new Map<string, Set<string>>();

  static async open(store: Store): Promise<IcebergFiles> {
    return new IcebergFiles(store, await parquetPatterns());
  }

  constructor(store: Store, patterns: string[]) {
    this.#store = store;
    this.#patterns = patterns;
  }

  /** Undefined for a missing file. */
  async read(location: string) {
    const key = keyOf(location);
    if (!this.#decoded.has(key)) {
      const bytes = await this.#store.get(key);
      if (bytes) await this.#remember(key, bytes);
    }
    return this.#decoded.get(key);
  }

  /** The keys of all that a metadata file reaches. Nothing is known of what a missing file would have named. */
  async needs(pointer: string): Promise<Set<string>> {
    if (this.#needs.has(pointer)) return this.#needs.get(pointer);
    const keys = new Set<string>();
    let whole = true;
    const follow = async (location: string) => {
      if (keys.has(keyOf(location))) return undefined;
      keys.add(keyOf(location));
      const content = await this.read(location);
      whole &&= content !== undefined;
      return content;
    };
    const metadata = await follow(pointer);
    for (const entry of metadata?.['metadata-log'] ?? []) keys.add(keyOf(entry['metadata-file']));
    for (const snapshot of metadata?.snapshots ?? []) {
      for (const { manifest_path } of (await follow(snapshot['manifest-list'])) ?? []) {
        for (const { status, data_file } of (await follow(manifest_path)) ?? []) {
          if (status !== DELETED) keys.add(keyOf(data_file.file_path));
        }
      }
    }
    if (whole) this.#needs.set(pointer, keys);
    return keys;
  }

  /** The current snapshot, with its manifests and data files. */
  async current(metadata) {
    const snapshot = metadata.snapshots?.find((each) => each['snapshot-id'] === metadata.refs?.main?.['snapshot-id']);
    const manifests = (snapshot && (await this.read(snapshot['manifest-list']))) ?? [];
    const entries = await Promise.all(manifests.map(({ manifest_path }) => this.read(manifest_path)));
    const live = entries.flatMap((some) => some ?? []).filter(({ status }) => status !== DELETED);
    return { snapshot, manifests, files: live.map(({ data_file }) => data_file.file_path as string) };
  }

  async rowsIn(files: string[]): Promise<number[]> {
    return (await Promise.all(files.map((file) => this.read(file)))).flatMap((rows) => rows ?? []);
  }

  writeRow(key: string, row: number): Promise<void> {
    const text = this.#patterns[row % 2].replaceAll(bytesOf(STAND_IN), () => bytesOf(row));
    return this.#write(key, Buffer.from(text, 'latin1'));
  }

  /** Writes a manifest and a list, and returns the updates that commit them. With `overwrite`, no other file stays. */
  async writeSnapshot(metadata, id: number, files: string[], overwrite = false) {
    const parent = await this.current(metadata);
    const sequence = (metadata['last-sequence-number'] ?? 0) + 1;
    const entries = [];
    for (const file of files) {
      const rows = await this.read(file);
      const data_file = {
        content: 0,
        file_path: file,
        file_format: 'PARQUET',
        partition: { day: Date.parse(isOld(rows[0]) ? OLD_DAY : RECENT_DAY) / 86_400_000 },
        record_count: rows.length,
        file_size_in_bytes: rows.size,
      };
      entries.push({ status: ADDED, snapshot_id: id, data_file });
    }
    const header = { schema: JSON.stringify(ICEBERG_SCHEMA), 'partition-spec': JSON.stringify(ICEBERG_SPEC.fields) };
    const manifest = avroFile(ENTRY, entries, { header });
    const [path, list] = ['manifest', 'list'].map(
      (kind) => `${metadata.location}/metadata/${kind}-${randomUUID()}.avro`,
    );
    const listed = {
      ...{ manifest_path: path, manifest_length: manifest.length, partition_spec_id: 0, content: 0 },
      ...{ sequence_number: sequence, min_sequence_number: sequence, added_snapshot_id: id },
      ...{ added_files_count: files.length, existing_files_count: 0, deleted_files_count: 0 },
      ...{ added_rows_count: (await this.rowsIn(files)).length, existing_rows_count: 0, deleted_rows_count: 0 },
    };
    await this.#write(keyOf(path), manifest);
    await this.#write(keyOf(list), avroFile(listSchema, [listed, ...(overwrite ? [] : parent.manifests)]));
    const snapshot = {
      'snapshot-id': id,
      'parent-snapshot-id': parent.snapshot?.['snapshot-id'],
      'sequence-number': sequence,
      'timestamp-ms': Date.now(),
      'manifest-list': list,
      summary: { operation: overwrite ? 'overwrite' : 'append' },
    };
    return [
      { action: 'add-snapshot', snapshot },
      { action: 'set-snapshot-ref', 'ref-name': 'main', type: 'branch', 'snapshot-id': id },
    ];
  }

  async #write(key: string, bytes: Buffer): Promise<void> {
    await this.#store.put(key, bytes);
    await this.#remember(key, bytes);
  }

  async #remember(key: string, bytes: Buffer): Promise<void> {
    const decode = key.endsWith('.json') ? decodeJson : key.endsWith('.avro') ? decodeAvro : decodeParquet;
    const content = await decode(bytes);
    this.#decoded.set(key, decode === decodeParquet ? Object.assign(content, { size: bytes.length }) : content);
  }
}
