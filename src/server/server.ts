import { setMaxListeners } from 'node:events';
import { type DestinationStream, pino } from 'pino';
import { CredentialVendor } from '../access/credentials.js';
import { Tokens } from '../access/tokens.js';
import { createCatalog } from '../catalog/catalog.js';
import { Formats } from '../formats/table-format.js';
import { confine } from '../ledger/confine.js';
import { registerGate } from '../ledger/gate/tasks.js';
import { createHttpProvider } from '../ledger/providers/http-provider.js';
import { createPatternProvider } from '../ledger/providers/pattern-provider.js';
import { Providers } from '../ledger/providers/providers.js';
import { messageOf, unavailable } from '../model/errors.js';
import { Warden, wardenProtocol } from '../protocols/warden/warden.js';
import { createStorage } from '../storage/create-storage.js';
import type { DeletingStorage } from '../storage/deleting.js';
import { withTimeLimit } from '../support/time-limit.js';
import { Tasks } from '../tasks/tasks.js';
import type { Config } from './config.js';
import type { Core } from './core.js';
import { lockDataDirectory, openConfiguredDatabase, prepareDataDirectory } from './data-directory.js';
import { createDefaults } from './first-start.js';
import { Http } from './http.js';
import { createIdentify } from './identify.js';
import { hiveHost } from './identify-hive.js';
import { checkPort, drain, listen, readCertificate } from './listen.js';
import { addMetrics } from './metrics.js';
import { addOperationRoutes, keepDiskReserve } from './operations.js';
import type { Plugin } from './plugin-api.js';
import { loadPlugins } from './plugins.js';
import { Counter, Registry } from './prometheus.js';
import { type Services, setUpFeatures } from './services.js';

export interface Server {
  readonly url: string;
  readonly services: Services;
  stop(): Promise<void>;
}

/** What a test may put in. */
export interface Injections {
  readonly plugin?: Plugin;
  readonly logDestination?: DestinationStream;
  wrapStorage?(storage: DeletingStorage): DeletingStorage;
}

type Step = () => void | Promise<void>;

const STOP_STEP_LIMIT = 10_000;

export async function startServer(config: Config, injections: Injections = {}): Promise<Server> {
  const log = pino({ level: config.logLevel, base: undefined }, injections.logDestination ?? process.stderr);
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const starts: Step[] = [];
  const stops: Step[] = [];
  const stop = async (): Promise<void> => {
    stopping.abort(unavailable('The server is stopping'));
    for (const step of stops.splice(0).reverse()) {
      await withTimeLimit(
        STOP_STEP_LIMIT,
        () => new Error('it took too long'),
        async () => step(),
      ).catch((error) => log.warn({ error: messageOf(error) }, 'A part of the server did not stop cleanly'));
    }
  };

  try {
    await checkPort(config);
    await checkPort({ host: hiveHost(config), port: config.hive.port ?? 0 }, '--hive-port');
    const certificate = await readCertificate(config);
    const plugins = await loadPlugins(config.plugins, injections.plugin);
    const builtIn = [createPatternProvider, () => createHttpProvider(config.allocators)];
    const providers = new Providers([...builtIn, ...plugins.locationProviders], config.providerTimeout, log);
    const { stores, ...plainStorage } = createStorage(config.storage);
    const boundaries = await prepareDataDirectory(config, plainStorage);
    const storage = confine(injections.wrapStorage?.(plainStorage) ?? plainStorage, boundaries);
    if (!config.database) {
      stops.push(
        await lockDataDirectory(config.dataDir, 'Give this one another --data-dir, or run both on PostgreSQL'),
      );
    }
    const db = await openConfiguredDatabase(config);
    stops.push(
      () => db.close(),
      () => storage.close(),
      () => providers.close(),
    );

    const metrics = new Registry();
    const failures = new Counter({
      name: 'lakewarden_reclaim_failures_total',
      help: 'Failed attempts to delete the files of a location, or to tell its provider',
      labelNames: ['phase', 'provider'],
      registers: [metrics],
    });
    const tasks = new Tasks(db, config.tasks, log);
    const locations = { db, storage, boundaries, providers, tasks, log, formats: new Formats() };
    const catalog = createCatalog(locations);
    stops.push(() => catalog.close());
    const credentials = new CredentialVendor(db, stores, log);
    const tokens = new Tokens(db);
    const identify = createIdentify(config, db, tokens);
    const http = new Http({ log, identify, certificate, bodySize: config.limits.bodySize });
    const warden = new Warden();
    let url = '';
    const core: Core = {
      ...{ config, log, db, storage, boundaries, tasks, catalog, tokens, credentials, plugins, metrics, http, warden },
      stopping: stopping.signal,
      url: () => url,
      onStart: (start) => starts.push(start),
      onStop: (step) => stops.push(step),
    };
    addMetrics(core);
    const services = await setUpFeatures(core);
    const { reclaimer, references, deletions } = catalog;
    starts.push(
      registerGate({
        ...{ ...locations, reclaimer, references, deletions, lock: services.holdDropped },
        countFailure: (phase, provider) => failures.inc({ phase, provider }),
      }),
    );
    http.mount(wardenProtocol, warden.routes);
    addOperationRoutes(core);
    keepDiskReserve(core);
    await createDefaults(core);

    // Requests end before tasks do, since a drop waits for its reclaim.
    stops.push(
      () => tasks.stop(),
      () => http.app.server.closeAllConnections(),
      () => drain(http.app),
    );
    url = await listen(http.app, config);
    for (const start of starts) await start();
    await tasks.start();
    return { url, services, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
