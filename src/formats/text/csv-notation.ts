// Works out how a CSV file writes its dates and numbers, where the values leave only one reading.
import type { ColumnType } from '../../model/columns.js';
import type { Properties } from '../../model/properties.js';
import { CSV_DATE_FORMAT, CSV_NUMBER_FORMAT, CSV_TIMESTAMP_FORMAT, csvOptionsOf } from './csv-options.js';
import { cellKind, cellType, columnType } from './csv-values.js';
import { NUMBER_FORMATS } from './number-format.js';

export interface SampledColumn {
  readonly name: string;
  /** Its different values, without the empty one. */
  readonly cells: readonly string[];
  /** Set if the user gave it. */
  readonly type?: ColumnType;
}

/** A column that would have a type with one of these values of a property. The files do not show which, or whether. */
export interface Doubt {
  readonly column: SampledColumn;
  readonly property: string;
  readonly choices: readonly string[];
}

const DATES = [
  ...['yyyy/M/d', 'yyyy-M-d', 'yyyy.M.d', 'd.M.yyyy', 'd/M/yyyy', 'M/d/yyyy', 'd-M-yyyy', 'M-d-yyyy'],
  ...['d MMM yyyy', 'd-MMM-yyyy', 'MMM d, yyyy', 'MMM d yyyy', 'd MMMM yyyy', 'MMMM d, yyyy'],
];
const TIMES = ['H:mm:ss', 'H:mm', 'H:mm:ss.SSSSSS', 'h:mm:ss a', 'h:mm a'];

function formatsOf(property: string, texts: readonly string[]) {
  return texts.map((text) => {
    const notation = csvOptionsOf({ [property]: text });
    const format = notation.dateFormat ?? notation.timestampFormat ?? notation.numberFormat;
    return { text, notation, read: (cell: string) => format?.read(cell) };
  });
}

type Format = ReturnType<typeof formatsOf>[number];

const KINDS = [
  { kind: 'number', property: CSV_NUMBER_FORMAT, texts: NUMBER_FORMATS },
  { kind: 'date', property: CSV_DATE_FORMAT, texts: DATES },
  {
    kind: 'timestamp',
    property: CSV_TIMESTAMP_FORMAT,
    texts: DATES.flatMap((date) => TIMES.map((time) => `${date} ${time}`)),
  },
];

/** One format for each different way of reading the cells. */
function readings(formats: readonly Format[], cells: readonly string[]): Format[] {
  const values = formats.map(({ read }) => cells.map(read).join('\n'));
  return formats.filter((_, i) => values.indexOf(values[i] ?? '') === i);
}

/** Without a fraction, `1.234.567` may as well be a code. Between commas, `"1,2"` may as well be a list. */
function showsNumbers({ notation: { numberFormat } }: Format, cells: readonly string[], delimiter: string): boolean {
  if (!numberFormat) return true;
  return numberFormat.decimal !== delimiter && cells.some((cell) => cell.includes(numberFormat.decimal));
}

/** The formats that `stated` leaves open. One is chosen only if it changes no column that is read well without it. */
export function inferNotation(
  sampled: readonly SampledColumn[],
  stated: Properties,
): { properties: Properties; doubts: Doubt[] } {
  const { nullLiteral, delimiter } = csvOptionsOf(stated);
  const columns = sampled.map((column) => {
    const cells = column.cells.filter((cell) => cell !== nullLiteral);
    return { ...column, cells, plain: columnType(cells) };
  });
  const properties: Record<string, string> = {};
  const doubts: Doubt[] = [];
  for (const { kind, property, texts } of KINDS) {
    if (property in stated) continue;
    const fits = ({ cells }: SampledColumn, { notation }: Format): boolean =>
      cells.every((cell) => cellKind(cellType(cell, notation)) === kind);
    const eligible = columns.filter(({ type }) => type === undefined || cellKind(type) === kind);
    const formats = formatsOf(property, texts);
    const local = eligible.filter((column) => column.plain === 'string' && formats.some((each) => fits(column, each)));
    const plain = eligible.filter((column) => cellKind(column.plain) === kind);
    const keeps = (format: Format): boolean =>
      plain.every(
        (column) => fits(column, format) && column.cells.every((cell) => (format.read(cell) ?? cell) === cell),
      );
    if (local.length === 0) continue;
    const cells = local.flatMap((column) => column.cells);
    const common = formats.filter((format) => local.every((column) => fits(column, format)));
    const [only, ...others] = readings(common, cells);
    if (only && others.length === 0 && keeps(only) && showsNumbers(only, cells, delimiter)) {
      properties[property] = only.text;
      continue;
    }
    for (const column of local) {
      const own = only ? common : formats.filter((format) => fits(column, format));
      doubts.push({ column, property, choices: readings(own, column.cells).map(({ text }) => text) });
    }
  }
  return { properties, doubts };
}
