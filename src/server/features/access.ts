import { icebergProtocol } from '../../protocols/iceberg/errors.js';
import { oauthRoutes } from '../../protocols/iceberg/oauth.js';
import { handleAccess } from '../../protocols/warden/access.js';
import type { Core } from '../core.js';
import type { HiveServices } from './hive.js';
import type { JobsServices } from './jobs.js';

export function setUpAccess(services: Core & HiveServices & JobsServices): void {
  const { config, tokens, http, warden, catalog, jobs } = services;
  handleAccess(warden, catalog, tokens, config.auth.enabled, services.hive.port);
  http.mount(icebergProtocol, oauthRoutes(tokens, config.auth.sessionLifetime));

  jobs.addEnvironment(async ({ table, creator }, ended) => ({
    LAKEWARDEN_URL: services.url(),
    ...(config.auth.enabled && table && { LAKEWARDEN_TOKEN: await tokens.forJob(creator, Number(table.id), ended) }),
  }));
}
