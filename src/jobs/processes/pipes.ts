import { execFile } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** The two file descriptors of a pipe. */
interface Pipe {
  readonly read: number;
  readonly write: number;
}

const BATCH = 16;

/**
 * Real pipes, made a batch at a time. Node gives a child sockets, on which `echo > /dev/stderr` fails, and two of
 * them, which loses the order between output and errors.
 */
export class Pipes {
  readonly #spare: Pipe[] = [];
  #making: Promise<void> | undefined;

  /** The taker closes both ends. */
  async take(): Promise<Pipe> {
    for (;;) {
      const pipe = this.#spare.pop();
      if (pipe) return pipe;
      this.#making ??= this.#make().finally(() => {
        this.#making = undefined;
      });
      await this.#making;
    }
  }

  close(): void {
    for (const { read, write } of this.#spare.splice(0)) {
      closeSync(read);
      closeSync(write);
    }
  }

  async #make(): Promise<void> {
    const directory = await mkdtemp(join(tmpdir(), 'lakewarden-pipes-'));
    try {
      const paths = Array.from({ length: BATCH }, (_, i) => join(directory, String(i)));
      await promisify(execFile)('mkfifo', paths, { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
      for (const path of paths) {
        const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
        this.#spare.push({ read, write: openSync(path, constants.O_WRONLY) });
      }
    } finally {
      await rm(directory, { recursive: true, force: true });
    }
  }
}
