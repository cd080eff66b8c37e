import { randomUUID } from 'node:crypto';
import type { ScanInput } from '@aws-sdk/client-dynamodb';
import { LRUCache } from 'lru-cache';
import { hasType, invalid, LakewardenError } from '../../model/errors.js';
import type { LockHolder } from '../errors.js';
import type { HeldKey, LockClaim, LockProvider, Silence } from '../provider.js';
import { Connection, isRefusal, retrying } from './connection.js';
import { acquireRequest, heartbeatRequest, type LockItem, parseItem, releaseRequest } from './item.js';
import type { ResolvedSettings } from './settings.js';
import { ensureTable } from './table.js';

/** The last version of a key that this process saw or wrote, and since when it has known that version. */
interface Sighting {
  readonly owner: string;
  readonly version: string;
  readonly at: number;
  /** Known for an item that was read. */
  readonly leaseMs?: number;
}

const MAX_SIGHTINGS = 10_000;
/** How often one call goes round again because the item changed between its read and its write. */
const MAX_RACES = 20;

/**
 * Locks in a DynamoDB table, by the protocol of the AWS lock client.
 *
 * Sightings outlive a call, so that callers who never wait still get a dead holder's key. They decide nothing alone:
 * every write is conditional on the version that it expects.
 */
export class DynamoDbLockProvider implements LockProvider {
  readonly name = 'dynamodb';
  readonly #connection: Connection;
  readonly #table: { readonly TableName: string };
  readonly #sightings = new LRUCache<string, Sighting>({ max: MAX_SIGHTINGS });
  #ready: Promise<void> | undefined;

  constructor(settings: ResolvedSettings) {
    this.#connection = new Connection(settings);
    this.#table = { TableName: settings.table };
  }

