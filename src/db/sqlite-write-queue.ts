import { performance } from 'node:perf_hooks';
import { setImmediate } from 'node:timers';

/** The milliseconds for which a busy server lets further writes join a commit. An idle one commits at once. */
const MAX_GATHERING = 4;

export interface Writer {
  readonly inTransaction: boolean;
  run(text: string): void;
}

/** A transaction's use of the writer. Both ways to end it return only once every write that it could read is on disk. */
export interface Turn {
  keep(): Promise<void>;
  undo(): Promise<void>;
}

/** Writes that share one of SQLite's transactions. */
class Group {
  readonly committed: Promise<void>;
  resolve = (): void => {};
  reject = (_error: unknown): void => {};

  constructor() {
    this.committed = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    // A group whose only write was undone has nobody waiting.
    this.committed.catch(() => {});
  }
}

/**
 * Gives the writer to one transaction at a time. A commit stops the whole process until the disk has synced, so the
 * transactions of one pass of the event loop share a commit, each under a savepoint of its own.
 */
export class WriteQueue {
  /** Goes up in the same tick as a commit becomes visible to readers, so a cache that compares it is never stale. */
  generation = 0;
  readonly #writer: Writer;
  #last: Promise<void> = Promise.resolve();
  #group: Group | undefined;

  constructor(writer: Writer) {
    this.#writer = writer;
  }

  async write(): Promise<Turn> {
    const pass = await this.#wait();
    const first = !this.#group;
    try {
      this.#writer.run(first ? 'begin immediate' : 'savepoint turn');
    } catch (error) {
      pass();
      throw error;
    }
    const group = this.#group ?? this.#open();
    /** Returns whether the shared transaction is still open. */
    const leave = (...statements: string[]): boolean => {
      try {
        // SQLite rolls everything back by itself after some errors, such as a full disk.
        if (!this.#writer.inTransaction) throw new Error('The transaction was rolled back');
        for (const statement of statements) this.#writer.run(statement);
        return true;
      } catch (error) {
        this.#fail(error);
        return false;
      } finally {
        pass();
      }
    };
    return {
      keep: () => {
        leave(...(first ? [] : ['release turn']));
        return group.committed;
      },
      undo: async () => {
        if (first) {
          this.#fail(new Error('The transaction was rolled back'));
          pass();
        } else if (leave('rollback to turn', 'release turn')) {
          // The caller may have been refused because of an earlier write of this group, so it waits until that is saved.
          await group.committed;
        }
      },
    };
  }

  /** A turn outside any transaction, in which all earlier writes have been committed. */
  async alone(): Promise<Turn> {
    const pass = await this.#wait();
    this.#commit();
    const end = async (): Promise<void> => pass();
    return { keep: end, undo: end };
  }

  #wait(): Promise<() => void> {
    const previous = this.#last;
    return new Promise((resolve) => {
      this.#last = new Promise((pass) => previous.then(() => resolve(pass)));
    });
  }

  #open(): Group {
    const group = new Group();
    this.#group = group;
    const latest = performance.now() + MAX_GATHERING;
    // The commit stops this thread until the disk has answered. So requests that are ready go first, and may join it.
    const commitWhenIdle = (before: number | undefined): void => {
      if (this.#group !== group) return;
      const { events } = performance.nodeTiming.uvMetricsInfo;
      if (events !== before && performance.now() < latest) setImmediate(commitWhenIdle, events);
      else void this.alone().then((turn) => turn.keep());
    };
    setImmediate(commitWhenIdle, undefined);
    return group;
  }

  #commit(): void {
    if (!this.#group) return;
    try {
      this.#writer.run('commit');
      this.#group.resolve();
      this.#group = undefined;
    } catch (error) {
      this.#fail(error);
    }
    this.generation++;
  }

  #fail(error: unknown): void {
    this.#group?.reject(error);
    this.#group = undefined;
    try {
      if (this.#writer.inTransaction) this.#writer.run('rollback');
    } catch {
      // The first error is the one to report. While the transaction stays open, no other can begin.
    }
  }
}
