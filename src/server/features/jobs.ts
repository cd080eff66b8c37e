import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { Jobs } from '../../jobs/jobs.js';
import { MAX_TIMEOUT_MS } from '../../jobs/settings.js';
import { isAllowEntry } from '../../jobs/staging/address-guard.js';
import { jobRoutes } from '../../protocols/gravitino/jobs.js';
import { gravitinoProtocol } from '../../protocols/gravitino/protocol.js';
import { handleJobs } from '../../protocols/warden/jobs.js';
import type { Core } from '../core.js';
import { duration, section, size, text } from '../settings.js';
import type { LocksServices } from './locks.js';

const absolutePath = z.string().startsWith('/', 'expected an absolute path');

export const jobSettings = {
  jobs: section({
    maxRunning: z
      .int()
      .min(1)
      .default(Math.min(Math.max(availableParallelism() >> 1, 2), 10)),
    maxQueued: z.int().min(1).default(10_000),
    timeout: duration('24h').refine((limit) => limit <= MAX_TIMEOUT_MS, 'it must be at most 24d'),
    killGrace: duration('10s'),
    retention: duration('7d'),
    maxLogSize: size('10MB'),
    maxFileSize: size('1GB'),
    fetchTimeout: duration('5m'),
    allowedHosts: z
      .array(text.refine(isAllowEntry, 'expected a host name, an address or a range such as 10.0.0.0/8'))
      .default([]),
    passEnvironment: z.array(text).default([]),
    stagingDir: absolutePath.optional(),
    sparkHome: absolutePath.optional(),
    executor: text.optional(),
  }),
};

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
