// Which settings go with which kind of store, and where in the configuration they are.
import { type ObjectScheme, objectOf } from '../model/location.js';
import type { StorageSettings, StoreSettings } from './stores.js';

/** The stores that serve the rest of a scheme have these names. */
export const RESERVED_STORE_NAMES = /^(file|s3|azure|abfss|google|gs)$/;

/** The settings that mean something to only one kind of store. */
const OWN_SETTINGS: Record<ObjectScheme, (settings: StoreSettings) => Record<string, unknown>> = {
  s3: ({ region, accessKeyId, secretAccessKey, pathStyle, remoteSigning, sts }) => ({
    region,
    accessKeyId,
    secretAccessKey,
    pathStyle,
    remoteSigning,
    sts: sts?.roleArn ?? sts?.endpoint ?? sts?.externalId,
  }),
  abfss: ({ accountKey, sasToken, sas }) => ({ accountKey, sasToken, sas: sas?.scope }),
  gs: ({ keyFile, anonymous, downscoping }) => ({ keyFile, anonymous, downscoping: downscoping?.enabled }),
};

/** What is wrong with a store's settings for the cloud that its prefixes name. */
export function findMisfits(settings: StoreSettings): string[] {
  const { prefixes, accessKeyId, secretAccessKey, sts, accountKey, sasToken, sas } = settings;
  const { keyFile, anonymous, downscoping } = settings;
  const { scheme } = objectOf(prefixes[0] ?? '');
  const foreign = Object.entries(OWN_SETTINGS)
    .filter(([other]) => other !== scheme)
    .flatMap(([other, pick]) =>
      Object.entries(pick(settings))
        .filter(([, value]) => value)
        .map(([key]) => `${key} is a setting for ${other}:// prefixes`),
    );
  // Advice on how to complete a setting that does not belong would lead the wrong way.
  if (foreign.length > 0) return foreign;
  const misfits: string[] = [];
  if (!accessKeyId !== !secretAccessKey) misfits.push('expected both an accessKeyId and a secretAccessKey, or neither');
  if (!sts?.roleArn && (sts?.endpoint || sts?.externalId)) misfits.push('sts vends nothing without a roleArn');
  const accounts = new Set(prefixes.map((prefix) => objectOf(prefix).bucket.split('@')[1]));
  if (accounts.size > 1) misfits.push('the prefixes of one store must lie in one Azure account');
  if (accountKey && sasToken) misfits.push('expected an accountKey or a sasToken, not both');
  if (sasToken && sas?.scope)
    misfits.push('a sasToken cannot sign the SAS of sas.scope. Use an accountKey, or neither');
  if (anonymous && (keyFile || downscoping?.enabled))
    misfits.push('an anonymous store has no keyFile and no downscoping');
  return misfits;
}

/** The names of the object stores that somebody has configured. */
export function configuredStores({ s3, sts, stores = {} }: StorageSettings): string[] {
  const hasDefault = s3?.endpoint ?? s3?.accessKeyId ?? s3?.region ?? sts?.roleArn;
  return [...(hasDefault ? ['s3'] : []), ...Object.keys(stores)];
}

/** The section of the configuration that an object store is read from. */
export function sectionOf(store: string): string {
  return store === 's3' ? 'storage.s3' : `storage.stores.${store}`;
}
