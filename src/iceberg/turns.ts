/** Lets work on one key take turns within this process. It saves wasted effort, and decides nothing. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  /** All keys are queued for at once, so two callers never wait for each other. */
  async take<T>(keys: readonly string[], work: () => Promise<T>): Promise<T> {
    const result = Promise.all(keys.map((key) => this.#last.get(key))).then(work);
    const ended = result.catch(() => undefined);
    for (const key of keys) this.#last.set(key, ended);
    try {
      return await result;
    } finally {
      for (const key of keys) if (this.#last.get(key) === ended) this.#last.delete(key);
    }
  }
}
