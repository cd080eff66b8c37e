import { pieceAt } from '../support/sql-tokenizer.js';

interface ScriptStatement {
  /** Padded so that a position in it is the same position in the script. */
  readonly text: string;
  readonly line: number;
}

/** Splits at semicolons outside quotes and comments. `unfinished` is a last statement that has none. */
export function splitScript(script: string): { statements: ScriptStatement[]; unfinished?: ScriptStatement } {
  const statements: ScriptStatement[] = [];
  let [line, lineStart] = [1, 0];
  let open: { start: number; line: number; column: number } | undefined;
  const cut = ({ start, line, column }: NonNullable<typeof open>, end: number): ScriptStatement => ({
    text: '\n'.repeat(line - 1) + ' '.repeat(column) + script.slice(start, end),
    line,
  });
  for (let index = 0; index < script.length; ) {
    const { kind, end } = pieceAt(script, index);
    const piece = script.slice(index, end);
    if (piece === ';') {
      if (open) statements.push(cut(open, index));
      open = undefined;
    } else if (kind !== 'blank') open ??= { start: index, line, column: Math.min(index - lineStart, 1000) };
    for (const mark of piece.matchAll(/\r\n?|\n/g)) [line, lineStart] = [line + 1, index + mark.index + mark[0].length];
    index = end;
  }
  return { statements, unfinished: open && cut(open, script.length) };
}
