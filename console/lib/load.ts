import { useEffect, useRef, useState } from 'preact/hooks';
import { hasType } from '../../src/model/errors.js';
import { signOutIfRefused } from './session.js';
import { Store, useStore } from './store.js';

export interface Loaded<T> {
  /** While a new load runs, that of the one before. */
  readonly data?: T;
  readonly error?: unknown;
  readonly loading: boolean;
}

const revision = new Store(0);
/** Counts the moments at which a live page looks again. */
const ticks = new Store(0);
/** Counts the times that such a look found something new. */
const changes = new Store(0);

/** Loads everything on the page again, as is due after any change. */
export function refresh(): void {
  revision.set(revision.value + 1);
}

/** Changes with each `refresh`. For what a page shows and does not get from `useLoad`. */
export function useRevision(): number {
  return useStore(revision);
}

/** Makes the whole page load again `every` so many milliseconds, while the tab is visible. */
export function useLive(every: number): void {
  useEffect(() => {
    const tick = (): void => {
      if (!document.hidden) ticks.set(ticks.value + 1);
    };
    const timer = setInterval(tick, every);
    document.addEventListener('visibilitychange', tick);
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', tick);
    };
  }, [every]);
}

/** How long a costly load rests on a live page, given how long it took. */
function restAfter(took: number, pageHasChanged: boolean): number {
  return pageHasChanged ? 3 * took : Math.max(60_000, 60 * took);
}

/**
 * Loads again whenever `inputs` change, on `refresh`, and on a live page by itself. There a `costly` load, such as one
 * that lists storage, is repeated when another part of the page has changed, and otherwise seldom.
 */
export function useLoad<T>(
  load: (options: { signal: AbortSignal }) => Promise<T>,
  inputs: readonly unknown[],
  { costly = false } = {},
): Loaded<T> {
  const key = JSON.stringify([useRevision(), ...inputs]);
  const [state, setState] = useState<{ key?: string; data?: T; error?: unknown }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    /** Undefined while a load runs, and for good once it has been forbidden. */
    let last: { reply: string; endedAt: number; took: number; changesSeen: number } | undefined;
    const run = async (): Promise<void> => {
      const [before, startedAt, changesSeen] = [last?.reply, performance.now(), changes.value];
      last = undefined;
      const outcome: { data?: T; error?: unknown } = await load({ signal }).then(
        (data) => ({ data }),
        (error: unknown) => ({ error }),
      );
      if (signal.aborted) return;
      signOutIfRefused(outcome.error);
      setState({ key, ...outcome });
      if (hasType(outcome.error, 'forbidden')) return;
      const reply = costly ? '' : JSON.stringify([outcome.data]);
      last = { reply, endedAt: performance.now(), took: performance.now() - startedAt, changesSeen };
      if (before !== undefined && before !== reply) changes.set(changes.value + 1);
    };
    const runIfDue = (): void => {
      if (!last) return;
      const rest = costly ? restAfter(last.took, last.changesSeen !== changes.value) : 0;
      if (performance.now() - last.endedAt >= rest) void run();
    };
    const subscriptions = (costly ? [ticks, changes] : [ticks]).map((store) => store.subscribe(runIfDue));
    void run();
    return () => {
      controller.abort();
      for (const unsubscribe of subscriptions) unsubscribe();
    };
  }, [key]);
  return { data: state.data, error: state.error, loading: state.key !== key };
}

export interface Action {
  readonly busy: boolean;
  readonly error: unknown;
  /** Does nothing while the work before is running. */
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const running = useRef(false);
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      signOutIfRefused(error);
      setState({ busy: false, error });
    } finally {
      running.current = false;
    }
  };
  return { busy: state.busy, error: state.error, run };
}
