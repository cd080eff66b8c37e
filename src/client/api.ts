import { accessEndpoints } from './endpoints/access.js';
import { adoptEndpoints } from './endpoints/adopt.js';
import { catalogEndpoints } from './endpoints/catalog.js';
import { containerRoutes } from './endpoints/containers.js';
import { doctorEndpoints } from './endpoints/doctor.js';
import { eventEndpoints } from './endpoints/events.js';
import { importEndpoints } from './endpoints/import.js';
import { jobEndpoints } from './endpoints/jobs.js';
import { locationEndpoints } from './endpoints/locations.js';
import { lockEndpoints } from './endpoints/locks.js';
import { maintenanceEndpoints } from './endpoints/maintenance.js';
import { partitionEndpoints } from './endpoints/partitions.js';
import { policyEndpoints } from './endpoints/policies.js';
import { scheduleEndpoints } from './endpoints/schedules.js';
import { usageEndpoints } from './endpoints/usage.js';

/** Every route of `/warden/v1`, by its `operationId`. */
export const api = {
  ...containerRoutes,
  ...catalogEndpoints,
  ...locationEndpoints,
  ...usageEndpoints,
  ...lockEndpoints,
  ...partitionEndpoints,
  ...adoptEndpoints,
  ...importEndpoints,
  ...doctorEndpoints,
  ...eventEndpoints,
  ...jobEndpoints,
  ...scheduleEndpoints,
  ...maintenanceEndpoints,
  ...policyEndpoints,
  ...accessEndpoints,
};
