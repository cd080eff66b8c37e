import type { Size } from '../../src/client/fields.js';
import { invalid } from '../../src/model/errors.js';
import { DEFAULT_METALAKE, identifierOf, parseName, quote } from '../../src/model/names.js';
import { formatBytes } from '../../src/support/bytes.js';
import { shellWord } from '../../src/support/shell-word.js';

const UNKNOWN = '–';

export function number(value: number | null | undefined): string {
  return value?.toLocaleString('en-US') ?? UNKNOWN;
}

export function bytes(value: number | null | undefined): string {
  return typeof value === 'number' ? formatBytes(value) : UNKNOWN;
}

export function size(value: Size | undefined): string {
  if (!value || (!value.complete && value.files === 0)) return UNKNOWN;
  return `${value.complete ? '' : '≥ '}${bytes(value.bytes)}`;
}

const relative = new Intl.RelativeTimeFormat('en');
const SPANS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** Such as `3 hours ago` and `in 7 days`. */
export function fromNow(time: number): string {
  const ahead = time - Date.now();
  if (ahead <= 1000 && ahead > -10_000) return 'just now';
  const [unit, span] = SPANS.find(([, span]) => Math.abs(ahead) >= span) ?? SPANS[3];
  return relative.format(Math.round(ahead / span), unit);
}

/** A full name without the default metalake, which most servers have alone. */
export function shortName(name: string): string {
  return name.startsWith(`${DEFAULT_METALAKE}.`) ? name.slice(DEFAULT_METALAKE.length + 1) : name;
}

export function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function sum<T>(items: readonly T[], of: (item: T) => number | null | undefined): number {
  return items.reduce((total, item) => total + (of(item) ?? 0), 0);
}

/** Words as a POSIX shell would read them. */
export function commandLine(words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}

/** The server's sentences give times as `2026-01-31T12:00:00.000Z`. */
export function readableTimes(sentence: string): string {
  return sentence.replace(/(\d{4}-\d\d-\d\d)T(\d\d:\d\d):[\d.]+Z/g, '$1 $2 UTC');
}

/** A name for the table at a location: that of its folder, also where a file or a partition in it was given. */
export function suggestName(location: string): string {
  const path = location.replace(
    /(\/metadata)?\/[^/]*\.metadata\.json(\.gz)?$|\/[^/]*\.(parquet|orc|[ct]sv|jsonl?|ndjson|txt)(\.\w+)?$/i,
    '',
  );
  const folder = path.split('/').findLast((segment) => segment !== '' && !segment.includes('=')) ?? '';
  return folder.replace(/[^\p{L}\p{N}]+/gu, '_') || 'orders';
}

/** Reads `KEY=VALUE` lines. */
export function parseProperties(text: string): Record<string, string> {
  const pairs = text
    .split('\n')
    .filter((line) => line.trim() !== '')
    .map((line) => {
      const cut = line.indexOf('=');
      if (cut < 1) throw invalid(`A property is written KEY=VALUE, not '${line}'`);
      return [line.slice(0, cut).trim(), line.slice(cut + 1)];
    });
  return Object.fromEntries(pairs);
}

/** A table's name for a statement, where a hyphen or a leading digit needs backticks. */
export function sqlName(table: string): string {
  const { metalake, catalog, schema, table: leaf } = identifierOf(parseName('table', table));
  const word = (part: string): string => (/^[a-z_]\w*$/i.test(part) ? part : quote(part));
  const above = metalake === DEFAULT_METALAKE ? [catalog] : [metalake, catalog];
  return [...above.map(word), schema.map(word).join(':'), word(leaf)].join('.');
}
