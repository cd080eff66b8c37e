// What the overview looks for, in every part of the server that the user may see.
import type { ReceiverReply } from '../../src/client/endpoints/events.js';
import type { RunReply } from '../../src/client/endpoints/jobs.js';
import type { FindingReply, LocationReply } from '../../src/client/endpoints/locations.js';
import type { PlanEntry } from '../../src/client/endpoints/policies.js';
import type { ScheduleReply } from '../../src/client/endpoints/schedules.js';
import type { QuotaReply } from '../../src/client/endpoints/usage.js';
import type { CallOptions } from '../../src/client/index.js';
import { hasType, messageOf } from '../../src/model/errors.js';
import { chunks } from '../../src/support/chunks.js';
import { jobMetalakes, ledgerScopes, metalakeNames, whereAllowed } from './scopes.js';
import { client } from './session.js';

export interface Found<Item> {
  readonly items: readonly Item[];
  /** There may be more than these. */
  readonly partial?: boolean;
  /** The user may look nowhere, so that finding nothing means nothing. */
  readonly closed?: boolean;
  /** Looking is so much work that it waits until the user asks. */
  readonly skipped?: boolean;
}

export const SKIPPED: Found<never> = { items: [], skipped: true };

export interface Need {
  readonly table: string;
  readonly type: string;
  readonly reason: string;
  readonly policy?: string;
}

const WEEK = 7 * 86_400_000;
const MOST = 100;
/** Judging a table reads its manifests. The scheduler does that for those with a policy, and remembers. */
export const UNGOVERNED_LIMIT = 40;
/** Among more tables than this, maintenance is judged only on request. */
const FEW_TABLES = 1000;

export async function stuckReclaims(options: CallOptions): Promise<Found<LocationReply>> {
  const pages = await whereAllowed(await ledgerScopes(options), (catalog) =>
    client.listLocations({ catalog, stuck: true, actions: true, limit: MOST }, options),
  );
  const partial = pages.some((page) => page.nextPageToken);
  return { items: pages.flatMap(({ items }) => items), partial, closed: pages.length === 0 };
}

export async function failedRuns(options: CallOptions): Promise<Found<RunReply>> {
  const pages = await whereAllowed(await jobMetalakes(options), (metalake) =>
    client.listJobs({ metalake, status: 'failed', limit: MOST }, options),
  );
  const endOf = (run: RunReply): number => Date.parse(run.finishedAt ?? run.queuedAt);
  const recent = (run: RunReply): boolean => endOf(run) > Date.now() - WEEK;
  return {
    items: pages.flatMap(({ items }) => items.filter(recent)).sort((a, b) => endOf(b) - endOf(a)),
    partial: pages.some(({ items, nextPageToken }) => nextPageToken && items.every(recent)),
    closed: pages.length === 0,
  };
}

export async function failingReceivers(options: CallOptions): Promise<Found<ReceiverReply>> {
  const [list] = await whereAllowed([{}], (all) => client.listReceivers(all, options));
  return { items: list?.items.filter(({ status }) => status === 'failing') ?? [], closed: !list };
}

/** Those whose last time led to no run, or whose next will not. A paused one bothers nobody. */
export async function refusedSchedules(options: CallOptions): Promise<Found<ScheduleReply>> {
  const pages = await whereAllowed(await jobMetalakes(options), (metalake) =>
    client.listSchedules({ metalake }, options),
  );
  const isRefused = ({ paused, problem, lastRun }: ScheduleReply): boolean =>
    !paused && (problem !== undefined || lastRun?.status === 'refused');
  return {
    items: pages.flatMap(({ items }) => items.filter(isRefused)),
    partial: pages.some((page) => page.nextPageToken),
    closed: pages.length === 0,
  };
}

export async function fullQuotas(options: CallOptions): Promise<Found<QuotaReply>> {
  const { quotas } = await client.getUsage({ limit: 1 }, options);
  return { items: quotas.filter(({ state }) => state !== 'ok') };
}

/** Files kept in an adopted folder are the user's own. Lakewarden never deletes them, so there is nothing to do. */
async function withoutAdopted(
  findings: readonly FindingReply[],
  catalog: string | undefined,
  options: CallOptions,
): Promise<readonly FindingReply[]> {
  if (!findings.some(({ problem }) => problem === 'kept')) return findings;
  const adopted = new Set<string | undefined>();
  let pageToken: string | undefined;
  do {
    const page = await client.listLocations({ catalog, state: 'kept', pageToken }, options);
    for (const { id, owned } of page.items) if (!owned) adopted.add(id);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return findings.filter(({ id }) => !adopted.has(id));
}

export async function storageFindings(options: CallOptions): Promise<Found<FindingReply>> {
  const checks = await whereAllowed(await ledgerScopes(options), async (catalog) =>
    withoutAdopted((await client.checkLocations({ catalog, files: 'none' }, options)).items, catalog, options),
  );
  const items = checks.flat().filter(({ problem }) => problem !== 'stuck' && problem !== 'borrowed');
  return { items, closed: checks.length === 0 };
}

async function needsOf(table: string, options: CallOptions): Promise<Need[]> {
  try {
    const { advice } = await client.getTableHealth({ name: table, limit: 0 }, options);
    return advice.filter(({ needed }) => needed).map((each) => ({ table, ...each }));
  } catch (error) {
    options.signal?.throwIfAborted();
    return hasType(error, 'not-found', 'forbidden') ? [] : [{ table, type: 'unreadable', reason: messageOf(error) }];
  }
}

/** A partition sync and a search for orphans run by the clock, so only their failure says something about the table. */
function isNeed({ type, action, retryAt, template }: PlanEntry): boolean {
  const hasWork = action !== 'skip' && template !== undefined && type !== 'partition-sync' && type !== 'orphans';
  return hasWork || retryAt !== undefined;
}

export async function maintenanceNeeds(asked: boolean, options: CallOptions): Promise<Found<Need>> {
  const tables = await client.listTables({ limit: asked ? 10_000 : FEW_TABLES }, options);
  if (tables.nextPageToken && !asked) return SKIPPED;
  const plans = await whereAllowed(await metalakeNames(options), (name) =>
    client.planMaintenance({ kind: 'metalake', name }, options),
  );
  const entries = plans.flatMap((plan) => plan.items);
  const items: Need[] = entries.filter(isNeed);
  const enabled = entries.filter((entry) => entry.enabled);
  const governed = new Set(enabled.map(({ table, type }) => `${type} ${table}`));
  const others = tables.items
    .filter(({ kind, format }) => kind === 'table' && format === 'iceberg')
    .filter(({ name }) => !(governed.has(`compaction ${name}`) && governed.has(`expiry ${name}`)));
  for (const some of chunks(others.slice(0, UNGOVERNED_LIMIT), 3)) {
    const needs = (await Promise.all(some.map(({ name }) => needsOf(name, options)))).flat();
    items.push(...needs.filter(({ table, type }) => !governed.has(`${type} ${table}`)));
  }
  return { items, partial: others.length > UNGOVERNED_LIMIT || tables.nextPageToken !== undefined };
}
