import type { Database } from '../db/database.js';
import type { Formats } from '../formats/table-format.js';
import type { Storage } from '../storage/storage.js';
import type { Log } from '../support/log.js';
import type { Tasks } from '../tasks/tasks.js';
import type { Boundaries } from './claims.js';
import type { Providers } from './providers/providers.js';

/** What the code that looks after locations works with. */
export interface LocationServices {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly formats: Formats;
  readonly providers: Providers;
  readonly tasks: Tasks;
  readonly log: Log;
}
