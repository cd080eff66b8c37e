import { Owners } from '../../access/owners.js';
import { BUILT_IN_PREFIX } from '../../jobs/built-in.js';
import { countByLastOutcome } from '../../jobs/schedules/history.js';
import { Schedules } from '../../jobs/schedules/schedules.js';
import type { Properties } from '../../model/properties.js';
import { handleSchedules } from '../../protocols/warden/schedules.js';
import type { Core } from '../core.js';
import { storedGauge } from '../metrics.js';
import { urlForRun } from '../request-id.js';
import type { EventsServices } from './events.js';
import type { JobsServices } from './jobs.js';

export function setUpSchedules(services: Core & EventsServices & JobsServices): void {
  const { config, db, feed, jobs, tasks, log } = services;
  const owners = new Owners(db, config.auth.enabled, config.auth.oidc.admins);
  const schedules = new Schedules({ db, feed, jobs, tasks, log, owners, entities: services.catalog.entities });
  handleSchedules(services.warden, schedules);
  // With no names, since any token may scrape, and only some may see a schedule.
  storedGauge(
    services.metrics,
    'schedules',
    'Schedules that are not paused, by their last outcome',
    ['last'],
    async () => (await countByLastOutcome(db)).map(({ status, count }) => ({ labels: { last: status }, value: count })),
  );
  // The built-in Spark jobs send their token only below the plain address, and are known by their table's lock.
  jobs.addEnvironment(
    async ({ id, labels, template }): Promise<Properties> =>
      labels.watch && !template.startsWith(BUILT_IN_PREFIX) ? { LAKEWARDEN_URL: urlForRun(services.url(), id) } : {},
  );
}
