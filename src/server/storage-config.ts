import { z } from 'zod';
import { messageOf } from '../model/errors.js';
import { checkLocation, normalizeLocation, parseLocation } from '../model/location.js';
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

const sts = section({
  roleArn: text.optional(),
  endpoint: httpUrl.optional(),
  externalId: text.optional(),
  lifetime: duration('1h').refine((time) => time >= 900_000 && time <= 43_200_000, 'it must be from 15m to 12h'),
});

const store = z.strictObject({ prefixes: z.array(text).min(1, 'expected at least one prefix'), ...s3, sts });

/** The stores that serve the rest of a scheme have these names. */
const RESERVED = /^(file|s3|azure|abfss|google|gs)$/;

function checkStores(stores: Record<string, z.output<typeof store>>, context: z.RefinementCtx): void {
  const owners = new Map<string, string>();
  for (const [name, { prefixes, accessKeyId, secretAccessKey }] of Object.entries(stores)) {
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
