import { LRUCache } from 'lru-cache';
import { LakewardenError } from '../model/errors.js';

/** Lets each sender make `rate` requests a second, and save up one second's worth. */
export class RateLimit {
  readonly #rate: number;
  /** When each sender's allowance is whole again. */
  readonly #fullAt = new LRUCache<string, number>({ max: 50_000 });

  constructor(rate: number) {
    this.#rate = rate;
  }

  take(sender: string, now = performance.now()): void {
    const fullAt = Math.max(now, this.#fullAt.get(sender) ?? 0) + 1000 / this.#rate;
    if (fullAt - now > 1000.001) {
      throw new LakewardenError(
        'throttled',
        `${sender} is above the limit of ${this.#rate} requests a second. Slow down`,
      );
    }
    this.#fullAt.set(sender, fullAt);
  }
}
