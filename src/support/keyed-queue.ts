/** Runs work that shares a key one piece at a time, in order of arrival. It knows nothing of other processes. */
export class KeyedQueue {
  readonly #last = new Map<string, Promise<unknown>>();

  /** Joins the queues of all its keys at once, so two callers with several keys cannot deadlock. */
  async run<T>(keys: readonly string[], work: () => Promise<T>): Promise<T> {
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
