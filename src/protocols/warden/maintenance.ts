import type { RunReply } from '../../client/endpoints/jobs.js';
import { maintenanceEndpoints as api } from '../../client/endpoints/maintenance.js';
import { toTime } from '../../client/fields.js';
import type { Jobs } from '../../jobs/jobs.js';
import type { Maintenance, NamedTable } from '../../maintenance/maintenance.js';
import { type Name, parseName } from '../../model/names.js';
import { idFromWire } from './entity-wire.js';
import { runToWire } from './jobs.js';
import type { Warden } from './warden.js';

const table = (name: string): Name => parseName('table', name);
const target = (name: string, id?: string): NamedTable => ({ name: table(name), id: idFromWire(id) });

async function queued(submitting: ReturnType<Jobs['submit']>): Promise<{ run: RunReply; warnings: readonly string[] }> {
  const { run, warnings } = await submitting;
  return { run: runToWire(run), warnings };
}

export function handleMaintenance(warden: Warden, maintenance: Maintenance): void {
  warden.handle(api.getTableHealth, ({ name, ...options }, caller) => maintenance.health(caller, table(name), options));
  warden.handle(api.getFileSizes, async ({ name }, caller) => ({
    ranges: await maintenance.fileSizes(caller, table(name)),
  }));
  warden.handle(api.getTableHistory, async ({ name, ...options }, caller) => ({
    items: (await maintenance.history(caller, table(name), options)).map((each) => ({ ...each, at: toTime(each.at) })),
  }));
  warden.handle(api.compactTable, ({ name, id, ...options }, caller) =>
    queued(maintenance.compact(caller, target(name, id), options)),
  );
  warden.handle(api.expireSnapshots, ({ name, id, ...options }, caller) =>
    queued(maintenance.expire(caller, target(name, id), options)),
  );
  warden.handle(api.cleanTable, ({ name, id, ...options }, caller) =>
    queued(maintenance.clean(caller, target(name, id), options)),
  );
  warden.handle(api.trimTable, ({ name, id, ...options }, caller) =>
    queued(maintenance.trim(caller, target(name, id), options)),
  );
  warden.handle(api.rollBackTable, ({ name, id, ...options }, caller) =>
    queued(maintenance.rollBack(caller, target(name, id), options)),
  );
  warden.handle(api.convertTable, ({ name, id, dryRun }, caller) =>
    queued(maintenance.convert(caller, target(name, id), dryRun)),
  );
  warden.handle(api.undoTrim, ({ name, id, run }, caller) =>
    queued(maintenance.undoTrim(caller, target(name, id), run)),
  );
}
