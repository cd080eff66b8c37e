// What to change when a step of a probe fails.
import { type ObjectScheme, objectSchemeOf } from '../model/location.js';
import { configuredStores, sectionOf } from './store-settings.js';
import type { StorageSettings } from './stores.js';

export type ProbeStep = 'reach' | 'write' | 'conditional write' | 'listing' | 'delete' | 'vending';

type Permissions = Record<'list' | 'write' | 'delete', string>;

const allBy = (role: string): Permissions => ({ list: role, write: role, delete: role });

const PERMISSIONS: Record<ObjectScheme, Permissions> = {
  s3: { list: 's3:ListBucket', write: 's3:PutObject', delete: 's3:DeleteObject' },
  abfss: allBy('the role Storage Blob Data Contributor, or a sasToken with racwdl'),
  gs: allBy('roles/storage.objectUser'),
};

const VENDING: Record<ObjectScheme, (section: string) => string> = {
  s3: (section) =>
    `Check ${section === 'storage.s3' ? 'storage' : section}.sts: the server must be allowed to assume the role, the role must reach the location, and the store must enforce session policies`,
  abfss: (section) =>
    `Check ${section}.sas: the scope directory needs an account with a hierarchical namespace, and Entra ID needs Storage Blob Delegator on the whole account`,
  gs: (section) =>
    `Check ${section}.downscoping: the bucket needs uniform bucket-level access, and the store must enforce access boundaries, which an emulator does not`,
};

/** Mistakes in a store's settings, by the error that each causes. The first match counts. */
const CAUSES: readonly [RegExp, (section: string) => string][] = [
  [/^Bucket \S+ does not exist/, (at) => `Create it, or correct its name or the endpoint in ${at}`],
  [/wrong version number/, (at) => `The store does not speak TLS there. Start ${at}.endpoint with http://`],
  [/HTTP request to an HTTPS/i, (at) => `The store speaks only TLS there. Start ${at}.endpoint with https://`],
  [
    /self[- ]signed certificate|unable to (verify|get local issuer)/,
    () => "Put the certificate of the store's CA in a file, and name it in the server's NODE_EXTRA_CA_CERTS",
  ],
  [
    /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|answer within/,
    (at) => `Check the host and port of ${at}.endpoint, and that this machine can reach them`,
  ],
  [
    /XML parse error|not a listing|made to API port/,
    (at) => `Something else answers there, such as a web console. Give ${at}.endpoint the address of the store's API`,
  ],
  [/InvalidAccessKeyId/, (at) => `Correct ${at}.accessKeyId, or the endpoint if the key is another store's`],
  [/SignatureDoesNotMatch/, (at) => `Correct ${at}.secretAccessKey. Look for a space or a line break at its end`],
  [/AuthorizationHeaderMalformed.*status 400/, (at) => `Set ${at}.region to the store's, and check its accessKeyId`],
  [/failed to authenticate/, (at) => `Correct the accountKey or the sasToken in ${at}. A sasToken may have expired`],
  [/ENOENT/, (at) => `Correct ${at}.keyFile`],
  [/Could not load (the default )?credentials/, (at) => `Put credentials in ${at}, or in the server's environment`],
  [/status 404/, (at) => `Check the path of ${at}.endpoint. It names no bucket, and for Azurite ends with the account`],
];

/** `place` lies in `store`, where `step` failed with `error`. */
export function adviceOn(
  settings: StorageSettings,
  store: string,
  place: string,
  step: ProbeStep,
  error: string,
): string {
  const scheme = objectSchemeOf(place);
  if (!scheme) return "Let the server's user read and write this folder";
  const section = sectionOf(store);
  const needs = PERMISSIONS[scheme];
  switch (step) {
    case 'reach': {
      const configured = configuredStores(settings);
      if (configured.length > 0 && !configured.includes(store)) {
        return `No store has a prefix that holds it, so ${section} was used. Correct it, or add it to a store's prefixes`;
      }
      const cause = CAUSES.find(([pattern]) => pattern.test(error));
      return (
        cause?.[1](section) ?? `Check the endpoint in ${section}, and let its credentials list there (${needs.list})`
      );
    }
    case 'write':
    case 'delete':
      return `Let the credentials in ${section} ${step} objects there (${needs[step]})`;
    case 'conditional write':
      return 'Use a store that honours If-None-Match on a put, or one file can replace another';
    case 'listing':
      return `Use a store that lists consistently, and allow listing there (${needs.list})`;
    case 'vending':
      return VENDING[scheme](section);
  }
}
