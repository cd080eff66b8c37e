import { type ChildProcess, fork } from 'node:child_process';
import { setPriority } from 'node:os';
import { join } from 'node:path';
import { invalid, unavailable } from '../../../model/errors.js';
import { packageRoot } from '../../../support/package-root.js';

export interface Limits {
  /** The only folder that statements can reach. */
  readonly folder: string;
  readonly memory: number;
  readonly threads: number;
  /** How much may be moved to disk when memory runs short. */
  readonly spill: number;
}

/** Every value is text, which loses no digits. */
export type Row = readonly (string | null)[];
export type Answer = { readonly rows: readonly Row[] } | { readonly error: string };

/** The system serves the server's requests first. */
const NICENESS = 3;
const MAX_OUTPUT = 4000;

/** DuckDB in a child process. It runs one statement at a time. */
export class DuckDb {
  readonly #child: ChildProcess;
  readonly #signal: AbortSignal;
  readonly #ended: Promise<Error>;
  readonly #ready: Promise<unknown>;

  /** The process is killed when `signal` aborts. */
  constructor(limits: Limits, signal: AbortSignal) {
    this.#signal = signal;
    // It gets none of the server's variables, which hold its secrets.
    const child = fork(join(packageRoot, 'dist', 'duckdb-process.js'), [JSON.stringify(limits)], {
      env: { TZ: 'UTC' },
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      signal,
      killSignal: 'SIGKILL',
    });
    this.#child = child;
    let output = '';
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(0, MAX_OUTPUT);
    });
    child.on('error', (error) => {
      output += `\nError: ${error.message}`;
    });
    this.#ended = new Promise((resolve) => {
      child.on('close', (code, killedBy) => {
        const cause =
          /^\w*Error\b.*/m.exec(output)?.[0] ?? (killedBy === 'SIGKILL' ? 'perhaps for want of memory' : '');
        resolve(unavailable(`The DuckDB process ended with ${killedBy ?? `the code ${code}`}${cause && `: ${cause}`}`));
      });
    });
    this.#ready = this.#answer();
    this.#ready.catch(() => {});
    try {
      if (child.pid !== undefined) setPriority(child.pid, NICENESS);
    } catch {
      // The server itself runs at a lower priority than that already.
    }
  }

  async query(sql: string): Promise<readonly Row[]> {
    await this.#ready;
    this.#child.send(sql, () => {});
    const answer = await this.#answer();
    if ('rows' in answer) return answer.rows;
    throw invalid(`DuckDB failed: ${answer.error.split('\n')[0]}`);
  }

  /** Returns once the process has gone, and writes no more. */
  async close(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#ended;
  }

  async #answer(): Promise<Answer> {
    const answered = new Promise<Answer>((resolve) => this.#child.once('message', resolve));
    const first = await Promise.race([answered, this.#ended]);
    this.#signal.throwIfAborted();
    if (first instanceof Error) throw first;
    return first;
  }
}
