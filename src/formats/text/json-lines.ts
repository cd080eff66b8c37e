import type { ColumnType, Field } from '../../model/columns.js';
import { invalid, messageOf } from '../../model/errors.js';
import { parseJson } from '../../support/json.js';
import { widenFields, widenType } from '../widen.js';
import type { TextHead } from './head.js';

const MAX_LINES = 1000;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\w.+-])-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|-?Infinity|NaN/g;

/** Values of different kinds can all be read as text. */
const asText = (): ColumnType => 'string';

/** A parser forgets that `1.0` was not written as an integer, so each number becomes a stand-in for its type. */
function markNumbers(line: string): string {
  return line.replace(STRING_OR_NUMBER, (token, fraction?: string, exponent?: string) => {
    if (token.startsWith('"')) return token;
    const whole = !fraction && !exponent && /\d$/.test(token) && BigInt.asIntN(64, BigInt(token)) === BigInt(token);
    return whole ? '0' : '0.5';
  });
}

function fieldsOf(value: object): Field[] {
  return Object.entries(value).map(([name, inner]) => ({ name, type: typeOf(inner), nullable: true }));
}

function typeOf(value: unknown): ColumnType {
  if (value === null) return 'null';
  if (typeof value === 'number') return value === 0 ? 'long' : 'double';
  if (typeof value !== 'object') return typeof value;
  if (!Array.isArray(value)) return { type: 'struct', fields: widenFields(fieldsOf(value), [], asText) };
  const elementType = value.reduce<ColumnType>((type, item) => widenType(type, typeOf(item), asText), 'null');
  return { type: 'list', elementType, containsNull: true };
}

function parseLine(file: string, line: string, number: number): object {
  const notLines = `${file} is not JSON lines, with one object on each line: line ${number}`;
  let value: unknown;
  try {
    value = parseJson(markNumbers(line), 'it');
  } catch (error) {
    if (/^\s*(\[|\{\s*$)/.test(line)) throw invalid(`${notLines} starts an array, or an object that spans lines`);
    throw invalid(`${notLines} ${/nested/.test(messageOf(error)) ? 'is nested too deeply' : 'is not valid JSON'}`);
  }
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
  throw invalid(`${notLines} holds ${Array.isArray(value) ? 'an array' : 'a single value'}`);
}

/** The fields of the first lines. One that is always null has the type `null`. */
export function jsonLinesFields({ file, text }: TextHead): Field[] {
  let fields: Field[] = [];
  for (const [i, line] of text.split(/\r\n?|\n/, MAX_LINES).entries()) {
    if (line.trim() !== '') fields = widenFields(fields, fieldsOf(parseLine(file, line, i + 1)), asText);
  }
  return fields;
}
