/**
 * Works on `width` items at a time. After a failure nothing more starts, and the failure is thrown only once the rest
 * has ended, so that no work, such as a deletion, outlives the call.
 */
export function forEachInParallel<T>(
  items: Iterable<T>,
  width: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const queue = items[Symbol.iterator]();
  const failures: unknown[] = [];
  let running = 0;
  return new Promise((resolve, reject) => {
    const fill = (): void => {
      while (running < width && failures.length === 0) {
        const next = queue.next();
        if (next.done) break;
        running++;
        (async () => work(next.value))()
          .catch((error: unknown) => failures.push(error))
          .then(() => {
            running--;
            fill();
          })
          .catch(reject);
      }
      if (running > 0) return;
      if (failures.length > 0) reject(failures[0]);
      else resolve();
    };
    fill();
  });
}

/** Takes items off the end of a stack. Unlike a generator, it goes on when the work has refilled an empty stack. */
export function popping<T>(stack: T[]): Iterable<T> {
  const next = (): IteratorResult<T> =>
    stack.length > 0 ? { value: stack.pop() as T } : { done: true, value: undefined };
  return { [Symbol.iterator]: () => ({ next }) };
}
