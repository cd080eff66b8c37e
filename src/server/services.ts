import type { Core } from './core.js';
import { setUpAccess } from './features/access.js';
import { setUpAdopt } from './features/adopt.js';
import { setUpCatalogRoutes } from './features/catalog.js';
import { setUpConsole } from './features/console.js';
import { setUpDoctor } from './features/doctor.js';
import { setUpEventDelivery } from './features/event-delivery.js';
import { type EventsServices, setUpEvents } from './features/events.js';
import { setUpGravitino } from './features/gravitino.js';
import { type HiveServices, setUpHive } from './features/hive.js';
import { type IcebergServices, setUpIceberg } from './features/iceberg.js';
import { type JobsServices, setUpJobs } from './features/jobs.js';
import { setUpLance } from './features/lance.js';
import { type LocksServices, setUpLocks } from './features/locks.js';
import { type MaintenanceServices, setUpMaintenance } from './features/maintenance.js';
import { setUpPaimon } from './features/paimon.js';
import { type PartitionsServices, setUpPartitions } from './features/partitions.js';
import { setUpSchedules } from './features/schedules.js';
import { setUpUsage, type UsageFeature } from './features/usage.js';

export type Services = Core &
  EventsServices &
  UsageFeature &
  HiveServices &
  LocksServices &
  IcebergServices &
  PartitionsServices &
  JobsServices &
  MaintenanceServices;

/** Each feature may use those before it. */
export async function setUpFeatures(core: Core): Promise<Services> {
  const locking = { ...core, ...setUpEvents(core), ...(await setUpLocks(core)), ...setUpUsage(core) };
  setUpGravitino(core);
  setUpLance(core);
  const tables = { ...locking, ...setUpIceberg(core), ...setUpPartitions(locking) };
  setUpCatalogRoutes(tables);
  setUpAdopt(tables);
  setUpPaimon(tables);
  const running = { ...tables, ...setUpHive(tables), ...setUpJobs(locking) };
  const services = { ...running, ...setUpMaintenance(running) };
  setUpAccess(services);
  setUpSchedules(services);
  setUpDoctor(core);
  await setUpEventDelivery(services);
  setUpConsole(core);
  return services;
}
