import { LRUCache } from 'lru-cache';
import type { Database } from '../db/database.js';
import { liveLocations, type Reservation } from '../ledger/reservations.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { awsClientSettings } from '../storage/aws-settings.js';
import type { S3Settings } from '../storage/storage.js';
import { Sts, type StsSettings, type TemporaryCredentials } from '../storage/sts.js';
import { authorize, isAllowed } from './authorize.js';

/** All that a client needs in order to reach one table's files on S3. */
export interface VendedCredentials extends TemporaryCredentials {
  readonly region: string;
  readonly endpoint: string | undefined;
  readonly pathStyle: boolean;
}

const MAX_CACHED = 10_000;

/** Hands out S3 credentials that reach one table's locations, with the rights of the caller's role. */
export class CredentialVendor {
  readonly #db: Database;
  readonly #s3: S3Settings;
  readonly #sts: Sts | undefined;
  readonly #cache: LRUCache<string, Promise<TemporaryCredentials>>;

  constructor(db: Database, s3: S3Settings, sts: StsSettings | undefined) {
    this.#db = db;
    this.#s3 = s3;
    this.#sts = sts && new Sts(sts, s3);
    this.#cache = new LRUCache({ max: MAX_CACHED, ttl: Math.floor((sts?.lifetime ?? 0) / 2), perf: Date });
  }

  get enabled(): boolean {
    return this.#sts !== undefined;
  }

  /** Undefined when vending is off, or the table has nothing on S3. */
  async forTable(caller: Caller, table: Table): Promise<VendedCredentials | undefined> {
    if (!this.#sts) return undefined;
    authorize(caller, table, 'read');
    return this.#vend(caller, await liveLocations(this.#db, table.id), isAllowed(caller, table, 'write'));
  }

  /** For a staged create, by the caller who has just reserved these. */
  forReservations(caller: Caller, reservations: readonly Reservation[]): Promise<VendedCredentials | undefined> {
    return this.#vend(caller, reservations, true);
  }

  async close(): Promise<void> {
    await this.#sts?.close();
  }

  async #vend(
    { principal }: Caller,
    held: readonly Reservation[],
    write: boolean,
  ): Promise<VendedCredentials | undefined> {
    const locations = held.map(({ resolved }) => resolved).filter((location) => location.startsWith('s3://'));
    if (!this.#sts || locations.length === 0) return undefined;
    const key = JSON.stringify([principal, write, locations]);
    let cached = this.#cache.get(key);
    if (!cached) {
      cached = this.#sts.assumeRole(principal, locations, write);
      this.#cache.set(key, cached);
      cached.catch(() => this.#cache.delete(key));
    }
    const { endpoint, pathStyle = endpoint !== undefined } = this.#s3;
    return { ...(await cached), region: awsClientSettings(this.#s3).region, endpoint, pathStyle };
  }
}
