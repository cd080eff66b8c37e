// The library sends one statement and waits for its reply. This uses its interface for other kinds of query to send several.
import pg from 'pg';

export interface Step {
  readonly text: string;
  readonly values?: readonly unknown[];
  /** Given for a statement that the session keeps prepared. */
  readonly name?: string;
}

export interface Reply {
  readonly rows: unknown[];
  readonly count: number;
  /** The first word of the server's answer, such as `UPDATE`. */
  readonly command: string;
}

/** The library exports this, but its types do not say so. */
const { prepareValue } = Reflect.get(pg, 'utils') as { prepareValue(value: unknown): string | Buffer | null };

function parserOf({ dataTypeID }: pg.FieldDef): (text: string) => unknown {
  // Our integers are ids, times and counts. Those that need all 64 bits are stored as text.
  return dataTypeID === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(dataTypeID);
}

/**
 * Statements that make one round trip. PostgreSQL runs them in order, each with a view of the data as it is by then,
 * and skips all that follow one that fails. The reply is that of the last.
 */
export class Batch implements pg.Submittable {
  /** How many have succeeded, and so after a failure, the index of the one that failed. */
  done = 0;
  readonly reply: Promise<Reply>;
  handleError = (_error: unknown): void => {};
  handleReadyForQuery = (): void => {};
  /** The library sets this if the URL has a `query_timeout`, and stops its timer when it is called. */
  callback: (() => void) | undefined;
  readonly #steps: readonly Step[];
  readonly #values: (string | Buffer | null)[][];
  readonly #prepared: Set<string>;
  readonly #rows: unknown[] = [];
  #columns: { name: string; parse(text: string): unknown }[] = [];
  #answer = '';

  /** `prepared` has the names that the session knows, and gains those of this batch. */
  constructor(steps: readonly Step[], prepared: Set<string>) {
    this.#steps = steps;
    this.#values = steps.map(({ values = [] }) => values.map((value) => prepareValue(value)));
    this.#prepared = prepared;
    this.reply = new Promise((resolve, reject) => {
      this.handleError = (error) => {
        reject(error);
        this.callback?.();
      };
      this.handleReadyForQuery = () => {
        const words = this.#answer.split(' ');
        resolve({ rows: this.#rows, count: Number(words.at(-1)) || 0, command: words[0] ?? '' });
        this.callback?.();
      };
    });
  }

  submit(wire: pg.Connection): void {
    wire.stream.cork();
    for (const [i, { text, name = '' }] of this.#steps.entries()) {
      if (!this.#prepared.has(name)) {
        // An earlier batch may have prepared it and then failed. Closing a name that is not known is no error.
        if (name) wire.close({ type: 'S', name }, true);
        wire.parse({ text, name, types: [] }, true);
      }
      wire.bind({ statement: name, values: this.#values[i] }, true);
      if (i === this.#steps.length - 1) wire.describe({ type: 'P' }, true);
      wire.execute(null, true);
    }
    wire.sync();
    wire.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    this.#columns = fields.map((field) => ({ name: field.name, parse: parserOf(field) }));
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    if (this.done < this.#steps.length - 1) return;
    const row: Record<string, unknown> = {};
    let i = 0;
    for (const { name, parse } of this.#columns) {
      const text = fields[i++] ?? null;
      row[name] = text === null ? null : parse(text);
    }
    this.#rows.push(row);
  }

  handleCommandComplete({ text }: { text: string }): void {
    const name = this.#steps[this.done++]?.name;
    if (name) this.#prepared.add(name);
    this.#answer = text;
  }

  handleEmptyQuery(): void {
    this.done++;
  }
}
