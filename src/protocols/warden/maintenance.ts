import { maintenanceEndpoints as api } from '../../client/endpoints/maintenance.js';
import type { Maintenance } from '../../maintenance/maintenance.js';
import { parseName } from '../../model/names.js';
import { runToWire } from './jobs.js';
import type { Warden } from './warden.js';

export function handleMaintenance(warden: Warden, maintenance: Maintenance): void {
  warden.handle(api.getTableHealth, ({ name, limit }, caller) =>
    maintenance.health(caller, parseName('table', name), limit),
  );
  warden.handle(api.getFileSizes, async ({ name }, caller) => ({
    ranges: await maintenance.fileSizes(caller, parseName('table', name)),
  }));
  warden.handle(api.compactTable, async ({ name, ...options }, caller) => {
    const { run, warnings } = await maintenance.compact(caller, parseName('table', name), options);
    return { run: runToWire(run), warnings };
  });
  warden.handle(api.expireSnapshots, async ({ name, ...options }, caller) => {
    const { run, warnings } = await maintenance.expire(caller, parseName('table', name), options);
    return { run: runToWire(run), warnings };
  });
}
