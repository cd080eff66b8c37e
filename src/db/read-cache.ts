import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from './database.js';

export interface Capacity<Value> {
  readonly limit: number;
  weigh(value: Value, key: string): number;
}

const SOME_ENTRIES: Capacity<unknown> = { limit: 2000, weigh: () => 1 };

/** Reuses what was read until the next write, where this process is the only writer. Elsewhere it always reads. */
export class ReadCache<Value> {
  readonly #db: Database;
  readonly #capacity: Capacity<Value>;
  readonly #values = new Map<string, Value>();
  readonly #waiting = new Map<string, Promise<Value>>();
  #weight = 0;
  #generation: number | undefined;

  constructor(db: Database, capacity: Capacity<Value> = SOME_ENTRIES) {
    this.#db = db;
    this.#capacity = capacity;
  }

  async get(key: string, read: () => Promise<Value>): Promise<Value> {
    const { generation } = this.#db;
    if (generation === undefined) return this.#readTogether(key, read);
    if (generation !== this.#generation || this.#weight >= this.#capacity.limit) {
      this.#values.clear();
      this.#weight = 0;
    }
    this.#generation = generation;
    const cached = this.#values.get(key);
    if (cached !== undefined) return cached;
    const value = await read();
    if (value !== undefined && this.#db.generation === generation) {
      this.#values.set(key, value);
      this.#weight += this.#capacity.weigh(value, key);
    }
    return value;
  }

  /** Those who ask in one turn of the event loop share a read. It starts after all have asked, so none sees old data. */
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
