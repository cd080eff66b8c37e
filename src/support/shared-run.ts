/**
 * Work that many callers ask for, and that is done once for all who are waiting. A run that is under way may have read
 * its data before a caller's change, so a caller never joins it, and shares the next one instead.
 */
export class SharedRun<T> {
  readonly #work: () => Promise<T>;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<T> | undefined;

  constructor(work: () => Promise<T>) {
    this.#work = work;
  }

  /** The result of a run that starts after this call. */
  next(): Promise<T> {
    this.#next ??= this.#last.then(() => {
      this.#next = undefined;
      return this.#work();
    });
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  /** Returns once every run that has been asked for has ended. It never throws. */
  async idle(): Promise<void> {
    await this.#last;
  }
}
