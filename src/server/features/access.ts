import { trimEvents } from '../../events/trail.js';
import { icebergProtocol } from '../../protocols/iceberg/errors.js';
import { oauthRoutes } from '../../protocols/iceberg/oauth.js';
import { handleAccess } from '../../protocols/warden/access.js';
import type { Core } from '../core.js';
import type { HiveServices } from './hive.js';
import type { JobsServices } from './jobs.js';

export function setUpAccess(services: Core & HiveServices & JobsServices): void {
  const { config, db, tasks, tokens, http, warden, catalog, jobs } = services;
  handleAccess(warden, catalog, tokens, config.auth.enabled, services.hive.port);
  http.mount(icebergProtocol, oauthRoutes(tokens, config.auth.sessionLifetime));

  jobs.addEnvironment(async ({ table, creator }, ended) => ({
    LAKEWARDEN_URL: services.url(),
    ...(config.auth.enabled && table && { LAKEWARDEN_TOKEN: await tokens.forJob(creator, Number(table.id), ended) }),
  }));

  const trimming = tasks.register<null>({
    name: 'audit.trim',
    concurrency: 1,
    run: () => trimEvents(db, config.audit.retention),
  });
  services.onStart(() => db.transaction((tx) => trimming.enqueue(tx, null, { key: 'all', delay: 60_000 })));
}
