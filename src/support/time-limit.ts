/** Settles as `work` does, or rejects with the signal's reason as soon as it aborts. The work itself goes on. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
  });
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

interface AbortWhen {
  readonly signals?: readonly (AbortSignal | undefined)[];
  readonly afterMs?: number;
  /** The reason for an abort after `afterMs`. */
  readonly timedOut?: () => Error;
}

/**
 * Runs `work` with a signal that aborts with any of `signals`, or when the time is up, and waits for it to end. Unlike
 * `AbortSignal.any`, it leaves nothing behind on a signal that lives as long as the server.
 */
export async function withAbort<T>(
  { signals = [], afterMs, timedOut }: AbortWhen,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const forward = (): void => controller.abort(signals.find((signal) => signal?.aborted)?.reason);
  const expire = (): void => controller.abort(timedOut?.());
  const timer = afterMs === undefined ? undefined : setTimeout(expire, Math.min(afterMs, LONGEST_TIMER));
  if (signals.some((signal) => signal?.aborted)) forward();
  for (const signal of signals) signal?.addEventListener('abort', forward);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal?.removeEventListener('abort', forward);
  }
}

/** For work that may ignore its signal and hang: rejects as soon as the time is up or `cancel` aborts. */
export function withTimeLimit<T>(
  afterMs: number,
  timedOut: () => Error,
  work: (signal: AbortSignal) => Promise<T>,
  cancel?: AbortSignal,
): Promise<T> {
  return withAbort({ signals: [cancel], afterMs, timedOut }, (signal) => untilAborted(work(signal), signal));
}
