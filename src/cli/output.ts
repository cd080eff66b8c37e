import type { CommonOptions } from './cli.js';

export type Cell = string | number | boolean | null | undefined;

/** Names and messages come from other people, and must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Progress, advice or a warning, on standard error. */
export function tell(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function warn(warnings: readonly string[] = []): void {
  for (const warning of warnings) tell(`warning: ${warning}`);
}

/** Prints a reply as JSON with `--json`, and else as `render` words it. */
export function output<T>(
  { json }: Pick<CommonOptions, 'json'>,
  reply: T,
  render: (reply: T) => string | undefined,
): void {
  const text = json ? JSON.stringify(reply, null, 2) : render(reply);
  if (text) print(text);
}

/** Columns padded with spaces and with no borders, so that `grep` and `awk` can read them. */
export function formatTable(headings: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const lines = [...(headings.length > 0 ? [headings] : []), ...rows].map((row) =>
    row.map((cell) => String(cell ?? '').replace(/\s*\n\s*/g, ' ')),
  );
  const widths: number[] = [];
  for (const line of lines) for (const [i, cell] of line.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  return lines
    .map((line) =>
      line
        .map((cell, i) => cell.padEnd(widths[i] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** One field a line. Fields with no value are left out. */
export function formatFields(fields: Readonly<Record<string, Cell>>): string {
  const present = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null && value !== '');
  return formatTable(
    [],
    present.map(([label, value]) => [`${label}:`, value]),
  );
}
