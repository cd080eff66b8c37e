import { setFlagsFromString } from 'node:v8';
import { type ConfigSources, loadConfig } from './load-config.js';
import { isLoopback } from './loopback.js';
import { startServer } from './server.js';

/** Runs a server until the process is told to stop. */
export async function serve(sources: ConfigSources): Promise<void> {
  // On a large machine V8 lets the heap grow to four times what is in use before it collects.
  setFlagsFromString('--heap-growing-percent=30');
  const { config, warnings } = await loadConfig(sources);
  const stopRequested = new Promise<string>((resolve) => {
    // A second signal finds no handler, and ends the process at once.
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, resolve);
  });
  const server = await startServer(config);
  const { log } = server.services;
  // A plugin's stray promise is no reason to stop serving.
  process.on('unhandledRejection', (error) => log.error({ err: error }, 'A failure was not handled'));
  for (const warning of warnings) log.warn({}, warning);
  if (!isLoopback(config.host) && !config.tls.certFile)
    log.warn({}, 'Without tls or a proxy that has it, tokens travel in the clear');
  const paused = await server.services.catalog.pause.reason();
  if (paused) log.warn({ reason: paused }, 'Deletions are paused. Go on with: lakewarden location resume');
  const hive = server.services.hive.uri();
  const metastore = hive ? `Its Hive Metastore is at ${hive}\n` : '';
  process.stdout.write(`Lakewarden is ready at ${server.url}, with its data in ${config.dataDir}\n${metastore}`);
  log.info({ signal: await stopRequested }, 'Stopping');
  await server.stop();
}
