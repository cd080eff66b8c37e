import { DiskFull } from '../db/disk-reserve.js';
import { readFlag } from '../db/flags.js';
import { messageOf } from '../model/errors.js';
import { withTimeLimit } from '../support/time-limit.js';
import type { Core } from './core.js';

const READY_LIMIT = 2000;
const REFILL_INTERVAL = 10_000;

/** Undefined when the server can do its work. */
export async function reasonNotReady({ db, stopping }: Pick<Core, 'db' | 'stopping'>): Promise<string | undefined> {
  if (stopping.aborted) return 'The server is stopping';
  if (db.reserve?.diskIsFull) return new DiskFull().message;
  const timedOut = (): Error => new Error('The database did not answer in time');
  return withTimeLimit(READY_LIMIT, timedOut, () => readFlag(db, 'initialized')).then(() => undefined, messageOf);
}

export function keepDiskReserve({ db, log, onStart, onStop }: Core): void {
  const refill = async (): Promise<void> =>
    db.reserve?.refill().catch((error) => log.warn({ error: messageOf(error) }, 'Cannot set disk space aside'));
  onStart(refill);
  const timer = setInterval(refill, REFILL_INTERVAL);
  onStop(() => clearInterval(timer));
}

export function addOperationRoutes(core: Core): void {
  const { http } = core;
  const open = { config: { public: true } };
  http.app.get('/health/live', open, async () => ({ status: 'up' }));
  http.app.get('/health/ready', open, async (_request, reply) => {
    const reason = await reasonNotReady(core);
    return reason ? reply.code(503).send({ status: 'down', reason }) : { status: 'up' };
  });
}
