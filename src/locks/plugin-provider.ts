import { invalid, LakewardenError, messageOf, unavailable } from '../model/errors.js';
import { withTimeLimit } from '../support/time-limit.js';
import type { LockProvider } from './provider.js';

const REQUIRED_METHODS = ['tryAcquire', 'renew', 'release', 'inspect', 'list'] as const;

/** Checks a plugin's provider, limits the time of its calls, and names it in their failures. */
export function pluginProvider(plugin: LockProvider, timeoutMs: number): LockProvider {
  const name = typeof plugin?.name === 'string' ? plugin.name.trim().toLowerCase() : '';
  if (name === '') throw invalid('A lock provider has a blank name');
  const missing = REQUIRED_METHODS.find((method) => typeof plugin[method] !== 'function');
  if (missing) throw invalid(`The lock provider '${name}' has no ${missing} method`);

  const timedOut = (): Error => unavailable(`The lock provider '${name}' did not answer in time`);
  const call = <T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> =>
    withTimeLimit(timeoutMs, timedOut, async () => work()).catch((error) => {
      signal?.throwIfAborted();
      if (error instanceof LakewardenError) throw error;
      throw unavailable(`The lock provider '${name}' failed: ${messageOf(error)}`, error);
    });

  return {
    name,
    prepare: () => call(() => plugin.prepare?.()),
    async tryAcquire(key, claim, signal) {
      const holder = await call(() => plugin.tryAcquire(key, claim, signal), signal);
      // A provider that answers `false` for "not taken" must not be understood as "nobody has it".
      if (holder === undefined || typeof holder?.owner === 'string') return holder;
      throw invalid(`The lock provider '${name}' must return undefined or a holder from tryAcquire, not ${holder}`);
    },
    renew: (key, claim, signal) => call(() => plugin.renew(key, claim, signal), signal),
    release: (key, owner) => call(() => plugin.release(key, owner)),
    inspect: (key, signal) => call(() => plugin.inspect(key, signal), signal),
    list: (signal) => call(() => plugin.list(signal), signal),
    waitForRelease: plugin.waitForRelease && ((key, signal) => call(() => plugin.waitForRelease?.(key, signal))),
    close: () => call(() => plugin.close?.()),
  };
}
