import { parseLocation } from '../model/location.js';
import type { Properties } from '../model/properties.js';
import { awsClientSettings } from './aws-settings.js';
import { S3Connection } from './s3-connection.js';
import { BucketRegions } from './s3-regions.js';
import { S3Signer } from './s3-signing/signer.js';
import { writeToS3 } from './s3-trial.js';
import type { S3Settings } from './storage.js';
import type { Signing, StoreAccess, VendedCredentials, Vending } from './store-access.js';
import { Sts, type StsSettings } from './sts.js';

/** Vending is off without a role. */
export type OptionalSts = Omit<StsSettings, 'roleArn'> & { readonly roleArn?: string };

const MARKING_TIME_LIMIT = 10_000;

/** Under the names that Java and PyIceberg each read. */
export function s3ClientSettings({ region, endpoint, pathStyle = true }: S3Settings): Properties {
  return {
    ...(region && { 'client.region': region, 's3.region': region }),
    ...(endpoint && { 's3.endpoint': endpoint, 's3.path-style-access': String(pathStyle) }),
  };
}

function partsOf(location: string): { bucket: string; key: string } {
  const parsed = parseLocation(location);
  if (parsed.scheme !== 's3') throw new Error(`${location} is not on S3`);
  return { bucket: parsed.bucket.toLowerCase(), key: parsed.key };
}

export class S3Access implements StoreAccess {
  readonly name: string;
  readonly vending: Vending | undefined;
  readonly signing: Signing | undefined;
  readonly #settings: S3Settings;
  readonly #connection: S3Connection;
  readonly #regions: BucketRegions;
  readonly #signer: S3Signer | undefined;
  readonly #sts: Sts | undefined;

  constructor(name: string, settings: S3Settings, vending: OptionalSts | undefined) {
    this.name = name;
    this.#settings = settings;
    this.#connection = new S3Connection(settings);
    this.#regions = new BucketRegions(this.#connection);
    if (settings.remoteSigning) {
      const signer = new S3Signer(settings, this.#connection);
      this.#signer = signer;
      this.signing = {
        clientSettings: (location, path) => this.#signerSettings(location, path),
        sign: (...request) => signer.sign(...request),
      };
    }
    if (!vending?.roleArn) return;
    const sts = new Sts({ ...vending, roleArn: vending.roleArn }, settings);
    this.#sts = sts;
    this.vending = {
      lifetime: vending.lifetime,
      vend: (...request) => this.#vend(sts, ...request),
      writeWith: writeToS3,
    };
  }

  async clientSettings(location: string, client?: 'duckdb'): Promise<Properties> {
    // Of any settings at all DuckDB makes a secret, which has no keys and hides the user's own. So it gets them only
    // from a store whose settings name a region, and otherwise keeps to its own secret.
    if (client === 'duckdb' && !this.#settings.region) return {};
    const region = (await this.#regions.of(partsOf(location).bucket)) ?? this.#settings.region;
    return s3ClientSettings({ ...this.#settings, region });
  }

  async markDirectory(resolved: string): Promise<void> {
    const { bucket, key } = partsOf(resolved);
    if (key === '') return;
    const request = { action: 'mark', location: resolved, bucket, signal: AbortSignal.timeout(MARKING_TIME_LIMIT) };
    await this.#connection.request(request, async (client, options) => {
      const { Contents = [] } = await client.listObjectsV2({ Bucket: bucket, Prefix: `${key}/`, MaxKeys: 1 }, options);
      if (Contents.length === 0) await client.putObject({ Bucket: bucket, Key: `${key}/`, ContentLength: 0 }, options);
    });
  }

  close(): void {
    this.#connection.close();
    // A failure to connect was reported to the request that met it.
    for (const each of [this.#sts, this.#signer]) each?.close().catch(() => {});
  }

  /** A client with no AWS setup of its own cannot start without a region, so it gets at least the server's. */
  async #settingsWithRegion(location: string): Promise<Properties> {
    const { region } = await awsClientSettings(this.#settings);
    return { ...s3ClientSettings({ region }), ...(await this.clientSettings(location)) };
  }

  async #vend(sts: Sts, principal: string, locations: readonly string[], write: boolean): Promise<VendedCredentials> {
    const issued = await sts.assumeRole(principal, locations, write);
    const { accessKeyId, secretAccessKey, sessionToken, expiresAt, warning } = issued;
    const properties = {
      ...(await this.#settingsWithRegion(locations[0] ?? '')),
      's3.access-key-id': accessKeyId,
      's3.secret-access-key': secretAccessKey,
      's3.session-token': sessionToken,
      's3.session-token-expires-at-ms': String(expiresAt),
    };
    return { properties, expiresAt, warning, refreshProperty: 'client.refresh-credentials-endpoint' };
  }

  async #signerSettings(location: string, path: string): Promise<Properties> {
    return {
      ...(await this.#settingsWithRegion(location)),
      's3.remote-signing-enabled': 'true',
      // Java finds the path by itself from 1.12 on.
      's3.signer.endpoint': path,
      // PyIceberg signs remotely only through fsspec, and would choose PyArrow.
      's3.signer': 'S3V4RestSigner',
      'py-io-impl': 'pyiceberg.io.fsspec.FsspecFileIO',
    };
  }
}
