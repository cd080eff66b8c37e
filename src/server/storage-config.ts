import { z } from 'zod';
import { messageOf } from '../model/errors.js';
import { checkLocation, isOnDisk, normalizeLocation, parseLocation } from '../model/location.js';
import { findMisfits, RESERVED_STORE_NAMES } from '../storage/store-settings.js';
import { duration, httpUrl, section, text } from './settings.js';

/** YAML reads a key of digits as a number, which has lost its leading zeros. */
const credential = z
  .string({ error: 'expected text. Put it in quotes' })
  .min(1)
  .refine(
    (given) => !/^\$\{.*\}$/.test(given),
    'variables are not expanded here. Leave it out, and give it in LAKEWARDEN_STORAGE_S3_… or LAKEWARDEN_STORAGE_STORES',
  );

const root = text.superRefine((given, context) => {
  try {
    parseLocation(given);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

const s3 = {
  endpoint: httpUrl.optional(),
  otherEndpoints: z.array(httpUrl).default([]),
  region: text.optional(),
  accessKeyId: credential.optional(),
  secretAccessKey: credential.optional(),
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
  accountKey: z
    .base64('expected the key in base64, as Azure shows it. Of a connection string, that is only the AccountKey')
    .min(1)
    .optional(),
  sasToken: credential.optional(),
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

function checkStores(stores: Record<string, StoreConfig>, context: z.RefinementCtx): void {
  const owners = new Map<string, string>();
  for (const [name, settings] of Object.entries(stores)) {
    const { prefixes } = settings;
    const refuse = (message: string, ...path: string[]): void =>
      context.addIssue({ code: 'custom', message, path: [name, ...path] });
    if (!/^[\w-]+$/.test(name)) refuse('a store is named with letters, digits, _ and -');
    if (RESERVED_STORE_NAMES.test(name))
      refuse(`the name is taken by the default store of that scheme. Call it ${name}-main`);
    const starred = prefixes.find((prefix) => prefix.includes('*'));
    if (starred) refuse(`${starred} holds a *, which is no wildcard here. A prefix covers all below it`, 'prefixes');
    try {
      for (const prefix of prefixes) checkLocation(prefix);
      const schemes = new Set(prefixes.map((prefix) => parseLocation(prefix).scheme));
      if (prefixes.some(isOnDisk)) refuse('local folders need no store', 'prefixes');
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
  roots: z.array(root).optional(),
  s3: section(s3),
  sts,
  stores: z.record(z.string(), store).superRefine(checkStores).default({}),
});
