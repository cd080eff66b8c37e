// A footer in full: the columns with their field ids, and what each row group says of them.
import type { AsyncBuffer, ColumnChunk, FileMetaData, SchemaTree } from 'hyparquet';
import { type ParquetOptions, type ParquetSource, withMetadata } from './footer.js';
import { annotation, leafType, wrappedElement } from './schema.js';

interface Named {
  readonly name: string;
  readonly id?: number;
}

export interface ParquetLeaf extends Named {
  readonly kind: 'leaf';
  /** In the catalog's notation, such as `integer` or `timestamp_tz(6)`. */
  readonly type: string;
  /** Parquet's own type, such as `INT32`. */
  readonly physical: string;
  /** Its place among the chunks of a row group. */
  readonly index: number;
}

/** A list has its element as its one child, and a map its key and its value. */
interface ParquetGroup extends Named {
  readonly kind: 'struct' | 'list' | 'map';
  readonly children: readonly ParquetColumn[];
}

export type ParquetColumn = ParquetLeaf | ParquetGroup;

export interface Chunk {
  readonly size: number;
  readonly uncompressedSize: number;
  /** Nulls included. */
  readonly values: number;
  readonly nulls?: number;
  /** In Parquet's plain encoding. Present only if they were read, and can be trusted. */
  readonly min?: Buffer;
  readonly max?: Buffer;
}

export interface ParquetLayout {
  readonly columns: readonly ParquetColumn[];
  readonly rows: number;
  readonly rowGroups: readonly { readonly offset: number; readonly chunks: readonly Chunk[] }[];
}

function columnsOf(root: SchemaTree): ParquetColumn[] {
  let leaves = 0;
  const single = (node: SchemaTree): ParquetColumn => {
    const { element, children } = node;
    const named = { name: element.name, id: element.field_id };
    const [first] = children;
    if (!first)
      return { ...named, kind: 'leaf', type: leafType(element), physical: element.type ?? '', index: leaves++ };
    const kind = annotation(element);
    if (kind === 'LIST') {
      const item = wrappedElement(node, first);
      return { ...named, kind: 'list', children: [item ? columnOf(item) : single(first)] };
    }
    if (kind.startsWith('MAP') && first.children.length === 2) {
      return { ...named, kind: 'map', children: first.children.map(columnOf) };
    }
    return { ...named, kind: 'struct', children: children.map(columnOf) };
  };
  const columnOf = (node: SchemaTree): ParquetColumn => {
    const { name, field_id: id, repetition_type: repetition } = node.element;
    return repetition === 'REPEATED' ? { name, id, kind: 'list', children: [single(node)] } : single(node);
  };
  return root.children.map(columnOf);
}

/** Parquet's `Statistics` by Thrift field number: 2 and 1 are the early minimum and maximum, 6 and 5 their successors. */
type RawStatistics = Partial<Record<'field_1' | 'field_2' | 'field_5' | 'field_6', Uint8Array>>;
type RawRowGroup = { field_1: { field_3?: { field_12?: RawStatistics } }[] };

/** The library turns bounds into doubles, dates and text, which loses digits and bytes. So they are read once more. */
async function rawRowGroups({ metadata_length: length }: FileMetaData, file: AsyncBuffer): Promise<RawRowGroup[]> {
  const { deserializeTCompactProtocol } = await import('hyparquet/src/thrift.js');
  const end = file.byteLength - 8;
  return deserializeTCompactProtocol({ view: new DataView(await file.slice(end - length, end)), offset: 0 }).field_4;
}

function chunkOf({ meta_data: chunk }: ColumnChunk, raw: RawStatistics = {}): Chunk {
  if (!chunk) throw new Error('a column is encrypted');
  // The early bounds compare bytes as signed, which is right only for numbers.
  const early = chunk.type.includes('BYTE_ARRAY') ? {} : raw;
  const [min, max] = [raw.field_6 ?? early.field_2, raw.field_5 ?? early.field_1];
  const nulls = Number(chunk.statistics?.null_count ?? -1);
  return {
    size: Number(chunk.total_compressed_size),
    uncompressedSize: Number(chunk.total_uncompressed_size),
    values: Number(chunk.num_values),
    nulls: nulls < 0 ? undefined : nulls,
    ...(min && max && { min: Buffer.from(min), max: Buffer.from(max) }),
  };
}

function offsetOf(first: ColumnChunk | undefined): number {
  const { dictionary_page_offset: dictionary = 0n, data_page_offset: data = 0n } = first?.meta_data ?? {};
  return Number(dictionary > 0n && dictionary < data ? dictionary : data);
}

/** Reads only the end of the file. `bounds` costs a second parse. A file that is not Parquet is `invalid`. */
export function readParquetLayout(
  storage: ParquetSource,
  file: string,
  options: ParquetOptions & { readonly bounds?: boolean } = {},
): Promise<ParquetLayout> {
  return withMetadata(storage, file, options, async (metadata, bytes, { parquetSchema }) => {
    const raw = options.bounds ? await rawRowGroups(metadata, bytes) : [];
    const rowGroups = metadata.row_groups.map(({ columns }, group) => ({
      offset: offsetOf(columns[0]),
      chunks: columns.map((chunk, i) => chunkOf(chunk, raw[group]?.field_1[i]?.field_3?.field_12)),
    }));
    return { columns: columnsOf(parquetSchema(metadata)), rows: Number(metadata.num_rows), rowGroups };
  });
}

export function leavesOf(columns: readonly ParquetColumn[]): ParquetLeaf[] {
  return columns.flatMap((column) => (column.kind === 'leaf' ? column : leavesOf(column.children)));
}
