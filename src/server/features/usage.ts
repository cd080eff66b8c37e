import { Usage } from '../../catalog/usage/usage.js';
import { handleUsage } from '../../protocols/warden/usage.js';
import type { Core } from '../core.js';

export interface UsageFeature {
  readonly usage: Usage;
}

/** How often it looks for locations that are new, dropped or due. */
const ROUND_INTERVAL = 5 * 60_000;
const FIRST_ROUND = 60_000;
const TRIM_INTERVAL = 24 * 3_600_000;

export function setUpUsage(core: Core): UsageFeature {
  const { config, db, storage, log, catalog, tasks, warden } = core;
  const services = { db, storage, log, catalog, formats: catalog.formats };
  const usage = new Usage(services, config.usage);
  handleUsage(warden, services, usage, core.stopping);

  const { interval } = config.usage;
  const measuring = tasks.register<null>({
    name: 'usage.measure',
    concurrency: 1,
    async run({ signal }) {
      await usage.measureDue(signal);
      return { runAgainIn: Math.min(interval, ROUND_INTERVAL) };
    },
  });
  const trimming = tasks.register<null>({
    name: 'usage.trim',
    concurrency: 1,
    async run({ signal }) {
      await usage.trim(signal);
      return { runAgainIn: TRIM_INTERVAL };
    },
  });
  core.onStart(() =>
    db.transaction(async (tx) => {
      await measuring.enqueue(tx, null, { key: 'all', delay: Math.min(interval, FIRST_ROUND) });
      await trimming.enqueue(tx, null, { key: 'all', delay: ROUND_INTERVAL });
    }),
  );
  return { usage };
}
