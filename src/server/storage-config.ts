import { z } from 'zod';
import { messageOf } from '../model/errors.js';
import { checkLocation, normalizeLocation, type ObjectScheme, objectOf, parseLocation } from '../model/location.js';
import { duration, httpUrl, section, text } from './settings.js';

const s3 = {
  endpoint: httpUrl.optional(),
  otherEndpoints: z.array(httpUrl).default([]),
  region: text.optional(),
  accessKeyId: text.optional(),
  secretAccessKey: text.optional(),
  pathStyle: z.boolean().optional(),
  remoteSigning: z.boolean().optional(),
  timeout: duration('1m'),
};

const lifetime = duration('1h').refine((time) => time >= 900_000 && time <= 43_200_000, 'it must be from 15m to 12h');

const sts = section({
  roleArn: text.optional(),
  endpoint: httpUrl.optional(),
  externalId: text.optional(),
  lifetime,
});

const azure = {
  accountKey: z.base64('expected the key in base64, as Azure shows it').min(1).optional(),
  sasToken: text.optional(),
  sas: section({
    scope: z.enum(['directory', 'container']).optional(),
    lifetime,
  }),
};

const google = {
  keyFile: text.optional(),
  anonymous: z.boolean().optional(),
  downscoping: section({ enabled: z.boolean().default(false), endpoint: httpUrl.optional() }),
};

const store = z.strictObject({
  prefixes: z.array(text).min(1, 'expected at least one prefix'),
  ...s3,
  sts,
  ...azure,
  ...google,
});

type StoreConfig = z.output<typeof store>;

/** What is wrong with a store's settings for the cloud that its prefixes name. */
function findMisfits(settings: StoreConfig): string[] {
  const { region, accessKeyId, secretAccessKey, pathStyle, accountKey, sasToken, keyFile, anonymous } = settings;
  const { prefixes, sts, sas, downscoping } = settings;
  const { scheme } = objectOf(prefixes[0] ?? '');
  const given: Record<ObjectScheme, Record<string, unknown>> = {
    s3: { region, accessKeyId, secretAccessKey, pathStyle, sts: sts.roleArn },
    abfss: { accountKey, sasToken, sas: sas.scope },
    gs: { keyFile, anonymous, downscoping: downscoping.enabled },
  };
  const misfits = Object.entries(given)
    .filter(([other]) => other !== scheme)
    .flatMap(([other, values]) =>
      Object.keys(values)
        .filter((key) => values[key])
        .map((key) => `${key} is a setting for ${other}:// prefixes`),
    );
  const accounts = new Set(prefixes.map((prefix) => objectOf(prefix).bucket.split('@')[1]));
  if (accounts.size > 1) misfits.push('the prefixes of one store must lie in one Azure account');
  if (accountKey && sasToken) misfits.push('expected an accountKey or a sasToken, not both');
  if (sasToken && sas.scope) misfits.push('a sasToken cannot sign the SAS of sas.scope. Use an accountKey, or neither');
  if (anonymous && (keyFile || downscoping.enabled))
    misfits.push('an anonymous store has no keyFile and no downscoping');
  return misfits;
}

/** The stores that serve the rest of a scheme have these names. */
const RESERVED = /^(file|s3|azure|abfss|google|gs)$/;

function checkStores(stores: Record<string, StoreConfig>, context: z.RefinementCtx): void {
  const owners = new Map<string, string>();
  for (const [name, settings] of Object.entries(stores)) {
    const { prefixes, accessKeyId, secretAccessKey } = settings;
    const refuse = (message: string, ...path: string[]): void =>
      context.addIssue({ code: 'custom', message, path: [name, ...path] });
    if (!/^[\w-]+$/.test(name)) refuse('a store is named with letters, digits, _ and -');
    if (RESERVED.test(name)) refuse(`the name is taken by the default store of that scheme. Call it ${name}-main`);
    if (!accessKeyId !== !secretAccessKey) refuse('expected both an accessKeyId and a secretAccessKey, or neither');
    try {
      for (const prefix of prefixes) checkLocation(prefix);
      const schemes = new Set(prefixes.map((prefix) => parseLocation(prefix).scheme));
      if (schemes.has('file')) refuse('local folders need no store', 'prefixes');
      else if (schemes.size > 1) refuse('the prefixes of one store must have one scheme', 'prefixes');
      else if (schemes.size === 1) for (const misfit of findMisfits(settings)) refuse(misfit);
      for (const prefix of prefixes.map(normalizeLocation)) {
        const owner = owners.get(prefix) ?? name;
        if (owner !== name) refuse(`${prefix} is also a prefix of the store '${owner}'`, 'prefixes');
        owners.set(prefix, name);
      }
    } catch (error) {
      refuse(messageOf(error), 'prefixes');
    }
  }
}

/** The settings below `storage`. docs/storage.md describes them. */
export const storageSchema = section({
  roots: z.array(text).optional(),
  s3: section(s3),
  sts,
  stores: z.record(z.string(), store).superRefine(checkStores).default({}),
});
