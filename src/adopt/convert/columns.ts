// Matches the columns of Parquet files with a table's by name, in any letter case, as engines did before. Iceberg's
// readers match names exactly, so the name mapping lists every spelling that was met.
import { hasFieldIds, type MappedField } from '../../formats/iceberg/files/name-mapping.js';
import type { Schema, StructField } from '../../formats/iceberg/metadata.js';
import { primitiveType } from '../../formats/iceberg/primitives.js';
import { childrenOf, highestFieldId } from '../../formats/iceberg/schema.js';
import type { ParquetColumn, ParquetLeaf } from '../../formats/parquet/layout.js';
import { invalid } from '../../model/errors.js';

/**
 * How each of Iceberg's types may be stored, so that every engine reads and filters it rightly. Times in milliseconds
 * are not among them: Iceberg's Java reader compares them with a filter's microseconds, and silently skips rows.
 */
const STORED_AS: Readonly<Record<string, RegExp>> = {
  int: /^((byte|short)( unsigned)?|integer)$/,
  long: /^((byte|short)( unsigned)?|integer|long)$/,
  double: /^(float|double)$/,
  time: /^time\(6\)$/,
  timestamp: /^timestamp\(6\)$/,
  timestamptz: /^timestamp_tz\(6\)$/,
};

function fits(type: string, leaf: ParquetLeaf): boolean {
  // This early form of timestamp does not say whether it has a time zone.
  if (leaf.physical === 'INT96') return type.startsWith('timestamp');
  const { name = '', parameters: [size = 0, scale] = [] } = primitiveType(type) ?? {};
  if (name === 'fixed') return leaf.type === `fixed(${size})`;
  if (name !== 'decimal') return STORED_AS[name]?.test(leaf.type) ?? leaf.type === type;
  const [, precision, itsScale] = /^decimal\((\d+),(\d+)\)$/.exec(leaf.type) ?? [];
  return Number(precision) <= size && Number(itsScale) === scale;
}

function checkType(column: ParquetColumn, { type }: StructField, path: string): void {
  const [stored, wanted] = [
    column.kind === 'leaf' ? column.type : column.kind,
    typeof type === 'string' ? type : type.type,
  ];
  if (column.kind === 'leaf' ? typeof type === 'string' && fits(type, column) : stored === wanted) return;
  const why = /^time.*\([39]\)$/.test(stored) ? ', which Iceberg stores in microseconds' : '';
  throw invalid(`it has ${path} as ${stored}, where the table has ${wanted}${why}`);
}

interface Known {
  readonly id: number;
  /** Absent for a column that only files have. */
  readonly field?: StructField;
  readonly names: Set<string>;
  /** By name in lower case. */
  readonly children: Map<string, Known>;
}

/** What Iceberg calls the children of a list and a map, whatever a file calls them. */
const CHILD_NAMES: Readonly<Record<string, readonly string[]>> = { list: ['element'], map: ['key', 'value'] };

function knownFields(fields: readonly StructField[]): Map<string, Known> {
  const known = new Map<string, Known>();
  for (const field of fields) {
    const { id, name, type } = field;
    if (known.has(name.toLowerCase())) throw invalid(`The table has two columns named ${name}, in different cases`);
    known.set(name.toLowerCase(), { id, field, names: new Set([name]), children: knownFields(childrenOf(type)) });
  }
  return known;
}

function toMapping(known: ReadonlyMap<string, Known>): MappedField[] {
  return [...known.values()].map(({ id, names, children }) => ({
    'field-id': id,
    names: [...names],
    ...(children.size > 0 && { fields: toMapping(children) }),
  }));
}

export class ColumnMatcher {
  /** The columns that files have and the table lacks. */
  readonly leftOut = new Set<string>();
  readonly #known: Map<string, Known>;
  #lastId: number;

  constructor(schema: Schema) {
    this.#known = knownFields(schema.fields);
    this.#lastId = highestFieldId(schema);
  }

  get lastId(): number {
    return this.#lastId;
  }

  /** PyIceberg refuses a file with a column that the mapping lacks, so those left out are in it, like dropped ones. */
  get mapping(): MappedField[] {
    return toMapping(this.#known);
  }

  /** A file's columns with the table's field ids. Throws `invalid` if they disagree with the table. */
  match(columns: readonly ParquetColumn[]): ParquetColumn[] {
    return this.#match(columns, this.#known, [], '', hasFieldIds(columns));
  }

  #match(
    columns: readonly ParquetColumn[],
    siblings: Map<string, Known>,
    fixedNames: readonly string[],
    above: string,
    hasIds: boolean,
  ): ParquetColumn[] {
    const taken = new Set<Known>();
    return columns.map((column, i) => {
      const name = fixedNames[i] ?? column.name;
      const path = above + name;
      const known = siblings.get(name.toLowerCase()) ?? this.#leaveOut(siblings, name, path);
      const { id, field } = known;
      if (taken.has(known)) throw invalid(`it has two columns named ${path}, in different cases`);
      taken.add(known);
      if (hasIds && column.id !== id) {
        throw invalid(
          `Iceberg would read it by its field ids, and ${path} has ${column.id ?? 'none'} in place of ${id}`,
        );
      }
      if (field) checkType(column, field, path);
      known.names.add(name);
      if (column.kind === 'leaf') return { ...column, id };
      const names = CHILD_NAMES[column.kind] ?? [];
      return { ...column, id, children: this.#match(column.children, known.children, names, `${path}.`, hasIds) };
    });
  }

  #leaveOut(siblings: Map<string, Known>, name: string, path: string): Known {
    const known = { id: ++this.#lastId, names: new Set<string>(), children: new Map() };
    siblings.set(name.toLowerCase(), known);
    this.leftOut.add(path);
    return known;
  }
}
