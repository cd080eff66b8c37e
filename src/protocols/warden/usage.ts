import { previewDrop } from '../../catalog/usage/drop-preview.js';
import type { Group } from '../../catalog/usage/report.js';
import type { Progress, Usage, UsageServices } from '../../catalog/usage/usage.js';
import { usageEndpoints as api, type UsageFigures } from '../../client/endpoints/usage.js';
import { toTime } from '../../client/fields.js';
import { invalid } from '../../model/errors.js';
import { formatName, type Name, parseName } from '../../model/names.js';
import { offerIf } from '../../model/offer.js';
import { sleep } from '../../support/back-off.js';
import { DAY } from '../../support/duration.js';
import { withAbort } from '../../support/time-limit.js';
import { idFromWire } from './entity-wire.js';
import { relationName } from './tables.js';
import type { Warden } from './warden.js';

const PROGRESS_INTERVAL = 1000;

function scopeOf(input: { catalog?: string; schema?: string; table?: string }): Name | undefined {
  const [scope, another] = (['catalog', 'schema', 'table'] as const).flatMap((kind) => {
    const text = input[kind];
    return text === undefined ? [] : parseName(kind, text);
  });
  if (another) throw invalid('Give only one of a catalog, a schema and a table');
  return scope;
}

function toDate(day: number): string {
  return toTime(day * DAY).slice(0, 10);
}

function figuresToWire({ figures, growth }: Group, withGrowth: boolean): UsageFigures {
  return { ...figures, growthBytes: withGrowth ? growth : undefined, measuredAt: toTime(figures.measuredAt) };
}

export function handleUsage(warden: Warden, services: UsageServices, usage: Usage, stopping: AbortSignal): void {
  warden.handle(api.getUsage, async (input, caller) => {
    const { by, limit } = input;
    const { groups, total, quotas, since } = await usage.report(caller, { ...input, scope: scopeOf(input) });
    const items = groups
      .slice(0, limit)
      .map((group) => ({ key: group.key, ...figuresToWire(group, since !== undefined) }));
    return {
      by,
      since: since === undefined ? undefined : toDate(since),
      items,
      more: groups.length - items.length || undefined,
      total: figuresToWire(total, since !== undefined),
      quotas: quotas.map(({ holder: { name }, quota, used, state, measuredAt }) => ({
        name: formatName(name),
        kind: name.kind === 'catalog' ? ('catalog' as const) : ('schema' as const),
        quotaBytes: quota,
        usedBytes: used,
        state,
        measuredAt: toTime(measuredAt),
      })),
      actions: input.actions
        ? { refresh: await offerIf(() => usage.prepareRefresh(caller, scopeOf(input))) }
        : undefined,
    };
  });

  warden.handle(api.getUsageByDay, async (input, caller) => {
    const { days, groups, more } = await usage.byDay(caller, { ...input, scope: scopeOf(input) });
    const dated = days.map((each) => ({ ...each, day: toDate(each.day) }));
    return { by: input.by, days: dated, items: groups, more: more || undefined };
  });

  warden.handle(api.refreshUsage, async function* (input, caller) {
    const refresh = await usage.prepareRefresh(caller, scopeOf(input));
    const progress: Progress = { measured: 0, failed: 0, failures: [] };
    const ended = withAbort({ signals: [caller.signal, stopping] }, (signal) => refresh(progress, signal)).then(
      () => true,
    );
    // Lines keep coming while one large location is listed, or a client would take the server for dead.
    for (let done = false; !done; ) {
      done = await Promise.race([ended, sleep(PROGRESS_INTERVAL).then(() => false)]);
      yield { ...progress, done };
    }
  });

  warden.handle(api.previewDropTable, async ({ name, id, ...rest }, caller) => {
    const options = { ...rest, id: idFromWire(id), evenMirror: true };
    const preview = await previewDrop(services, caller, await relationName(services.catalog, caller, name), options);
    const { table, retention, locations, neededByUnsure, outsideFileCount } = preview;
    return {
      name: formatName(table.name),
      id: String(table.id),
      restorableUntil: retention > 0 ? toTime(Date.now() + retention) : undefined,
      freedBytes: locations.reduce((sum, { freed }) => sum + freed.bytes, 0),
      locations: locations.map((each) => ({ ...each, measuredAt: toTime(each.measuredAt) })),
      neededByUnsure,
      outsideFileCount,
    };
  });
}
