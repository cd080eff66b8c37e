import type { EventSinkFactory } from '../events/delivery/sink.js';
import type { JobExecutorFactory } from '../jobs/executors/executor.js';
import type { LocationProviderFactory } from '../ledger/providers/provider.js';
import type { LockProviderFactory } from '../locks/provider.js';

export type { CloudEvent } from '../client/endpoints/events.js';
export type { EventSink } from '../events/delivery/sink.js';
export type { ExecutionContext, JobExecutor, StagedJob } from '../jobs/executors/executor.js';
export type { TableLocationContext, TableLocationProvider, TableReleaseContext } from '../ledger/providers/provider.js';
export type { LockHolder } from '../locks/errors.js';
export type { HeldKey, LockClaim, LockProvider } from '../locks/provider.js';

/** What a plugin module exports. Each function returns a new object. */
export interface Plugin {
  readonly locationProviders?: readonly LocationProviderFactory[];
  readonly lockProviders?: readonly LockProviderFactory[];
  readonly jobExecutors?: readonly JobExecutorFactory[];
  readonly eventSinks?: readonly EventSinkFactory[];
}
