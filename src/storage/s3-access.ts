import type { Properties } from '../model/properties.js';
import { awsClientSettings } from './aws-settings.js';
import type { S3Settings } from './storage.js';
import type { StoreAccess, VendedCredentials, Vending } from './store-access.js';
import { Sts, type StsSettings } from './sts.js';

/** Vending is off without a role. */
export type OptionalSts = Omit<StsSettings, 'roleArn'> & { readonly roleArn?: string };

/** Under the names that Java and PyIceberg each read. */
export function s3ClientSettings({ region, endpoint, pathStyle = true }: S3Settings): Properties {
  return {
    ...(region && { 'client.region': region, 's3.region': region }),
    ...(endpoint && { 's3.endpoint': endpoint, 's3.path-style-access': String(pathStyle) }),
  };
}

export class S3Access implements StoreAccess {
  readonly name: string;
  readonly vending: Vending | undefined;
  readonly #settings: S3Settings;
  readonly #sts: Sts | undefined;

  constructor(name: string, settings: S3Settings, vending: OptionalSts | undefined) {
    this.name = name;
    this.#settings = settings;
    if (!vending?.roleArn) return;
    const sts = new Sts({ ...vending, roleArn: vending.roleArn }, settings);
    this.#sts = sts;
    this.vending = { lifetime: vending.lifetime, vend: (...request) => this.#vend(sts, ...request) };
  }

  async clientSettings(): Promise<Properties> {
    return s3ClientSettings(this.name === 's3' ? { region: this.#settings.region } : this.#settings);
  }

  close(): void {
    // A failure to connect was reported to the request that met it.
    this.#sts?.close().catch(() => {});
  }

  async #vend(sts: Sts, principal: string, locations: readonly string[], write: boolean): Promise<VendedCredentials> {
    const { accessKeyId, secretAccessKey, sessionToken, expiresAt } = await sts.assumeRole(principal, locations, write);
    const properties = {
      ...s3ClientSettings({ ...this.#settings, region: awsClientSettings(this.#settings).region }),
      's3.access-key-id': accessKeyId,
      's3.secret-access-key': secretAccessKey,
      's3.session-token': sessionToken,
      's3.session-token-expires-at-ms': String(expiresAt),
    };
    return { properties, expiresAt, refreshProperty: 'client.refresh-credentials-endpoint' };
  }
}
