import type { AssumeRoleCommandOutput, STS } from '@aws-sdk/client-sts';
import { invalid, messageOf, unavailable } from '../model/errors.js';
import { parseLocation } from '../model/location.js';
import { formatDuration, HOUR } from '../support/duration.js';
import { awsClientSettings, effectiveEndpoint, isAws } from './aws-settings.js';
import type { S3Settings } from './storage.js';

export interface StsSettings {
  readonly roleArn: string;
  /** Defaults to the S3 endpoint, which is where MinIO answers. */
  readonly endpoint?: string;
  readonly externalId?: string;
  /** Milliseconds. */
  readonly lifetime: number;
}

export interface TemporaryCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken: string;
  /** Milliseconds since 1970. */
  readonly expiresAt: number;
  /** Says why they last less long than the settings ask. */
  readonly warning?: string;
}

const READ = ['s3:GetObject'];
const WRITE = [...READ, 's3:PutObject', 's3:DeleteObject', 's3:AbortMultipartUpload', 's3:ListMultipartUploadParts'];

/** The errors whose message is about the request. That of another may quote the server's access key. */
const ABOUT_REQUEST =
  /^(ValidationError|InvalidParameterValue|MalformedPolicyDocument|PackedPolicyTooLarge|RegionDisabled)/;

/**
 * A session policy that reaches the keys below some resolved S3 locations, and no key that only starts like them.
 * With `kms`, S3 may use the role's KMS keys on the client's behalf, which a bucket under SSE-KMS needs.
 */
export function sessionPolicy(locations: readonly string[], write: boolean, partition = 'aws', kms = false): string {
  const keysByBucket = new Map<string, string[]>();
  for (const location of locations) {
    const parsed = parseLocation(location);
    // A policy would read these characters as wildcards and variables.
    if (parsed.scheme !== 's3' || parsed.key === '' || /[*?$]/.test(parsed.key)) {
      throw invalid(`No credentials can be limited to ${location}: it must be an S3 prefix without *, ? or $`);
    }
    const bucket = `arn:${partition}:s3:::${parsed.bucket}`;
    keysByBucket.set(bucket, [...(keysByBucket.get(bucket) ?? []), parsed.key]);
  }
  const buckets = [...keysByBucket];
  const roots = buckets.flatMap(([bucket, keys]) => keys.map((key) => `${bucket}/${key}`));
  // AWS allows 2,048 characters, so the locations share their statements.
  const statements: object[] = [
    { Action: write ? WRITE : READ, Resource: roots.map((root) => `${root}/*`) },
    // Hadoop first looks for a file with the name of the table's directory, and gives up if it is refused.
    { Action: READ, Resource: roots },
    { Action: 's3:GetBucketLocation', Resource: [...keysByBucket.keys()] },
    ...buckets.map(([bucket, keys]) => ({
      Action: 's3:ListBucket',
      Resource: bucket,
      Condition: { StringLike: { 's3:prefix': keys.map((key) => `${key}/*`) } },
    })),
  ];
  if (kms) {
    statements.push({
      Action: write ? ['kms:Decrypt', 'kms:GenerateDataKey'] : ['kms:Decrypt'],
      Resource: '*',
      Condition: { StringLike: { 'kms:ViaService': 's3.*.amazonaws.com' } },
    });
  }
  return JSON.stringify({ Version: '2012-10-17', Statement: statements.map((each) => ({ Effect: 'Allow', ...each })) });
}

function causeOf(error: unknown): string {
  if (!(error instanceof Error && '$metadata' in error && error.name !== 'Error')) return messageOf(error);
  return ABOUT_REQUEST.test(error.name) ? `${error.message} (${error.name})` : error.name;
}

/** What a request asks for that a service may turn down. */
interface Terms {
  readonly lifetime: number;
  readonly kms: boolean;
  readonly warning?: string;
}

/** Trades the server's own keys for weaker ones that expire. */
export class Sts {
  readonly #settings: StsSettings;
  readonly #s3: S3Settings;
  /** Undefined for a role that is not named as on AWS. Its store still names resources as AWS does. */
  readonly #partition: string | undefined;
  /** Those of the last request that was granted. */
  #terms: Terms;
  #client: Promise<STS> | undefined;

  constructor(settings: StsSettings, s3: S3Settings) {
    this.#settings = settings;
    this.#s3 = s3;
    this.#partition = /^arn:(aws[\w-]*):/.exec(settings.roleArn)?.[1];
    this.#terms = { lifetime: settings.lifetime, kms: this.#partition !== undefined };
  }

  async assumeRole(principal: string, locations: readonly string[], write: boolean): Promise<TemporaryCredentials> {
    const { roleArn, externalId } = this.#settings;
    const abortSignal = AbortSignal.timeout(this.#s3.timeout ?? 60_000);
    let terms = this.#terms;
    let output: AssumeRoleCommandOutput | undefined;
    while (!output) {
      const request = {
        RoleArn: roleArn,
        ExternalId: externalId,
        RoleSessionName: `lakewarden-${principal.replace(/[^\w+=,.@-]/g, '_')}`.slice(0, 64),
        DurationSeconds: Math.round(terms.lifetime / 1000),
        Policy: sessionPolicy(locations, write, this.#partition, terms.kms),
      };
      this.#client ??= this.#connect();
      try {
        output = await (await this.#client).assumeRole(request, { abortSignal });
      } catch (error) {
        terms = this.#askForLess(terms, causeOf(error));
      }
    }
    const {
      AccessKeyId: accessKeyId,
      SecretAccessKey: secretAccessKey,
      SessionToken: sessionToken,
      Expiration,
    } = output.Credentials ?? {};
    if (!accessKeyId || !secretAccessKey || !sessionToken || !Expiration)
      throw unavailable('STS issued no credentials');
    this.#terms = terms;
    return { accessKeyId, secretAccessKey, sessionToken, expiresAt: Expiration.getTime(), warning: terms.warning };
  }

  async close(): Promise<void> {
    (await this.#client)?.destroy();
  }

  /** The terms to try after a refusal. Throws if it was about something else. */
  #askForLess(terms: Terms, cause: string): Terms {
    // Every role allows one hour. A role that is assumed from another role allows no more, whatever its own limit.
    if (terms.lifetime > HOUR && cause.includes('DurationSeconds')) {
      const warning = `Vended credentials last 1h, not ${formatDuration(terms.lifetime)}, because STS answered: ${cause}`;
      return { ...terms, lifetime: HOUR, warning };
    }
    // MinIO takes a role that is named as on AWS, but no policy that speaks of AWS's KMS.
    const isPolicyRefused = /\((InvalidParameterValue|MalformedPolicyDocument)\w*\)$/.test(cause);
    if (terms.kms && isPolicyRefused && !isAws(effectiveEndpoint(this.#s3))) return { ...terms, kms: false };
    throw unavailable(`STS issued no credentials: ${cause}`);
  }

  async #connect(): Promise<STS> {
    const sdk = await import('@aws-sdk/client-sts');
    const endpoint = this.#settings.endpoint ?? this.#s3.endpoint;
    return new sdk.STS({ ...(await awsClientSettings(this.#s3)), endpoint });
  }
}
