import { readFile } from 'node:fs/promises';
import { invalid, messageOf } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { defined } from '../support/defined.js';
import { parseJavaProperties } from '../support/java-properties.js';
import type { DynamoDbSettings } from './dynamodb/settings.js';
import type { LockTarget } from './keys.js';
import { checkLease } from './lease.js';

const PREFIX = 'hoodie.write.lock.';
const OLDER_PROVIDER = 'dynamodbbasedlockprovider';
const IMPLICIT_PROVIDER = 'dynamodbbasedimplicitpartitionkeylockprovider';

/** What a Hudi writer's `hoodie.write.lock.*` settings mean for someone who wants to exclude it. */
export interface HudiLockSettings {
  readonly dynamodb: DynamoDbSettings;
  /** Set when the writers lock somewhere other than DynamoDB. */
  readonly otherProvider?: string;
  readonly leaseMs?: number;
  readonly keys: Pick<LockTarget, 'tableNameKey' | 'key'>;
}

/** The lock settings among some properties, without their prefix. Spark's configuration puts `spark.` before it. */
function lockSettingsIn(properties: Properties): Map<string, string> {
  const settings = new Map<string, string>();
  for (const [name, value] of Object.entries(properties)) {
    const key = name.toLowerCase().replace(/^spark\./, '');
    if (key.startsWith(PREFIX) && value.trim() !== '') settings.set(key.slice(PREFIX.length), value.trim());
  }
  return settings;
}

/** `source` says in errors where the properties are from. */
export function hudiLockSettings(properties: Properties, source: string): HudiLockSettings {
  const settings = lockSettingsIn(properties);
  const number = (key: string): number | undefined => {
    const text = settings.get(key);
    if (text === undefined) return undefined;
    if (!/^\d+$/.test(text)) throw invalid(`${PREFIX}${key} in ${source} must be a whole number, not '${text}'`);
    return Number(text);
  };
  const provider = settings.get('provider')?.split('.').at(-1)?.toLowerCase();
  const known = provider === undefined || provider === OLDER_PROVIDER || provider === IMPLICIT_PROVIDER;
  const key = provider === IMPLICIT_PROVIDER ? undefined : settings.get('dynamodb.partition_key');
  const leaseMs = number('wait_time_ms');
  return {
    dynamodb: defined({
      table: settings.get('dynamodb.table'),
      region: settings.get('dynamodb.region'),
      endpoint: settings.get('dynamodb.endpoint_url'),
      billingMode: settings.get('dynamodb.billing_mode'),
      readCapacity: number('dynamodb.read_capacity'),
      writeCapacity: number('dynamodb.write_capacity'),
      tableCreationTimeoutMs: number('dynamodb.table_creation_timeout'),
    }),
    otherProvider: known ? undefined : settings.get('provider'),
    leaseMs: leaseMs === undefined ? undefined : checkLease(leaseMs, `${PREFIX}wait_time_ms in ${source}`),
    keys: defined({ key, tableNameKey: (provider === OLDER_PROVIDER && key === undefined) || undefined }),
  };
}

export async function readHudiLockSettings(file: string): Promise<HudiLockSettings> {
  const bytes = await readFile(file).catch((error) => {
    throw invalid(`Cannot read the lock settings in ${file}: ${messageOf(error)}`);
  });
  // People write this file, and Spark reads it as UTF-8.
  const properties = parseJavaProperties(bytes, file, { preferUtf8: true });
  // With the defaults instead, the lock would be taken in the wrong table, and nothing would say so.
  if (lockSettingsIn(properties).size === 0) throw invalid(`${file} has no ${PREFIX}* setting`);
  const settings = hudiLockSettings(properties, file);
  if (settings.otherProvider === undefined) return settings;
  throw invalid(
    `${PREFIX}provider in ${file} is ${settings.otherProvider}. Writers with that setting do not lock in DynamoDB, ` +
      'so a DynamoDB lock would not exclude them',
  );
}
