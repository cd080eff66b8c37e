import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import { contains, isLocation, normalizeLocation, objectSchemeOf } from '../../model/location.js';
import { type ProbeResult, type ProbeStep, StorageProbe } from '../../storage/probe.js';
import { forEachInParallel } from '../../support/parallel.js';
import { withAbort } from '../../support/time-limit.js';
import type { Config } from '../config.js';
import { about } from './finding.js';

const PLACES_AT_ONCE = 8;
const TIME_LIMIT = 30_000;

/** `settings` is the section that configures the store. */
const ADVICE: Record<ProbeStep, (settings: string) => string> = {
  reach: (settings) => `Check the endpoint and credentials in ${settings}, and that the bucket exists`,
  write: (settings) => `Let the credentials in ${settings} write objects there (on S3, s3:PutObject)`,
  'conditional write': () => 'Use a store that honours If-None-Match on a put, or one file can replace another',
  listing: () => 'Use a store that lists consistently, and allow listing there (on S3, s3:ListBucket)',
  delete: (settings) => `Let the credentials in ${settings} delete objects there (on S3, s3:DeleteObject)`,
  vending: (settings) =>
    `Check ${settings === 'storage.s3' ? 'storage.sts' : `the vending in ${settings}`}: the server must be allowed to assume the role, the role must reach the location, and the store must enforce session policies`,
};

/** The topmost places in each store where tables may go. With roots, the server touches nothing outside them. */
function placesOf({ storage }: Config, bases: readonly string[], probe: StorageProbe): string[] {
  const roots = storage.roots?.filter(isLocation).map(normalizeLocation);
  const prefixes = Object.values(storage.stores).flatMap((store) => store.prefixes);
  const named = [...prefixes, ...bases].filter(isLocation).map(normalizeLocation);
  const allowed = roots ? [...roots, ...named.filter((place) => roots.some((root) => contains(root, place)))] : named;
  const places = [...new Set(allowed)];
  const isBelowAnother = (place: string): boolean =>
    places.some((other) => other !== place && contains(other, place) && probe.storeAt(other) === probe.storeAt(place));
  return places.filter((place) => !isBelowAnother(place));
}

function describe(place: string, settings: string, results: readonly ProbeResult[]): DoctorFinding[] {
  const store = about('store', place);
  if (results.length === 0) return [store.warning('The folder does not exist', 'Create it, or mount its volume')];
  const adviceOn = (step: ProbeStep): string =>
    objectSchemeOf(place) ? ADVICE[step](settings) : "Let the server's user read and write this folder";
  const findings = results
    .filter(({ step }) => step !== 'vending')
    .flatMap(({ step, error }) => (error === undefined ? [] : store.failed(`${step}: ${error}`, adviceOn(step))));
  if (findings.length === 0) findings.push(store.ok('Write, conditional write, listing and delete work'));
  const vended = results.find(({ step }) => step === 'vending');
  if (vended) {
    const { ok, failed } = about('vending', place);
    const worked = `Credentials ${vended.note ? `were ${vended.note}` : 'reach their location, and not its neighbour'}`;
    findings.push(vended.error === undefined ? ok(worked) : failed(vended.error, adviceOn('vending')));
  }
  return findings;
}

export interface StoreFindings {
  readonly findings: DoctorFinding[];
  /** A place in an object store for advice to name, if any is configured. */
  readonly objectStore: string | undefined;
}

export async function checkStores(config: Config, bases: string[], signal: AbortSignal): Promise<StoreFindings> {
  const { s3, sts, stores, roots } = config.storage;
  const probe = new StorageProbe(config.storage);
  const settingsOf = (name: string): string =>
    name in stores ? `storage.stores.${name}` : name === 's3' ? 'storage.s3' : 'a store of storage.stores';
  try {
    const places = placesOf(config, bases, probe);
    const found = new Map<string, DoctorFinding[]>();
    await forEachInParallel(places, PLACES_AT_ONCE, async (place) => {
      const timedOut = (): Error => new Error(`No answer within ${TIME_LIMIT / 1000} s`);
      const results = await withAbort({ signals: [signal], afterMs: TIME_LIMIT, timedOut }, (limited) =>
        probe.run(place, limited),
      );
      found.set(place, describe(place, settingsOf(probe.storeAt(place)), results));
    });
    const configured = [
      ...((s3.endpoint ?? s3.accessKeyId ?? s3.region ?? sts.roleArn) ? ['s3'] : []),
      ...Object.keys(stores),
    ];
    const untried = configured
      .filter((name) => !places.some((place) => probe.storeAt(place) === name))
      .map((name) =>
        about('store', settingsOf(name)).warning(
          `It was not tried, since ${roots ? 'none of storage.roots' : "no catalog's location"} lies in it`,
          'Add the prefix that its tables will use to storage.roots',
        ),
      );
    return {
      findings: [...places.flatMap((place) => found.get(place) ?? []), ...untried],
      objectStore: places.find(objectSchemeOf) ?? (configured.length > 0 ? 's3://BUCKET' : undefined),
    };
  } finally {
    probe.close();
  }
}
