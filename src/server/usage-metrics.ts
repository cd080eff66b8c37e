import { isAllowed } from '../access/authorize.js';
import { quotaOf, usedBytes } from '../catalog/usage/quota-rules.js';
import { readTotals } from '../catalog/usage/totals.js';
import type { Database } from '../db/database.js';
import { readRows, withLiveParents } from '../db/entity-rows.js';
import type { Caller } from '../model/caller.js';
import { formatName } from '../model/names.js';
import { Gauge, Registry } from './prometheus.js';

/** Made for each scrape, since they name catalogs and schemas, and a caller is shown only those that they may read. */
export async function usageMetrics(db: Database, caller: Caller): Promise<string> {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `lakewarden_${name}`, help, labelNames, registers: [registry] });
  const bytes = gauge('usage_bytes', 'Bytes as last measured', 'catalog', 'use');
  const files = gauge('usage_files', 'Files as last measured', 'catalog');
  const stale = gauge('usage_stale_locations', 'Locations whose last measurement failed', 'catalog');
  const unmeasured = gauge('usage_unmeasured_locations', 'Locations with no figure yet', 'catalog');
  const measuredAt = gauge('usage_measured_timestamp_seconds', 'When the oldest figure was measured', 'catalog');
  const quotas = gauge('quota_bytes', 'The quota of a catalog or schema', 'name');
  const used = gauge('quota_used_bytes', 'What counts against that quota', 'name');

  const totals = await readTotals(db);
  for (const entity of (await withLiveParents(db, await readRows(db, [...totals.keys()]))).values()) {
    const figures = totals.get(entity.id)?.figures;
    if (!figures || !isAllowed(caller, entity, 'read')) continue;
    const name = formatName(entity.name);
    const quota = quotaOf(entity);
    if (quota !== undefined) {
      quotas.set({ name }, quota);
      used.set({ name }, usedBytes(figures));
    }
    if (entity.name.kind !== 'catalog') continue;
    const labels = { catalog: name };
    stale.set(labels, figures.stale);
    unmeasured.set(labels, figures.unmeasured);
    // A catalog of which nothing has been measured is not known to be empty.
    if (figures.unmeasured > 0 && figures.measuredAt === undefined) continue;
    for (const use of ['live', 'history', 'dropped', 'kept'] as const)
      bytes.set({ ...labels, use }, figures[`${use}Bytes`]);
    files.set(labels, figures.files);
    if (figures.measuredAt !== undefined) measuredAt.set(labels, figures.measuredAt / 1000);
  }
  return registry.metrics();
}
