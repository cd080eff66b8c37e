import { Owners } from '../../access/owners.js';
import { Schedules } from '../../jobs/schedules/schedules.js';
import { handleSchedules } from '../../protocols/warden/schedules.js';
import type { Core } from '../core.js';
import type { JobsServices } from './jobs.js';

export function setUpSchedules(services: Core & JobsServices): void {
  const { config, db, jobs, tasks, log } = services;
  const owners = new Owners(db, config.auth.enabled, config.auth.oidc.admins);
  const schedules = new Schedules({ db, jobs, tasks, log, owners, entities: services.catalog.entities });
  handleSchedules(services.warden, schedules);
}
