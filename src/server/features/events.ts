import { Feed } from '../../events/feed.js';
import { trimEvents } from '../../events/trail.js';
import type { Core } from '../core.js';

export interface EventsServices {
  readonly feed: Feed;
}

export function setUpEvents(core: Core): EventsServices {
  const { config, db, log, tasks } = core;
  const feed = new Feed(db, log);
  core.onStart(() => feed.start());
  core.onStop(() => feed.stop());

  const trimming = tasks.register<null>({
    name: 'audit.trim',
    concurrency: 1,
    run: () => trimEvents(db, config.audit.retention),
  });
  core.onStart(() => db.transaction((tx) => trimming.enqueue(tx, null, { key: 'all', delay: 60_000 })));
  return { feed };
}
