import type { Registry } from 'prom-client';
import { readFlag } from '../db/flags.js';
import { RESERVING_STATES } from '../ledger/rows.js';
import { countByState } from '../ledger/search.js';
import { withTimeLimit } from '../support/time-limit.js';
import type { Core } from './core.js';
import { collectProcessMetrics, Gauge, Histogram } from './prometheus.js';
import { usageMetrics } from './usage-metrics.js';

export const REQUEST_METRIC = 'lakewarden_request_duration_seconds';
const COLLECT_LIMIT = 5000;

interface Sample {
  readonly labels: Record<string, string>;
  readonly value: number;
}

/** A gauge that is read from the database at each scrape, and is absent while the database is away. */
export function storedGauge(
  registry: Registry,
  name: string,
  help: string,
  labelNames: string[],
  read: () => Promise<Sample[]>,
): void {
  new Gauge({
    name: `lakewarden_${name}`,
    help,
    labelNames,
    registers: [registry],
    async collect() {
      const samples = await withTimeLimit(COLLECT_LIMIT, () => new Error('too slow'), read).catch(() => []);
      this.reset();
      if (labelNames.length === 0) this.remove();
      for (const { labels, value } of samples) this.set(labels, value);
    },
  });
}

export function addMetrics({ db, http, metrics }: Core): void {
  const { countAll } = db.sql.fn;
  storedGauge(metrics, 'locations', 'Ledger rows that are not history', ['state'], async () => {
    const rows = await countByState(db, [...RESERVING_STATES, 'kept']);
    return rows.map(({ state, count }) => ({ labels: { state }, value: count }));
  });
  const tasks = db.sql
    .selectFrom('tasks')
    .select(['kind', countAll<number>().as('value')])
    .groupBy('kind');
  for (const [name, help, query] of [
    ['tasks_due', 'Tasks that wait for a worker', tasks.where('due_at', '<=', db.now)],
    ['tasks_failing', 'Tasks whose last attempt failed', tasks.where('attempts', '>', 0)],
  ] as const) {
    storedGauge(metrics, name, help, ['kind'], async () =>
      (await query.execute()).map(({ value, ...labels }) => ({ labels, value })),
    );
  }
  storedGauge(metrics, 'deletions_paused', '1 while deletions are paused', [], async () => [
    { labels: {}, value: Number((await readFlag(db, 'deletions-paused')) !== undefined) },
  ]);

  const requests = new Histogram({
    name: REQUEST_METRIC,
    help: 'Requests by route and status',
    labelNames: ['route', 'status'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [metrics],
  });
  http.app.addHook('onResponse', ({ method, routeOptions }, { statusCode, elapsedTime }, done) => {
    requests.observe(
      { route: routeOptions.url ? `${method} ${routeOptions.url}` : 'none', status: statusCode },
      elapsedTime / 1000,
    );
    done();
  });

  let watchingProcess = false;
  http.app.get('/metrics', async ({ caller }, reply) => {
    // They cost a timer, which a server that nobody scrapes can do without.
    if (!watchingProcess) collectProcessMetrics(metrics);
    watchingProcess = true;
    const tooSlow = (): Error => new Error('too slow');
    const usage = withTimeLimit(COLLECT_LIMIT, tooSlow, () => usageMetrics(db, caller)).catch(() => '');
    return reply.type(metrics.contentType).send(`${await metrics.metrics()}\n${await usage}`);
  });
}
