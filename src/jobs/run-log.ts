import type { Queryable } from '../db/database.js';
import { LogBuffer } from './log-buffer.js';
import type { Masker } from './masking.js';

const PIECE_LENGTH = 64 * 1024;
const PIECES_PER_PAGE = 32;

interface LogPiece {
  readonly sequence: number;
  readonly text: string;
}

/** The log of a run on its way to the database, where every server can read it. */
export class RunLog {
  readonly buffer: LogBuffer;
  readonly #rowId: number;
  #pieces: LogPiece[] = [];
  #sequence = 0;

  constructor(rowId: number, masker: Masker, maxSize: number) {
    this.#rowId = rowId;
    this.buffer = new LogBuffer(masker, maxSize);
  }

  /** The pieces that are not known to be stored. They keep their numbers, so storing them twice does no harm. */
  unsaved(): LogPiece[] {
    for (let text = this.buffer.take(); text !== ''; ) {
      const end = (text.codePointAt(PIECE_LENGTH - 1) ?? 0) > 0xffff ? PIECE_LENGTH + 1 : PIECE_LENGTH;
      this.#pieces.push({ sequence: ++this.#sequence, text: text.slice(0, end) });
      text = text.slice(end);
    }
    return [...this.#pieces];
  }

  async save(tx: Queryable, pieces: readonly LogPiece[]): Promise<void> {
    for (const piece of pieces) {
      await tx.sql
        .insertInto('job_logs')
        .values({ run_id: this.#rowId, ...piece })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }

  markSaved(pieces: readonly LogPiece[]): void {
    this.#pieces = this.#pieces.slice(pieces.length);
  }
}

/** `more` says that the page is full. */
export async function readLog(
  db: Queryable,
  rowId: number,
  after: number,
): Promise<{ text: string; next: number; more: boolean }> {
  const pieces = await db.sql
    .selectFrom('job_logs')
    .select(['sequence', 'text'])
    .where('run_id', '=', rowId)
    .where('sequence', '>', after)
    .orderBy('sequence')
    .limit(PIECES_PER_PAGE)
    .execute();
  const text = pieces.map((piece) => piece.text).join('');
  return { text, next: pieces.at(-1)?.sequence ?? after, more: pieces.length === PIECES_PER_PAGE };
}
