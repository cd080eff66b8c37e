import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Database } from './database.js';

export interface Capacity<Value> {
  readonly limit: number;
  weigh(value: Value, key: string): number;
}

const SOME_ENTRIES: Capacity<unknown> = { limit: 2000, weigh: () => 1 };

/** Reuses what was read until the next write, where this process is the only writer. Elsewhere it always reads. */
export class ReadCache<Value> {
  readonly #db: Database;
  readonly #values: LRUCache<string, NonNullable<Value>>;
  readonly #waiting = new Map<string, Promise<Value>>();
  #generation: number | undefined;

  constructor(db: Database, capacity: Capacity<Value> = SOME_ENTRIES) {
    this.#db = db;
    this.#values = new LRUCache<string, NonNullable<Value>>({
      maxSize: capacity.limit,
      sizeCalculation: capacity.weigh,
    });
  }

  async get(key: string, read: () => Promise<Value>): Promise<Value> {
    const { generation } = this.#db;
    if (generation === undefined) return this.#readTogether(key, read);
    if (generation !== this.#generation) this.#values.clear();
    this.#generation = generation;
    const cached = this.#values.get(key);
    if (cached !== undefined) return cached;
    const value = await read();
    if (value !== undefined && value !== null && this.#db.generation === generation) this.#values.set(key, value);
    return value;
  }

  /** Callers in one turn of the event loop share a read. It starts after the last has asked, so it is fresh for all. */
  #readTogether(key: string, read: () => Promise<Value>): Promise<Value> {
    let reading = this.#waiting.get(key);
    if (!reading) {
      reading = nextTurn().then(() => {
        this.#waiting.delete(key);
        return read();
      });
      this.#waiting.set(key, reading);
    }
    return reading;
  }
}
