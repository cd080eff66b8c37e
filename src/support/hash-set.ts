const FIRST_CAPACITY = 256;

/** Spreads the bits of a 32-bit hash, so that texts which differ only at their end still land far apart. */
function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

/** 64 bits, in two halves. The first is never 0, which marks a free slot. */
function hash(text: string): [number, number] {
  let high = 0x811c9dc5;
  let low = text.length;
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    high = Math.imul(high ^ unit, 0x01000193);
    low = Math.imul(((low << 13) | (low >>> 19)) ^ unit, 0x9e3779b1);
  }
  return [mix(high) || 1, mix(low)];
}

/**
 * A set of texts that keeps only their hashes: 16 MB for a million, where a `Set` of paths takes 200 MB. It never
 * misses a text that was added. With odds of about one in 10^13 at that size, it finds one that was not.
 */
export class HashSet {
  #slots = new Int32Array(2 * FIRST_CAPACITY);
  #size = 0;

  get size(): number {
    return this.#size;
  }

  has(text: string): boolean {
    return this.#slots[this.#find(...hash(text))] !== 0;
  }

  /** Returns false if it was there already. */
  add(text: string): boolean {
    if (!this.#put(...hash(text))) return false;
    if (++this.#size * 4 > this.#slots.length) this.#grow();
    return true;
  }

  #find(high: number, low: number): number {
    const slots = this.#slots;
    const mask = slots.length - 1;
    let at = (low << 1) & mask;
    while (slots[at] !== 0 && (slots[at] !== high || slots[at + 1] !== low)) at = (at + 2) & mask;
    return at;
  }

  #put(high: number, low: number): boolean {
    const at = this.#find(high, low);
    if (this.#slots[at] !== 0) return false;
    this.#slots[at] = high;
    this.#slots[at + 1] = low;
    return true;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    for (let at = 0; at < old.length; at += 2) if (old[at] !== 0) this.#put(old[at] ?? 0, old[at + 1] ?? 0);
  }
}
