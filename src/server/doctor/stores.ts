import { join } from 'node:path';
import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import { contains, isLocation, isOnDisk, normalizeLocation } from '../../model/location.js';
import { type ProbeResult, StorageProbe } from '../../storage/probe.js';
import { configuredStores, sectionOf } from '../../storage/store-settings.js';
import { forEachInParallel } from '../../support/parallel.js';
import { withAbort } from '../../support/time-limit.js';
import type { Config } from '../config.js';
import { givenRoots } from '../data-directory.js';
import { baseOf, type CatalogFacts } from './catalogs.js';
import { about } from './finding.js';

const PLACES_AT_ONCE = 8;
const TIME_LIMIT = 30_000;

/** Whether the server may touch a location. With roots, that is only in them and in its own warehouse. */
async function confinement(config: Config, probe: StorageProbe): Promise<(location: string) => Promise<boolean>> {
  const given = givenRoots(config);
  if (!given) return async () => true;
  // A folder that cannot be resolved fails its own probe, which says why.
  const resolve = (location: string): Promise<string> =>
    probe.resolve(location).catch(() => normalizeLocation(location));
  const roots = await Promise.all([...given, join(config.dataDir, 'warehouse')].map(resolve));
  return async (location) => {
    const resolved = await resolve(location);
    return roots.some((root) => contains(root, resolved));
  };
}

/** The topmost of some locations in each store. */
function topmost(locations: readonly string[], probe: StorageProbe): string[] {
  const places = [...new Set(locations.map(normalizeLocation))];
  const isBelowAnother = (place: string): boolean =>
    places.some((other) => other !== place && contains(other, place) && probe.storeAt(other) === probe.storeAt(place));
  return places.filter((place) => !isBelowAnother(place));
}

function describe(place: string, results: readonly ProbeResult[]): DoctorFinding[] {
  const store = about('store', place);
  if (results.length === 0) return [store.warning('The folder does not exist', 'Create it, or mount its volume')];
  const findings = results
    .filter(({ step }) => step !== 'vending')
    .flatMap(({ step, problem }) => (problem ? store.failed(`${step}: ${problem.detail}`, problem.advice) : []));
  if (findings.length === 0) findings.push(store.ok('Write, conditional write, listing and delete work'));
  const vended = results.find(({ step }) => step === 'vending');
  if (!vended) return findings;
  const { ok, warning, failed } = about('vending', place);
  const { problem } = vended;
  if (!problem) return [...findings, ok('Credentials reach their location, and not its neighbour')];
  return [...findings, (problem.chosen ? warning : failed)(problem.detail, problem.advice)];
}

async function checkPlace(place: string, probe: StorageProbe, signal: AbortSignal): Promise<DoctorFinding[]> {
  if (probe.storeAt(place) === undefined) {
    return [about('store', place).failed('No store serves it', 'Add it to the prefixes of a store in storage.stores')];
  }
  const timedOut = (): Error => new Error(`No answer within ${TIME_LIMIT / 1000} s`);
  const limits = { signals: [signal], afterMs: TIME_LIMIT, timedOut };
  return describe(place, await withAbort(limits, (limited) => probe.run(place, limited)));
}

function describeUntried(store: string, config: Config): DoctorFinding {
  const { warning } = about('store', sectionOf(store));
  const advice = 'Add the prefix that its tables will use to storage.roots';
  return givenRoots(config)
    ? warning('No table can lie in it, since none of storage.roots does', advice)
    : warning("It was not tried, since no catalog's location lies in it", advice);
}

interface StoreFindings {
  readonly findings: DoctorFinding[];
  /** A place in an object store for advice to name, if any is configured. */
  readonly objectStore: string | undefined;
}

export async function checkStores(
  config: Config,
  catalogs: readonly CatalogFacts[],
  signal: AbortSignal,
): Promise<StoreFindings> {
  const { stores, roots = [] } = config.storage;
  const probe = new StorageProbe(config.storage);
  try {
    const isAllowed = await confinement(config, probe);
    const allowed = [...roots];
    for (const prefix of Object.values(stores).flatMap((store) => store.prefixes)) {
      if (await isAllowed(prefix)) allowed.push(prefix);
    }
    const outside: DoctorFinding[] = [];
    for (const catalog of catalogs) {
      const base = baseOf(catalog);
      if (base === undefined || !isLocation(base)) continue;
      if (await isAllowed(base)) allowed.push(base);
      else {
        const detail = `No table can be created at its location ${base}, which is outside storage.roots`;
        const advice = `Add it to storage.roots, or run: lakewarden catalog alter ${catalog.name} --location LOCATION`;
        outside.push(about('catalog', catalog.name).failed(detail, advice));
      }
    }
    const places = topmost(allowed, probe);
    const found = new Map<string, DoctorFinding[]>();
    await forEachInParallel(places, PLACES_AT_ONCE, async (place) => {
      found.set(place, await checkPlace(place, probe, signal));
    });
    const configured = configuredStores(config.storage);
    const untried = configured
      .filter((name) => !places.some((place) => probe.storeAt(place) === name))
      .map((name) => describeUntried(name, config));
    const served = places.find((place) => !isOnDisk(place) && probe.storeAt(place) !== undefined);
    const anyPrefix = Object.values(stores)[0]?.prefixes[0];
    return {
      findings: [...places.flatMap((place) => found.get(place) ?? []), ...untried, ...outside],
      objectStore: served ?? (anyPrefix ? normalizeLocation(anyPrefix) : configured[0] && 's3://BUCKET'),
    };
  } finally {
    probe.close();
  }
}
