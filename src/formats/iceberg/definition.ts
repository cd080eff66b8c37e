// From columns and partitioning as a person types them to the definition of a new table. layout.ts goes the other way.
import { formatType } from '../../model/column-text.js';
import type { ColumnType, Field } from '../../model/columns.js';
import { invalid } from '../../model/errors.js';
import type { Properties } from '../../model/properties.js';
import { SqlTokenizer } from '../../support/sql-tokenizer.js';
import type { TableDefinition } from './commit.js';
import { FIRST_PARTITION_FIELD_ID, type PartitionField, type Schema, type StructField, type Type } from './metadata.js';
import { canonicalType, primitiveType } from './primitives.js';
import { fieldsById } from './schema.js';
import { own } from './values.js';

/** Where Iceberg lacks a type, the next wider one holds all its values. Spark makes the same choices. */
const SPELLINGS: readonly [RegExp, string][] = [
  [/^(byte|short)( unsigned)?$|^integer$/, 'int'],
  [/^integer unsigned$/, 'long'],
  [/^(var)?char\(\d+\)$/, 'string'],
  [/^fixed\((\d+)\)$/, 'fixed[$1]'],
  [/^(time|timestamp)\([0-6]\)$/, '$1'],
  [/^timestamp\([7-9]\)$/, 'timestamp_ns'],
  [/^timestamp_tz(\([0-6]\))?$/, 'timestamptz'],
  [/^timestamp_tz\([7-9]\)$/, 'timestamptz_ns'],
];

function schemaOf(columns: readonly Field[]): Schema {
  let lastId = 0;
  const toField = ({ name, type, nullable, comment }: Field): StructField => ({
    id: ++lastId,
    name,
    required: !nullable,
    type: toType(type, name),
    ...(comment !== undefined && { doc: comment }),
  });
  const toType = (type: ColumnType, column: string): Type => {
    if (typeof type === 'string') {
      const spelling = SPELLINGS.find(([pattern]) => pattern.test(type));
      const primitive = canonicalType(spelling ? type.replace(...spelling) : type);
      if (primitiveType(primitive)) return primitive;
    } else if (type.type === 'struct') return { type: 'struct', fields: type.fields.map(toField) };
    else if (type.type === 'list') {
      const element = toType(type.elementType, column);
      return { type: 'list', 'element-id': ++lastId, element, 'element-required': !type.containsNull };
    } else if (type.type === 'map') {
      const [key, value] = [toType(type.keyType, column), toType(type.valueType, column)];
      const ids = { 'key-id': ++lastId, 'value-id': ++lastId };
      return { type: 'map', ...ids, key, value, 'value-required': !type.valueContainsNull };
    }
    throw invalid(`Iceberg has no type for the column ${column}, which is ${formatType(type)}`);
  };
  return { type: 'struct', 'schema-id': 0, fields: columns.map(toField) };
}

/** Each transform, and what Iceberg's own library appends to the column's name to name the partition field. */
const SUFFIXES = { year: 'year', month: 'month', day: 'day', hour: 'hour', bucket: 'bucket', truncate: 'trunc' };

function partitionFields(text: string, schema: Schema): PartitionField[] {
  if (text.trim() === '') return [];
  const tokens = new SqlTokenizer(text, 'the partitioning');
  const columns = [...fieldsById(schema).values()];
  const source = (): { name: string; 'source-id': number } => {
    const path = [tokens.identifier('a column')];
    while (tokens.accept('.')) path.push(tokens.identifier('a field'));
    const column = columns.find((each) => each.path.join('.').toLowerCase() === path.join('.').toLowerCase());
    if (!column) throw invalid(`The partition key '${path.join('.')}' is not a column of the table`);
    return { name: column.path.join('.'), 'source-id': column.id };
  };
  const size = (): string => {
    if (!/^\d+$/.test(tokens.peek().text)) throw tokens.expected('a size, as in bucket(16, id)');
    const { text: digits } = tokens.next();
    tokens.expect(',');
    return `[${digits}]`;
  };
  const field = (): Omit<PartitionField, 'field-id'> => {
    if (!tokens.sees('(', 1)) return { ...source(), transform: 'identity' };
    // Spark's older spelling is days(ts).
    const transform = tokens.peek().text.toLowerCase().replace(/s$/, '');
    const suffix = own(SUFFIXES, transform);
    if (!suffix) throw tokens.expected(`one of ${Object.keys(SUFFIXES).join(', ')}`);
    tokens.next();
    tokens.expect('(');
    const width = transform === 'bucket' || transform === 'truncate' ? size() : '';
    const column = source();
    tokens.expect(')');
    return { ...column, name: `${column.name}_${suffix}`, transform: transform + width };
  };
  const fields = [field()];
  while (tokens.accept(',')) fields.push(field());
  tokens.expectEnd();
  return fields.map((each, i) => ({ ...each, 'field-id': FIRST_PARTITION_FIELD_ID + i }));
}

/** `partitionBy` is such as `day(at), bucket(16, id), region`. */
export function definitionOf(columns: readonly Field[], partitionBy: string, properties: Properties): TableDefinition {
  if (columns.length === 0) throw invalid("An Iceberg table needs columns, such as 'id long, at timestamptz'");
  const schema = schemaOf(columns);
  return { schema, 'partition-spec': { 'spec-id': 0, fields: partitionFields(partitionBy, schema) }, properties };
}
