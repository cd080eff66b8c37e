import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { partitionEndpoints as api } from '../../client/endpoints/partitions.js';
import { toTime } from '../../client/fields.js';
import type { Caller } from '../../model/caller.js';
import { unavailable } from '../../model/errors.js';
import { type Name, parseName } from '../../model/names.js';
import type { Partitions, RepairOptions, RepairProgress, RepairResult, RepairRow } from '../../partitions/types.js';
import { executeSql, mayUnregister } from '../../sql/execute.js';
import { idFromWire } from './entity-wire.js';
import type { Warden } from './warden.js';

type Event =
  | ({ readonly event: 'progress' } & RepairProgress)
  | { readonly event: 'rows'; readonly rows: readonly RepairRow[] }
  | ({ readonly event: 'result' } & RepairResult);

const PROGRESS_INTERVAL = 100;
/** A reader that has stopped must not keep the table's lock for ever. */
const LONGEST_STALL = 120_000;

/** The repair goes only as fast as its rows are read, so that they never pile up in memory. */
async function* repairEvents(
  partitions: Partitions,
  caller: Caller,
  table: Name,
  { allRows, ...options }: RepairOptions & { readonly allRows: boolean },
): AsyncGenerator<Event> {
  const events = new PassThrough({ objectMode: true, highWaterMark: 2 });
  let reportedAt = performance.now();
  const onProgress = (progress: RepairProgress): void => {
    if (performance.now() - reportedAt < PROGRESS_INTERVAL || events.writableNeedDrain) return;
    reportedAt = performance.now();
    events.write({ event: 'progress', ...progress });
  };
  const onRows = async (rows: readonly RepairRow[]): Promise<void> => {
    if (events.write({ event: 'rows', rows })) return;
    const stall = setTimeout(
      () => events.destroy(unavailable('The rows of the repair were not being read')),
      LONGEST_STALL,
    );
    try {
      await once(events, 'drain', { signal: caller.signal });
    } finally {
      clearTimeout(stall);
    }
  };
  const outcome = partitions.repair(caller, table, { ...options, onProgress, onRows: allRows ? onRows : undefined });
  // The rows that were applied before a failure are sent before it is.
  const end = (): void => void events.end();
  outcome.then(end, end);
  yield* events;
  yield { event: 'result', ...(await outcome) };
}

export function handlePartitions(warden: Warden, partitions: Partitions): void {
  warden.handle(api.runSql, ({ statement }, caller) => executeSql(partitions, caller, statement));

  warden.handle(api.checkSql, async ({ statement }) => ({ unregisters: mayUnregister(statement) }));

  warden.handle(api.listPartitions, async ({ name, ...options }, caller) => {
    const page = await partitions.list(caller, parseName('table', name), options);
    return {
      items: page.partitions.map(({ name, values, location, directory, format, properties, statistics }) => ({
        name,
        values,
        location,
        ownLocation: directory === undefined || undefined,
        format,
        properties: Object.keys(properties).length > 0 ? properties : undefined,
        ...statistics,
        lastFileAt: toTime(statistics.lastFileAt) ?? null,
      })),
      nextPageToken: page.nextPageToken ?? undefined,
    };
  });

  warden.handle(api.repairPartitions, ({ name, id, ...options }, caller) =>
    partitions.repair(caller, parseName('table', name), { ...options, id: idFromWire(id) }),
  );

  warden.handle(api.streamPartitionRepair, ({ name, id, ...options }, caller) =>
    repairEvents(partitions, caller, parseName('table', name), { ...options, id: idFromWire(id) }),
  );
}
