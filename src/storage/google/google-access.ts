import type { AuthClient } from 'google-auth-library';
import { z } from 'zod';
import { invalid, messageOf } from '../../model/errors.js';
import { objectOf } from '../../model/location.js';
import type { Properties } from '../../model/properties.js';
import { sendRequest } from '../object-requests.js';
import { firstLine } from '../refusal.js';
import type { StoreAccess, VendedCredentials, Vending } from '../store-access.js';
import { type GoogleSettings, signIn, writeWithToken } from './google-connection.js';

export interface DownscopingSettings {
  readonly enabled: boolean;
  /** Google's Security Token Service. */
  readonly endpoint?: string;
}

const MAX_RULES = 10;
const ACCESS_TOKEN = 'urn:ietf:params:oauth:token-type:access_token';
/** A narrowed token ends with the server's own, so that is renewed while it has this long left. */
const REFRESH_BEFORE = 30 * 60_000;
/** All that a token is sure to last, since a metadata server hands out its old one until shortly before the end. */
const SHORTEST_LIFETIME = 4 * 60_000;

const tokenShape = z.object({ access_token: z.string().min(1), expires_in: z.number().positive().optional() });

/** A boundary that reaches the objects below some resolved locations, and none whose name only starts like them. */
export function accessBoundary(locations: readonly string[], write: boolean): string {
  const conditions = new Map<string, string[]>();
  for (const location of locations) {
    const { bucket, key } = objectOf(location);
    if (key === '') throw invalid(`No token can be limited to ${location}, a whole bucket`);
    // A JSON string is also one in the language of conditions, so a quote in a location stays text.
    const [object, prefix] = [`projects/_/buckets/${bucket}/objects/${key}/`, `${key}/`].map((text) =>
      JSON.stringify(text),
    );
    conditions.set(bucket, [
      ...(conditions.get(bucket) ?? []),
      `resource.name.startsWith(${object})`,
      `api.getAttribute("storage.googleapis.com/objectListPrefix", "").startsWith(${prefix})`,
    ]);
  }
  if (conditions.size > MAX_RULES) throw invalid(`No token can be limited to more than ${MAX_RULES} buckets`);
  const accessBoundaryRules = [...conditions].map(([bucket, any]) => ({
    availableResource: `//storage.googleapis.com/projects/_/buckets/${bucket}`,
    availablePermissions: [`inRole:roles/storage.${write ? 'objectUser' : 'objectViewer'}`],
    availabilityCondition: { expression: any.join(' || ') },
  }));
  return JSON.stringify({ accessBoundary: { accessBoundaryRules } });
}

export class GoogleAccess implements StoreAccess {
  readonly name: string;
  readonly vending: Vending | undefined;
  readonly #settings: GoogleSettings;
  #client: Promise<AuthClient> | undefined;

  constructor(name: string, settings: GoogleSettings, downscoping: DownscopingSettings | undefined) {
    this.name = name;
    this.#settings = settings;
    if (!downscoping?.enabled) return;
    const url = `${downscoping.endpoint?.replace(/\/+$/, '') ?? 'https://sts.googleapis.com'}/v1/token`;
    this.vending = {
      lifetime: SHORTEST_LIFETIME,
      vend: (_, locations, write) => this.#vend(url, locations, write),
      writeWith: (credentials, file, signal) =>
        writeWithToken(settings, credentials['gcs.oauth2.token'] ?? '', file, signal),
    };
  }

  async clientSettings(): Promise<Properties> {
    const { endpoint } = this.#settings;
    return endpoint ? { 'gcs.service.host': endpoint } : {};
  }

  async #vend(url: string, locations: readonly string[], write: boolean): Promise<VendedCredentials> {
    const boundary = accessBoundary(locations, write);
    const describe = (error: unknown): { reason: string } => ({ reason: firstLine(messageOf(error)) });
    const { token, expiresAt } = await sendRequest(
      { name: 'Google', timeout: this.#settings.timeout, describe },
      { action: 'get a token for', location: locations.join(', '), bucket: '', signal: undefined },
      // The library's error holds the request, and so the server's own token.
      (signal) => this.#exchange(url, boundary, signal).catch((error) => Promise.reject(new Error(messageOf(error)))),
    );
    const properties = {
      ...(await this.clientSettings()),
      'gcs.oauth2.token': token,
      'gcs.oauth2.token-expires-at': String(expiresAt),
    };
    return { properties, expiresAt, refreshProperty: 'gcs.oauth2.refresh-credentials-endpoint' };
  }

  /** The library's DownscopedClient does the same, but only at one address, and with no way to cancel. */
  async #exchange(url: string, boundary: string, signal: AbortSignal): Promise<{ token: string; expiresAt: number }> {
    this.#client ??= signIn(this.#settings, REFRESH_BEFORE).catch((error: unknown) => {
      this.#client = undefined;
      throw error;
    });
    const client = await this.#client;
    const { token: own } = await client.getAccessToken();
    const [ownEnd, askedAt] = [client.credentials.expiry_date, Date.now()];
    const body = new URLSearchParams({
      grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange',
      requested_token_type: ACCESS_TOKEN,
      subject_token_type: ACCESS_TOKEN,
      subject_token: own ?? '',
      options: boundary,
    });
    const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
    const { data } = await client.transporter.request({ method: 'POST', url, headers, body: String(body), signal });
    const issued = tokenShape.safeParse(data).data;
    // Only a service account's token comes with a lifetime.
    const expiresAt = issued?.expires_in ? askedAt + issued.expires_in * 1000 : ownEnd;
    if (!issued || !expiresAt) throw new Error('the answer holds no token, or does not say when it ends');
    return { token: issued.access_token, expiresAt };
  }
}
