import type { EventRow } from '../events/trail.js';
import type { Formats } from '../formats/table-format.js';
import { Allocator } from '../ledger/allocator.js';
import { Deletions } from '../ledger/gate/deletions.js';
import { Reclaimer } from '../ledger/reclaimer.js';
import { References } from '../ledger/references/references.js';
import type { LocationServices } from '../ledger/services.js';
import type { Caller } from '../model/caller.js';
import type { Name } from '../model/names.js';
import { type AuditFilter, searchAudit } from './audit-trail.js';
import { Containers } from './containers.js';
import { DeletionPause } from './deletion-pause.js';
import { Drops } from './drops.js';
import { Entities } from './entities.js';
import { LocationActions } from './locations/actions.js';
import { Borrowers } from './locations/borrowers.js';
import { type FileSearch, type Finding, StorageCheck } from './locations/check.js';
import { LedgerReader } from './locations/reader.js';
import { Roles } from './roles.js';
import type { CatalogServices, ChangeHook } from './services.js';
import { CatalogTables } from './tables.js';
import { DroppedTables } from './undrop.js';
import { Quotas } from './usage/quotas.js';

/** All that the protocols and the features do to entities goes through here. */
export interface Catalog {
  readonly entities: Entities;
  readonly containers: Containers;
  readonly tables: CatalogTables;
  readonly drops: Drops;
  readonly dropped: DroppedTables;
  readonly ledger: LedgerReader;
  readonly locationActions: LocationActions;
  readonly pause: DeletionPause;
  readonly roles: Roles;
  readonly formats: Formats;
  readonly reclaimer: Reclaimer;
  readonly deletions: Deletions;
  readonly references: References;
  readonly borrowers: Borrowers;
  readonly quotas: Quotas;
  checkStorage(caller: Caller, catalog?: Name, files?: FileSearch): Promise<Finding[]>;
  searchAudit(caller: Caller, filter: AuditFilter): Promise<EventRow[]>;
  /** Adds a check to every create, change and undrop. What has happened is in the events. */
  onChange(hook: ChangeHook): void;
  start(): Promise<void>;
  close(): Promise<void>;
}

export function createCatalog(options: LocationServices): Catalog {
  const reclaimer = new Reclaimer(options);
  const changeHooks: ChangeHook[] = [];
  const services: CatalogServices = {
    ...options,
    reclaimer,
    changeHooks,
    quotas: new Quotas(options.db),
    entities: new Entities(options.db),
    references: new References(options),
    deletions: new Deletions(options),
    allocator: new Allocator(options, reclaimer),
  };
  const drops = new Drops(services);
  const borrowers = new Borrowers(services);
  const ledger = new LedgerReader(services, borrowers);
  return {
    entities: services.entities,
    containers: new Containers(services),
    tables: new CatalogTables(services, drops),
    drops,
    dropped: new DroppedTables(services),
    ledger,
    roles: new Roles(options.db, services.entities),
    searchAudit: (caller, filter) => searchAudit(services, caller, filter),
    pause: new DeletionPause(options.db, (caller) =>
      new StorageCheck(services, ledger, caller, undefined).icebergOnly(),
    ),
    locationActions: new LocationActions(services, ledger),
    checkStorage: (caller, catalog, files) => new StorageCheck(services, ledger, caller, catalog).run(files),
    formats: services.formats,
    reclaimer,
    deletions: services.deletions,
    references: services.references,
    borrowers,
    quotas: services.quotas,
    onChange: (hook) => changeHooks.push(hook),
    start: () => services.allocator.start(),
    async close() {
      services.allocator.close();
      await services.quotas.close();
      await services.references.close();
    },
  };
}