  prepare(): Promise<void> {
    this.#ready ??= ensureTable(this.#connection).catch((error) => {
      this.#ready = undefined;
      throw error;
    });
    return this.#ready;
  }

  async tryAcquire(key: string, claim: LockClaim, signal: AbortSignal): Promise<LockHolder | undefined> {
    const sent = new Set<string>();
    // A key that nobody was seen to hold is probably free, which saves the read.
    let mustRead = this.#sightings.has(key);
    try {
      return await this.#untilSettled(key, signal, async () => {
        const item = mustRead ? await this.#read(key, signal) : undefined;
        mustRead = true;
        if (item && sent.has(item.version)) return undefined;
        // An item of our own from an earlier call is written anew, since rivals may have been timing it for long.
        if (item && item.holder.owner !== claim.owner && !this.#hasRunOut(item)) return item.holder;
        const version = randomUUID();
        sent.add(version);
        const input = { ...this.#table, ...acquireRequest(key, claim, version, item?.version) };
        await this.#connection.send((client, options) => client.putItem(input, options), signal);
        this.#note(key, claim.owner, version);
        return undefined;
      });
    } catch (error) {
      // The write may have landed, and would then keep everyone out for a lease.
      if (sent.size > 0 && !hasType(error, 'invalid')) await this.release(key, claim.owner).catch(() => {});
      throw error;
    }
  }

  renew(key: string, claim: LockClaim, signal: AbortSignal): Promise<boolean> {
    const sent = new Set<string>();
    return this.#untilSettled(key, signal, async () => {
      const current = await this.#versionOf(key, claim.owner, sent.size > 0, signal);
      if (current === undefined || sent.has(current)) return current !== undefined;
      const next = randomUUID();
      sent.add(next);
      const input = { ...this.#table, ...heartbeatRequest(key, claim, current, next) };
      await this.#connection.send((client, options) => client.updateItem(input, options), signal);
      this.#note(key, claim.owner, next);
      return true;
    });
  }

  release(key: string, owner: string): Promise<boolean> {
    let sent = false;
    let perhapsDeleted = false;
    return this.#untilSettled(key, undefined, async () => {
      const current = await this.#versionOf(key, owner, sent);
      if (current === undefined) return perhapsDeleted;
      sent = true;
      const input = { ...this.#table, ...releaseRequest(key, owner, current) };
      try {
        await this.#connection.send((client, options) => client.deleteItem(input, options));
      } catch (error) {
        perhapsDeleted ||= hasType(error, 'unavailable');
        throw error;
      }
      if (this.#sightings.get(key)?.owner === owner) this.#sightings.delete(key);
      return true;
    });
  }

  async inspect(key: string, signal: AbortSignal): Promise<LockHolder | undefined> {
    return (await this.#unlessTableMissing(signal, () => this.#read(key, signal)))?.holder;
  }

  async list(signal: AbortSignal): Promise<HeldKey[]> {
    const held: HeldKey[] = [];
    const input: ScanInput = { ...this.#table, ConsistentRead: true };
    do {
      const page = await this.#unlessTableMissing(signal, () =>
        this.#connection.send((client, options) => client.scan(input, options), signal),
      );
      for (const item of (page?.Items ?? []).map(parseItem)) {
        if (item && !item.released) held.push({ key: item.key, holder: item.holder });
      }
      input.ExclusiveStartKey = page?.LastEvaluatedKey;
    } while (input.ExclusiveStartKey);
    return held;
  }

  silenceOf(key: string): Silence | undefined {
    const seen = this.#sightings.get(key);
    return seen?.leaseMs === undefined ? undefined : { since: seen.at, leaseMs: seen.leaseMs };
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** Looking at locks creates no table. */
  async #unlessTableMissing<T>(signal: AbortSignal, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await retrying(signal, read);
    } catch (error) {
      if (isRefusal(error, 'ResourceNotFoundException')) return undefined;
      // This is how a wrong key schema shows, and the check of the table says it better.
      if (isRefusal(error, 'ValidationException')) await this.prepare();
      throw error;
    }
  }

  /** Repeats a step after a failed condition or a lost reply. The step then reads back what became of its write. */
  async #untilSettled<T>(key: string, signal: AbortSignal | undefined, step: () => Promise<T>): Promise<T> {
    for (let race = 0; race < MAX_RACES; race++) {
      try {
        return await retrying(signal, step);
      } catch (error) {
        if (isRefusal(error, 'ResourceNotFoundException')) this.#ready = undefined;
        if (!isRefusal(error, 'ConditionalCheckFailedException')) throw error;
      }
    }
    throw new LakewardenError(
      'throttled',
      `The key ${key} in the ${this.#connection.place} changes too fast to be written`,
    );
  }

  /** The item, unless it is missing or released. */
  async #read(key: string, signal?: AbortSignal): Promise<LockItem | undefined> {
    const input = { ...this.#table, Key: { key: { S: key } }, ConsistentRead: true };
    const { Item } = await this.#connection.send((client, options) => client.getItem(input, options), signal);
    const item = Item && parseItem(Item);
    if (Item && !item) {
      throw invalid(
        `The item ${key} in the ${this.#connection.place} is not a lock: it needs ownerName, leaseDuration ` +
          '(whole milliseconds) and recordVersionNumber, each of type S. Delete the item',
      );
    }
    if (!item || item.released) {
      this.#sightings.delete(key);
      return undefined;
    }
    this.#note(key, item.holder.owner, item.version, item.leaseMs);
    return item;
  }

  /** The item's version, if `owner` has it. */
  async #versionOf(key: string, owner: string, mustRead: boolean, signal?: AbortSignal): Promise<string | undefined> {
    const known = this.#sightings.get(key);
    if (!mustRead && known?.owner === owner) return known.version;
    const item = await this.#read(key, signal);
    return item?.holder.owner === owner ? item.version : undefined;
  }

  #note(key: string, owner: string, version: string, leaseMs?: number): void {
    const seen = this.#sightings.get(key);
    this.#sightings.set(key, { owner, version, leaseMs, at: seen?.version === version ? seen.at : performance.now() });
  }

  #hasRunOut(item: LockItem): boolean {
    const seen = this.#sightings.get(item.key);
    return seen?.version === item.version && performance.now() - seen.at > item.leaseMs;
  }
}
