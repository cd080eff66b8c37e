import type { FileKind } from '../formats/hive/file-kinds.js';
import { unescapePart } from '../formats/hive/names.js';
import { joinLocation } from '../model/location.js';
import { DEFAULT_CATALOG, DEFAULT_METALAKE, DEFAULT_SCHEMA, formatName, leafOf, type Name } from '../model/names.js';
import { shellWord } from '../support/shell-word.js';
import type { MarkedFolder } from './folder.js';

/** A table's name without the leading parts that go without saying. */
export function shortName(name: Name): string {
  let text = formatName(name);
  for (const part of [DEFAULT_METALAKE, DEFAULT_CATALOG, DEFAULT_SCHEMA]) {
    if (!text.startsWith(`${part}.`)) break;
    text = text.slice(part.length + 1);
  }
  return text;
}

/** A folder's name may end in its format, as in `orders.parquet`, or in Hive's `.db`. Any other dot is part of the name. */
const FORMAT_SUFFIXES =
  /(?<=.)(\.(db|delta|hudi|iceberg|lance|parquet|parq|pq|orc|avro|[ctp]sv|jsonl?|ndjson|txt|gz|gzip|bz2|zstd?|snappy|lz4))+$/i;

/** A table in the same schema, named after a file or a path of directories. */
export function siblingName(name: Name, path: readonly string[]): Name {
  const words = path.flatMap(
    (part) =>
      unescapePart(part)
        .normalize()
        .replace(FORMAT_SUFFIXES, '')
        .match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [],
  );
  return { kind: 'table', path: [...name.path.slice(0, -1), words.join('_') || 'data'] };
}

export function command(...words: string[]): string {
  return ['lakewarden', ...words.map(shellWord)].join(' ');
}

export function addCommand(name: Name, location: string, ...flags: string[]): string {
  // A name that starts with a dash would be taken for a flag.
  const text = shortName(name).startsWith('-') ? formatName(name) : shortName(name);
  return command('table', 'add', text, location, ...flags);
}

/** The command that adds a folder of plain files, or a comment where none would work as it stands. */
export function addFilesCommand(name: Name, location: string, kind: FileKind, ...flags: string[]): string {
  if (kind === 'avro') return `# ${shellWord(location)} holds Avro files, which are not supported`;
  const line = addCommand(name, location, ...flags);
  return kind === 'orc' ? `# ORC needs its columns: ${line} --columns COLUMNS` : line;
}

/** The same for a table with metadata. A folder that has the metadata of several formats gets a line for each. */
export function addTableCommands(name: Name, location: string, { marks, metadataFiles }: MarkedFolder): string[] {
  return marks.map((mark, i) => {
    if (mark === 'paimon') return `# ${shellWord(location)} is a native Paimon table, which is not supported`;
    const alternative = i > 0 ? '# or: ' : '';
    if (mark !== 'iceberg')
      return alternative + addCommand(name, location, ...(marks.length > 1 ? ['--format', mark] : []));
    const [newest = '', ...older] = metadataFiles;
    const doubt =
      older.length > 0 ? `  # the newest of ${metadataFiles.length}; ask its catalog whether it is current` : '';
    return alternative + addCommand(name, joinLocation(location, 'metadata', newest)) + doubt;
  });
}

/** Names tables after their folders. Two such as `a-b` and `a_b` would get one name, so the second gets a number. */
export function siblingNamer(name: Name): (path: readonly string[]) => Name {
  const taken = new Set<string>();
  return (path) => {
    const first = siblingName(name, path);
    let sibling = first;
    for (let n = 2; taken.has(formatName(sibling)); n++) sibling = siblingName(name, [leafOf(first), String(n)]);
    taken.add(formatName(sibling));
    return sibling;
  };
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
