// SQL that reads a Parquet file as the table's schema has it now. Columns are matched by field id and addressed by
// position. DuckDB's own matching by id gives wrong values, and no error, for nested fields.
import type { StructField, Type } from '../../../formats/iceberg/metadata.js';
import { primitiveType } from '../../../formats/iceberg/primitives.js';
import { childrenOf, type NestedField } from '../../../formats/iceberg/schema.js';
import type { ParquetColumn, ParquetLeaf } from '../../../formats/parquet/layout.js';
import { unsupported } from '../../../model/errors.js';
import { cast, defaultLiteral, quoteName, quoteText, storedFields } from './sql.js';

/** What each of Iceberg's types may be stored as, such that a cast changes no value. */
const storedTypes: Readonly<Record<string, RegExp>> = {
  boolean: /^boolean$/,
  int: /^(byte|short|integer)/,
  long: /^(byte|short|integer|long)/,
  float: /^float$/,
  double: /^(float|double)$/,
  date: /^date$/,
  time: /^time\([36]/,
  timestamp: /^(date|timestamp(_tz)?\([36])/,
  timestamptz: /^timestamp(_tz)?\([36]/,
  timestamp_ns: /^(date|timestamp)/,
  timestamptz_ns: /^timestamp/,
  string: /^(string|binary)$/,
  uuid: /^(uuid|fixed\(16\))$/,
  binary: /^(binary|string|fixed)/,
};

function mismatch(field: StructField, column: ParquetColumn): Error {
  const stored = column.kind === 'leaf' ? column.type : column.kind;
  const wanted = typeof field.type === 'string' ? field.type : field.type.type;
  return unsupported(`it has ${field.name} as ${stored}, where the table has ${wanted}`);
}

function readLeaf(field: StructField, type: string, leaf: ParquetLeaf, sql: string): string {
  if (leaf.type === 'null') return cast('NULL', type);
  const { name = '', parameters: [, scale] = [] } = primitiveType(type) ?? {};
  const stored = name === 'decimal' ? new RegExp(`^decimal\\(\\d+,${scale}\\)`) : storedTypes[name];
  if (!stored?.test(leaf.type)) throw mismatch(field, leaf);
  // A cast between these two would write or read escapes.
  if (type === 'string' && leaf.type === 'binary') return `decode(${sql})`;
  if (type === 'binary' && leaf.type === 'string') return `encode(${cast(sql, 'string')})`;
  return cast(sql, type);
}

function pack(fields: readonly StructField[], read: (field: StructField) => string): string {
  return `struct_pack(${storedFields(fields).map((field) => `${quoteName(field.name)} := ${read(field)}`)})`;
}

export class Projection {
  readonly #columns: readonly ParquetColumn[];
  readonly #constants: ReadonlyMap<number, string>;

  /** `constants` has the values of identity partitions, by the id of their source column. */
  constructor(columns: readonly ParquetColumn[], constants: ReadonlyMap<number, string> = new Map()) {
    this.#columns = columns;
    this.#constants = constants;
  }

  /** The aliases free `file_index` and `file_row_number` for DuckDB's use, even if a table has such columns. */
  from(paths: readonly string[]): string {
    const aliases = this.#columns.map((_, i) => `c${i}`);
    return `read_parquet([${paths.map(quoteText)}], hive_partitioning = false) AS stored(${aliases})`;
  }

  /** A field of the top level. */
  column(field: StructField): string {
    return this.#member(field, this.#columns, (i) => `c${i}`, 0);
  }

  /** A field of the top level or of a struct, at any depth. */
  nested(field: NestedField): string {
    const narrowed = field.ancestors.reduceRight<StructField>(
      (inner, outer) => ({ ...outer, type: { type: 'struct', fields: [inner] } }),
      field,
    );
    return field.ancestors.reduce((sql) => `struct_extract_at(${sql}, 1)`, this.column(narrowed));
  }

  #member(field: StructField, columns: readonly ParquetColumn[], at: (i: number) => string, depth: number): string {
    const i = columns.findIndex(({ id }) => id === field.id);
    const column = columns[i];
    return column ? this.#read(field, column, at(i), depth) : this.#fill(field);
  }

  #fill({ id, name, type, 'initial-default': value }: StructField): string {
    const constant = this.#constants.get(id);
    if (constant !== undefined) return constant;
    if (value === undefined || value === null) return cast('NULL', type);
    if (typeof type === 'string') return defaultLiteral(type, value);
    if (type.type !== 'struct' || Object.keys(value).length > 0) throw unsupported(`${name} has a nested default`);
    return pack(type.fields, (field) => this.#fill(field));
  }

  #read(field: StructField, column: ParquetColumn, sql: string, depth: number): string {
    const type: Type = field.type;
    if (typeof type === 'string' && column.kind === 'leaf') return readLeaf(field, type, column, sql);
    if (typeof type === 'string' || column.kind !== type.type) throw mismatch(field, column);
    if (type.type === 'struct') {
      const at = (i: number): string => `struct_extract_at(${sql}, ${i + 1})`;
      const packed = pack(type.fields, (inner) => this.#member(inner, column.children, at, depth));
      return `CASE WHEN ${sql} IS NULL THEN NULL ELSE ${packed} END`;
    }
    const item = `item${depth}`;
    const [first, second] = childrenOf(type).map((inner, i) => {
      const child = column.children[i];
      if (!child) throw mismatch(field, column);
      return this.#read(inner, child, type.type === 'list' ? item : `struct_extract_at(${item}, ${i + 1})`, depth + 1);
    });
    if (type.type === 'list') return `list_transform(${sql}, lambda ${item}: ${first})`;
    const entry = `struct_pack(key := ${first}, value := ${second})`;
    return `map_from_entries(list_transform(map_entries(${sql}), lambda ${item}: ${entry}))`;
  }
}
