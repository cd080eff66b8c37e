import type { UserDelegationKey } from '@azure/storage-blob';
import { invalid, messageOf, unavailable } from '../../model/errors.js';
import { bucketLocation, contains, type ObjectLocation, objectOf } from '../../model/location.js';
import type { Properties } from '../../model/properties.js';
import { optionalPackage } from '../optional-package.js';
import { refusalOf } from '../refusal.js';
import type { StoreAccess, VendedCredentials, Vending } from '../store-access.js';
import { AzureConnection, containerOf } from './azure-connection.js';

type Scope = 'directory' | 'container';

export interface SasSettings {
  /** Vending is off without it. A SAS for a container opens every table in it. */
  readonly scope?: Scope;
  /** Milliseconds. */
  readonly lifetime: number;
}

/** The first version with all that is needed here. The SDK's default is one that Azurite cannot check. */
const SAS_VERSION = '2020-12-06';
/** Azure's clock may be behind the server's. */
const CLOCK_SKEW = 15 * 60_000;

const WHOLE_CONTAINER = {
  reach: 'every table in their container',
  advice: 'Set sas.scope to directory, or keep in one container only tables whose users trust one another',
};

/** A client takes one SAS for an account, so all locations must lie in one directory, or in one container. */
function placeOf(locations: readonly string[], scope: Scope): ObjectLocation {
  const places = scope === 'container' ? locations.map((location) => bucketLocation(objectOf(location))) : locations;
  const outer = places.find((place) => places.every((other) => contains(place, other)));
  if (outer === undefined) throw invalid(`No SAS for one ${scope} reaches all of ${locations.join(', ')}`);
  const place = objectOf(outer);
  if (scope === 'directory' && place.key === '') throw invalid(`No SAS can be limited to ${outer}, a whole container`);
  return place;
}

export class AzureAccess implements StoreAccess {
  readonly name: string;
  readonly vending: Vending | undefined;
  readonly #connection: AzureConnection;
  #delegation: { readonly key: Promise<UserDelegationKey>; readonly expiresAt: number } | undefined;

  constructor(name: string, connection: AzureConnection, sas: SasSettings | undefined) {
    this.name = name;
    this.#connection = connection;
    if (!sas?.scope) return;
    const { scope, lifetime } = sas;
    this.vending = {
      lifetime,
      vend: async (_, locations, write) => this.#vend(placeOf(locations, scope), write, lifetime),
      tooWide: scope === 'container' ? WHOLE_CONTAINER : undefined,
      writeWith: (...request) => this.#writeWith(...request),
    };
  }

  async clientSettings(): Promise<Properties> {
    const { account, endpoint } = this.#connection;
    const { host } = new URL(endpoint);
    // fsspec assumes Azure's public cloud. An endpoint that has the account in its path cannot be named in this way.
    const isElsewhere = host.startsWith(`${account}.`) && host !== `${account}.blob.core.windows.net`;
    return { 'adls.account-name': account, ...(isElsewhere && { 'adls.account-host': host }) };
  }

  async #vend(place: ObjectLocation, write: boolean, lifetime: number): Promise<VendedCredentials> {
    const { account, cloud, endpoint, settings } = this.#connection;
    // A SAS counts in whole seconds.
    const expiresAt = Math.floor((Date.now() + lifetime) / 1000) * 1000;
    const sas = await this.#sign(place, write, expiresAt, lifetime);
    // Java looks for the host of the location, and some of its releases for the account's name alone.
    const forJava = [account, `${account}.dfs.${cloud}`, `${account}.blob.${cloud}`].flatMap((name) => [
      [`adls.sas-token.${name}`, sas],
      [`adls.sas-token-expires-at-ms.${name}`, String(expiresAt)],
    ]);
    const properties = {
      ...(await this.clientSettings()),
      ...Object.fromEntries(forJava),
      'adls.sas-token': sas,
      // fsspec has no other setting for an endpoint with a scheme or a path.
      ...(settings.endpoint && { 'adls.connection-string': `BlobEndpoint=${endpoint};SharedAccessSignature=${sas}` }),
    };
    return { properties, expiresAt, refreshProperty: 'adls.refresh-credentials-endpoint' };
  }

  async #writeWith(credentials: Properties, file: string, signal: AbortSignal): Promise<void> {
    const { bucket, key } = objectOf(file);
    const sasToken = credentials['adls.sas-token'];
    const connection = new AzureConnection(containerOf(bucket), { endpoint: this.#connection.endpoint, sasToken });
    await connection
      .request({ action: 'write', location: file, bucket, signal }, (client, options) =>
        client.getBlockBlobClient(key).upload('', 0, options),
      )
      .catch((error: Error) => Promise.reject(refusalOf(error.cause) ?? error));
  }

  async #sign(place: ObjectLocation, write: boolean, expiresAt: number, lifetime: number): Promise<string> {
    const { account, endpoint, settings } = this.#connection;
    const sdk = await optionalPackage('@azure/storage-file-datalake', import('@azure/storage-file-datalake')).catch(
      (error: unknown) => Promise.reject(unavailable(`Cannot sign a SAS: ${messageOf(error)}`)),
    );
    const permissions = write ? 'racwdl' : 'rl';
    const values = {
      fileSystemName: containerOf(place.bucket).name,
      ...(place.key === ''
        ? { permissions: sdk.FileSystemSASPermissions.parse(permissions) }
        : {
            permissions: sdk.DirectorySASPermissions.parse(permissions),
            pathName: place.key,
            isDirectory: true,
            directoryDepth: place.key.split('/').length,
          }),
      expiresOn: new Date(expiresAt),
      protocol: endpoint.startsWith('https:') ? sdk.SASProtocol.Https : sdk.SASProtocol.HttpsAndHttp,
      version: SAS_VERSION,
    };
    const signed = settings.accountKey
      ? sdk.generateDataLakeSASQueryParameters(values, new sdk.StorageSharedKeyCredential(account, settings.accountKey))
      : sdk.generateDataLakeSASQueryParameters(values, await this.#delegationKey(place, expiresAt, lifetime), account);
    return signed.toString();
  }

  /** A SAS ends with the key that signed it. One key serves all tables for as long as it outlasts a new SAS. */
  #delegationKey(place: ObjectLocation, neededUntil: number, lifetime: number): Promise<UserDelegationKey> {
    if (this.#delegation && this.#delegation.expiresAt >= neededUntil) return this.#delegation.key;
    const expiresAt = neededUntil + lifetime;
    const request = { action: 'get a user delegation key for', location: bucketLocation(place), bucket: place.bucket };
    const key = this.#connection.requestOfAccount({ ...request, signal: undefined }, (client, options) =>
      client.getUserDelegationKey(new Date(Date.now() - CLOCK_SKEW), new Date(expiresAt), options),
    );
    this.#delegation = { key, expiresAt };
    key.catch(() => {
      this.#delegation = undefined;
    });
    return key;
  }
}
