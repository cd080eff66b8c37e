import { requireServerAdmin } from '../../access/authorize.js';
import type { LocationServices } from '../../ledger/services.js';
import { dayOf } from '../../ledger/usage/figures.js';
import { type ScannedLocation, scanLocations } from '../../ledger/usage/scan.js';
import { trimUsage } from '../../ledger/usage/store.js';
import { atRate, sweep } from '../../ledger/usage/sweep.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import { formatDuration, parseAge, refuseMinutes } from '../../support/duration.js';
import { giveWay, pacer } from '../../support/pacing.js';
import type { Catalog } from '../catalog.js';
import { type Report, reportUsage } from './report.js';
import { groupingOf, select } from './selection.js';
import { type Series, usageByDay } from './series.js';

interface UsageSettings {
  /** How old a measurement may get. */
  readonly interval: number;
  /** Requests to the storage each second. 0 turns the background measuring off. */
  readonly rate: number;
  /** For how long the days are kept. */
  readonly retention: number;
}

export interface UsageServices extends Pick<LocationServices, 'db' | 'storage' | 'formats' | 'log'> {
  readonly catalog: Catalog;
}

export interface Question {
  /** A catalog, schema or table. */
  readonly scope?: Name;
  readonly by: string;
}

export interface Progress {
  measured: number;
  failed: number;
  readonly failures: { location: string; error: string }[];
}

/** A location whose table has had a commit, or whose listing failed, is measured again after this long. */
const SOON = 30 * 60_000;
/** A younger location is left to the next round. Its first write is still under way, and a burst of creates needs the CPU. */
const MIN_AGE = 60_000;
/** How often the totals follow a long round of measuring. */
const COUNT_INTERVAL = 60_000;
const MAX_FAILURES_LISTED = 20;

function note(progress: Progress, location: string | null, error: string | undefined): void {
  if (error === undefined) progress.measured++;
  else if (progress.failed++ < MAX_FAILURES_LISTED) progress.failures.push({ location: location ?? '', error });
}

/** Measures the ledger's locations, and says who uses how much. */
export class Usage {
  readonly #services: UsageServices;
  readonly #settings: UsageSettings;

  constructor(services: UsageServices, settings: UsageSettings) {
    this.#services = services;
    this.#settings = settings;
  }

  /** `since` is an age or a time. The reply gives it as a day. */
  async report(
    caller: Caller,
    { scope, by, since }: Question & { since?: string },
  ): Promise<Report & { since?: number }> {
    const day = since === undefined ? undefined : this.#dayOf(since);
    const report = await reportUsage(this.#services.db, caller, await this.#see(caller, scope), groupingOf(by), day);
    return { ...report, since: day };
  }

  async byDay(
    caller: Caller,
    { scope, by, since, limit }: Question & { since: string; limit: number },
  ): Promise<Series> {
    const period = { since: this.#dayOf(since), limit };
    return usageByDay(this.#services.db, caller, await this.#see(caller, scope), groupingOf(by), period);
  }

  /** Checks the caller's rights, and returns the work: it measures all of a scope now, and counts in `progress`. */
  async prepareRefresh(
    caller: Caller,
    scope: Name | undefined,
  ): Promise<(progress: Progress, signal: AbortSignal) => Promise<void>> {
    const { db, catalog } = this.#services;
    if (!scope) requireServerAdmin(caller, 'measure every location. Name a catalog, a schema or a table');
    // Measuring needs a writer's role. The action `unlist` asks for that, and unlike `write` it is allowed on a mirror.
    const entity = scope && (await catalog.entities.resolve(caller, scope, 'unlist'));
    async function* locations(): AsyncIterable<ScannedLocation[]> {
      for await (const page of (await select(db, caller, entity)).pages) yield page.map(({ location }) => location);
    }
    return async (progress, signal) => {
      await sweep(this.#services, locations(), {
        signal,
        turn: pacer(signal),
        isDue: () => true,
        onAttempt: (row, { error }) => note(progress, row.location, error),
      });
      await catalog.quotas.count();
    };
  }

  /** One round of the background work: measures what is due, at the set rate. */
  async measureDue(signal: AbortSignal): Promise<void> {
    const { db, catalog, log } = this.#services;
    const { interval, rate } = this.#settings;
    const pause = pacer(signal, giveWay);
    async function* locations(): AsyncIterable<ScannedLocation[]> {
      for await (const page of scanLocations(db)) {
        yield page;
        await pause();
      }
    }
    const progress: Progress = { measured: 0, failed: 0, failures: [] };
    let countedAt = performance.now();
    await sweep(this.#services, locations(), {
      signal,
      turn: atRate(rate, signal),
      isDue({ createdAt, triedAt, stale, table }) {
        if (rate === 0) return false;
        if (triedAt === null) return Date.now() - createdAt >= Math.min(interval, MIN_AGE);
        const isOutdated = stale || (table?.modifiedAt ?? 0) >= triedAt;
        return Date.now() - triedAt >= (isOutdated ? Math.min(interval, SOON) : interval);
      },
      onAttempt: (row, { error }) => note(progress, row.location, error),
      async onSaved() {
        if (performance.now() - countedAt < COUNT_INTERVAL) return;
        countedAt = performance.now();
        await catalog.quotas.count();
      },
    });
    await catalog.quotas.count();
    const { failed, failures } = progress;
    if (failed > 0)
      log.warn({ failed, ...failures[0] }, 'Some locations cannot be measured, and keep their last figures');
  }

  trim(signal: AbortSignal): Promise<void> {
    return trimUsage(this.#services.db, Date.now() - this.#settings.retention, pacer(signal, giveWay));
  }

  async #see(caller: Caller, scope: Name | undefined): Promise<Entity | undefined> {
    return scope && this.#services.catalog.entities.resolve(caller, scope, scope.kind === 'table' ? 'read' : 'see');
  }

  #dayOf(since: string): number {
    const { retention } = this.#settings;
    const now = Date.now();
    const age = parseAge(refuseMinutes(since, 'since'), 'since', now);
    if (age < 0) throw invalid(`since must lie in the past, and '${since}' does not`);
    if (dayOf(now - age) < dayOf(now - retention)) {
      throw invalid(`since cannot be '${since}': usage is kept for ${formatDuration(retention)} (usage.retention)`);
    }
    return dayOf(now - age);
  }
}
