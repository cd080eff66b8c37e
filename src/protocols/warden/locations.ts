import type { Catalog } from '../../catalog/catalog.js';
import type { LedgerEntry } from '../../catalog/locations/reader.js';
import type { LedgerSizes } from '../../catalog/locations/sizes.js';
import { locationEndpoints as api, type LocationReply } from '../../client/endpoints/locations.js';
import { toTime } from '../../client/fields.js';
import { DEFAULT_PROVIDER } from '../../ledger/providers/default-chain.js';
import { contextOf } from '../../ledger/rows.js';
import { type EntityKind, type Name, parseName } from '../../model/names.js';
import { giveWay, pacer } from '../../support/pacing.js';
import { cutPage } from '../../support/page-token.js';
import type { Warden } from './warden.js';

function toWire(entry: LedgerEntry): LocationReply {
  const { task } = entry;
  return {
    id: entry.id,
    state: entry.state,
    table: entry.table_name,
    format: contextOf(entry).format,
    location: entry.location ?? undefined,
    resolved: entry.resolved ?? undefined,
    provider: entry.provider ?? DEFAULT_PROVIDER,
    owned: entry.owned === 1,
    dataDeleted: entry.data_deleted === 1,
    providerTold: entry.told === 1,
    createdAt: toTime(entry.created_at),
    reason: entry.reason ?? undefined,
    endedBy: entry.ended_by ?? undefined,
    endedAt: toTime(entry.ended_at),
    phase: task?.phase,
    activity: entry.activity,
    attempts: task?.attempts ?? 0,
    lastError: task?.lastError,
    nextTryAt: task?.running ? undefined : toTime(task?.dueAt),
    neededBy: entry.neededBy.length > 0 ? [...entry.neededBy] : undefined,
    neededByUnsure: entry.neededByUnsure,
  };
}

function optionalName(kind: EntityKind, text: string | undefined): Name | undefined {
  return text === undefined ? undefined : parseName(kind, text);
}

export function handleLocations(
  warden: Warden,
  { ledger, locationActions, pause, checkStorage }: Catalog,
  sizes: LedgerSizes,
): void {
  warden.handle(
    api.listLocations,
    async ({ catalog, table, actions, sizes: withSizes, limit, pageToken, ...filter }, caller) => {
      const names = { catalog: optionalName('catalog', catalog), table: optionalName('table', table) };
      const entries = await ledger.list(caller, { ...filter, ...names, after: pageToken, limit: limit + 1 });
      const page = cutPage(entries, limit, ({ id }) => id);
      const items = [];
      const giveOthersATurn = pacer(caller.signal, giveWay);
      for (const entry of page.items) {
        const last = withSizes ? await sizes.lastOf(entry) : undefined;
        const size = last && { ...last, measuredAt: toTime(last.measuredAt) };
        items.push({ ...toWire(entry), size, actions: actions ? await locationActions.offers(entry) : undefined });
        await giveOthersATurn();
      }
      return { ...page, items };
    },
  );
  warden.handle(api.getLocation, async ({ id }, caller) => toWire(await ledger.show(caller, id)));
  warden.handle(api.retryLocation, async ({ id }, caller) => toWire(await locationActions.retry(caller, id)));
  warden.handle(api.reclaimLocation, async ({ id, force }, caller) =>
    toWire(await locationActions.reclaim(caller, id, force)),
  );
  warden.handle(api.confirmLocation, async ({ id }, caller) => toWire(await locationActions.confirm(caller, id)));
  warden.handle(api.abandonLocation, async ({ id }, caller) => toWire(await locationActions.abandon(caller, id)));
  warden.handle(api.checkLocations, async ({ catalog, files }, caller) => ({
    items: await checkStorage(caller, optionalName('catalog', catalog), files),
  }));
  warden.handle(api.measureLedger, ({ catalog, stored }, caller) => {
    const scope = optionalName('catalog', catalog);
    return stored ? sizes.storedTotals(caller, scope) : sizes.totals(caller, scope);
  });
  warden.handle(api.measureLocation, ({ id }, caller) => sizes.ofRow(caller, id));

  const deletions = async (): Promise<{ paused: boolean; reason?: string }> => {
    const reason = await pause.reason();
    return { paused: reason !== undefined, reason };
  };
  warden.handle(api.getDeletions, deletions);
  warden.handle(api.setDeletions, ({ paused, force }, caller) => pause.set(caller, paused, force).then(deletions));
}
