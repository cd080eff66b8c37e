import type { ColumnType } from '../../model/columns.js';
import { valueTypeOf } from '../hive/values.js';
import { widenType } from '../widen.js';
import type { CsvNotation } from './csv-options.js';

const longs = valueTypeOf('long');
const timestamps = valueTypeOf('timestamp');

function numberType(text: string): string | undefined {
  if (/^-?(0|[1-9]\d*)$/.test(text)) return longs.token(text) === undefined ? undefined : 'long';
  return /^-?((0|[1-9]\d*)(\.\d+)?|\.\d+)(e[+-]?\d{1,3})?$/i.test(text) ? 'double' : undefined;
}

function isoType(text: string): string | undefined {
  const [moment, time, zone] =
    /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?)?$/.exec(text) ?? [];
  if (moment === undefined || timestamps.token(moment) === undefined) return undefined;
  return zone ? 'timestamp_tz' : time ? 'timestamp' : 'date';
}

/** The type of a field that is written in the table's notation. Any other stays text, as does `007`. */
export function cellType(cell: string, notation: CsvNotation = {}): string {
  const { nullLiteral, numberFormat, dateFormat, timestampFormat } = notation;
  const text = cell.trim();
  if (text === '' || text === nullLiteral) return 'null';
  if (/^(true|false)$/i.test(text)) return 'boolean';
  if (/^(NaN|nan|-?(Infinity|inf))$/.test(text)) return 'double';
  if (dateFormat?.read(text)) return 'date';
  if (timestampFormat?.read(text)) return 'timestamp';
  const iso = isoType(text);
  if (iso) return (iso === 'date' && dateFormat) || (iso === 'timestamp' && timestampFormat) ? 'string' : iso;
  return numberType(numberFormat ? (numberFormat.read(text) ?? '') : text) ?? 'string';
}

export function columnType(cells: readonly string[], notation?: CsvNotation): ColumnType {
  let type: ColumnType = 'null';
  for (const cell of cells) {
    type = widenType(type, cellType(cell, notation), () => 'string');
    if (type === 'string') break;
  }
  return type;
}

/** What `cellType` calls the values of a column of this type. Undefined if it has no word for them. */
export function cellKind(type: ColumnType): 'number' | 'date' | 'timestamp' | 'boolean' | undefined {
  const name = typeof type === 'string' ? type.replace(/[ (].*/, '') : '';
  if (['byte', 'short', 'integer', 'long', 'float', 'double', 'decimal'].includes(name)) return 'number';
  return name === 'date' || name === 'timestamp' || name === 'boolean' ? name : undefined;
}
