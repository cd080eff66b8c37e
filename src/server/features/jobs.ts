import { join, resolve } from 'node:path';
import { Jobs } from '../../jobs/jobs.js';
import { jobRoutes } from '../../protocols/gravitino/jobs.js';
import { gravitinoProtocol } from '../../protocols/gravitino/protocol.js';
import { handleJobs } from '../../protocols/warden/jobs.js';
import type { Core } from '../core.js';
import type { LocksServices } from './locks.js';

export interface JobsServices {
  readonly jobs: Jobs;
}

export function setUpJobs(services: Core & LocksServices): JobsServices {
  const { config, db, log, storage, tasks, tableLocks } = services;
  const settings = { ...config.jobs, stagingDir: resolve(config.jobs.stagingDir ?? join(config.dataDir, 'jobs')) };
  const { entities } = services.catalog;
  const jobs = new Jobs({
    db,
    log,
    storage,
    tasks,
    tableLocks,
    entities,
    settings,
    executors: services.plugins.jobExecutors,
  });
  services.onStart(() => jobs.start());
  services.onStop(() => jobs.close());
  services.http.mount(gravitinoProtocol, jobRoutes(jobs));
  handleJobs(services.warden, jobs, services.stopping);
  return { jobs };
}
