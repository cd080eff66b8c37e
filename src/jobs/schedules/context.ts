import type { Owners } from '../../access/owners.js';
import type { Entities } from '../../catalog/entities.js';
import type { Database } from '../../db/database.js';
import type { Feed } from '../../events/feed.js';
import type { Log } from '../../support/log.js';
import type { Tasks } from '../../tasks/tasks.js';
import type { Jobs } from '../jobs.js';

/** What the parts of the schedule service share. */
export interface ScheduleContext {
  readonly db: Database;
  readonly entities: Entities;
  readonly feed: Feed;
  readonly jobs: Jobs;
  readonly owners: Owners;
  readonly tasks: Tasks;
  readonly log: Log;
}
