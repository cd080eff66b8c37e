import { unescapePart } from '../formats/hive/names.js';
import { DEFAULT_CATALOG, DEFAULT_METALAKE, DEFAULT_SCHEMA, formatName, type Name } from '../model/names.js';
import { shellWord } from '../support/shell-word.js';

/** A table's name without the leading parts that go without saying. */
export function shortName(name: Name): string {
  let text = formatName(name);
  for (const part of [DEFAULT_METALAKE, DEFAULT_CATALOG, DEFAULT_SCHEMA]) {
    if (!text.startsWith(`${part}.`)) break;
    text = text.slice(part.length + 1);
  }
  return text;
}

/** A table in the same schema, named after a file or a path of directories. */
export function siblingName(name: Name, path: readonly string[]): Name {
  const words = unescapePart(path.join('_')).replace(/(\.[a-z]\w*)+$/i, '');
  return { kind: 'table', path: [...name.path.slice(0, -1), words.replace(/[^\p{L}\p{N}]+/gu, '_') || 'data'] };
}

export function command(...words: string[]): string {
  return ['lakewarden', ...words.map(shellWord)].join(' ');
}

export function addCommand(name: Name, location: string, ...flags: string[]): string {
  // A name that starts with a dash would be taken for a flag.
  const text = shortName(name).startsWith('-') ? formatName(name) : shortName(name);
  return command('table', 'add', text, location, ...flags);
}

/** The flag that names the levels of a value-only tree, with names for the user to replace. */
export function partitionByFlag(depth: number): string[] {
  return ['--partition-by', Array.from({ length: depth }, (_, i) => `KEY${i + 1}`).join(',')];
}

const MAX_LINES = 50;

/** Lines under a sentence, indented. */
export function listed(lines: readonly string[]): string {
  const more = lines.length > MAX_LINES ? [`and ${lines.length - MAX_LINES} more`] : [];
  return [...lines.slice(0, MAX_LINES), ...more].map((line) => `\n  ${line}`).join('');
}
