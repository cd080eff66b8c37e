import type { Histogram } from 'prom-client';
import type { HivePort } from '../../client/endpoints/access.js';
import { hiveFormat } from '../../formats/hive/hive-format.js';
import { DatabaseFolders } from '../../hive/folders.js';
import { HiveLocks } from '../../hive/locks.js';
import { referToSharedLocation } from '../../hive/shared-locations.js';
import { Spellings } from '../../hive/spellings.js';
import { HiveTables } from '../../hive/tables.js';
import { formatName, parseName } from '../../model/names.js';
import type { HiveContext } from '../../protocols/hive/context.js';
import { handleDatabases } from '../../protocols/hive/databases.js';
import { HiveListener } from '../../protocols/hive/listener.js';
import { handleLocks } from '../../protocols/hive/locks.js';
import { HiveNames } from '../../protocols/hive/names.js';
import { handleOtherCalls } from '../../protocols/hive/other-calls.js';
import { handlePartitionReads } from '../../protocols/hive/partition-reads.js';
import { handlePartitionWrites } from '../../protocols/hive/partition-writes.js';
import { HiveService } from '../../protocols/hive/service.js';
import { handleStatistics } from '../../protocols/hive/statistics.js';
import { handleTableLists } from '../../protocols/hive/table-lists.js';
import { handleTableReads } from '../../protocols/hive/table-reads.js';
import { handleTableWrites } from '../../protocols/hive/table-writes.js';
import { BodyBudget } from '../body-budget.js';
import type { Core } from '../core.js';
import { createAdmit, hiveHost } from '../identify-hive.js';
import { listenFailure, reachableHost, readCertificate } from '../listen.js';
import { REQUEST_METRIC } from '../metrics.js';
import type { IcebergServices } from './iceberg.js';
import type { PartitionsServices } from './partitions.js';

export interface HiveServices {
  readonly hive: {
    readonly service: HiveService;
    /** Known once the server has started, if `hive.port` is set. */
    uri(): string | undefined;
    port(): HivePort | undefined;
  };
}

async function listenForHive(core: Core, service: HiveService, port: number): Promise<number> {
  const { config, log, metrics } = core;
  const budget = new BodyBudget(config.limits.bodySize);
  const requests = metrics.getSingleMetric(REQUEST_METRIC) as Histogram;
  const listener = new HiveListener(
    {
      service,
      log,
      messageSize: config.limits.bodySize,
      stallLimit: config.hive.timeout,
      admit: createAdmit(core),
      meter: () => budget.open('large'),
      observe: (method, status, seconds) => requests.observe({ route: `THRIFT ${method}`, status }, seconds),
    },
    await readCertificate(config),
  );
  const host = hiveHost(config);
  const bound = await listener.listen(host, port).catch((error) => {
    throw listenFailure(error, { host, port }, '--hive-port');
  });
  // Added last, so that calls end before tasks do.
  core.onStop(() => listener.closeAll());
  core.onStop(() => listener.drain());
  return bound;
}

export function setUpHive(services: Core & IcebergServices & PartitionsServices): HiveServices {
  const { config, db, catalog, partitions, columnStatistics } = services;
  catalog.formats.add(hiveFormat(catalog.formats.get('parquet')));
  const folders = new DatabaseFolders(services);
  // Also while this server has no Hive port, since another may, or this one later.
  catalog.onChange((...change) => folders.onChange(...change));
  catalog.onChange(referToSharedLocation);

  const served = parseName('catalog', config.hive.catalog);
  const service = new HiveService();
  const names = new HiveNames(served, catalog.entities, new Spellings(db, catalog.entities));
  const context: HiveContext = {
    service,
    names,
    catalog,
    partitions,
    columnStatistics,
    folders,
    tables: new HiveTables(services, folders),
  };
  handleDatabases(context);
  handleTableReads(context);
  handleTableLists(context);
  handleTableWrites(context);
  handleLocks(context, new HiveLocks(db, config.hive.lockTimeout));
  handlePartitionReads(context);
  handlePartitionWrites(context);
  handleStatistics(context);
  handleOtherCalls(context);

  let port: number | undefined;
  services.onStart(async () => {
    if (config.hive.port !== undefined) port = await listenForHive(services, service, config.hive.port);
  });
  const access = {
    catalog: formatName(served),
    needsTls: config.hive.requireTls,
    needsSignIn: config.auth.enabled && config.hive.user === undefined,
  };
  return {
    hive: {
      service,
      uri: () => (port === undefined ? undefined : `thrift://${reachableHost(hiveHost(config))}:${port}`),
      port: () => (port === undefined ? undefined : { port, ...access }),
    },
  };
}
