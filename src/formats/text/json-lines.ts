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

type Path = readonly string[];

const folded = (path: Path): string => JSON.stringify(path).toLowerCase();

/** Keys that differ only in letter case are one column. This remembers how the files spell each. */
export class KeySpellings {
  readonly #byPath = new Map<string, Set<string>>();

  add(path: Path, key: string): void {
    const id = folded([...path, key]);
    this.#byPath.set(id, (this.#byPath.get(id) ?? new Set<string>()).add(key));
  }

  /** A key that no file has is taken to be spelled as in `path`. */
  of(path: Path): string[] {
    return [...(this.#byPath.get(folded(path)) ?? path.slice(-1))];
  }

  /** The fields, at any depth, that some file spells in another way. */
  differences(fields: readonly Field[], above: Path = []): { column: string; keys: string[] }[] {
    return fields.flatMap(({ name, type }) => {
      const path = [...above, name];
      const keys = this.of(path);
      let inner = type;
      while (typeof inner !== 'string' && inner.type === 'list') inner = inner.elementType;
      return [
        ...(keys.some((key) => key !== name) ? [{ column: path.join('.'), keys }] : []),
        ...(typeof inner !== 'string' && inner.type === 'struct' ? this.differences(inner.fields, path) : []),
      ];
    });
  }
}

function fieldsOf(value: object, path: Path, spellings: KeySpellings): Field[] {
  return Object.entries(value).map(([name, inner]) => {
    spellings.add(path, name);
    return { name, type: typeOf(inner, [...path, name], spellings), nullable: true };
  });
}

function typeOf(value: unknown, path: Path, spellings: KeySpellings): ColumnType {
  if (value === null) return 'null';
  if (typeof value === 'number') return value === 0 ? 'long' : 'double';
  if (typeof value !== 'object') return typeof value;
  if (!Array.isArray(value))
    return { type: 'struct', fields: widenFields(fieldsOf(value, path, spellings), [], asText) };
  const widen = (type: ColumnType, item: unknown): ColumnType => widenType(type, typeOf(item, path, spellings), asText);
  return { type: 'list', elementType: value.reduce<ColumnType>(widen, 'null'), containsNull: true };
}

function parseLine(file: string, line: string, number: number): object {
  const notLines = `${file} is not JSON lines, with one object on each line: line ${number}`;
  let value: unknown;
  try {
    value = parseJson(markNumbers(line), 'it');
  } catch (error) {
    if (/^\s*(\[|\{\s*$)/.test(line)) throw invalid(`${notLines} starts an array, or an object that spans lines`);
    if (/nested/.test(messageOf(error))) throw invalid(`${notLines} is nested too deeply`);
    const shown = line.length > 80 ? `${line.slice(0, 40)}…${line.slice(-40)}` : line;
    throw invalid(`${notLines} is not valid JSON: ${shown}`);
  }
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
  throw invalid(`${notLines} holds ${Array.isArray(value) ? 'an array' : 'a single value'}`);
}

/** The fields of the first lines. One that is always null has the type `null`. */
export function jsonLinesFields({ file, text }: TextHead, spellings: KeySpellings): Field[] {
  let fields: Field[] = [];
  for (const [i, line] of text.split(/\r\n?|\n/, MAX_LINES).entries()) {
    if (line.trim() !== '') fields = widenFields(fields, fieldsOf(parseLine(file, line, i + 1), [], spellings), asText);
  }
  return fields;
}
