import { createHash } from 'node:crypto';
import type { Change } from './change.js';

/** A digest of what a repair would change, by which a later repair can tell that it would do just the same. */
export class PlanDigest {
  readonly #hash = createHash('sha256');

  constructor(tableId: number) {
    this.#hash.update(`${tableId}\n`);
  }

  add(changes: readonly Change[]): void {
    const lines = changes.map(({ action, name, detail }) =>
      action === 'SKIP' ? '' : `${action}\0${name}\0${detail}\n`,
    );
    this.#hash.update(lines.join(''));
  }

  digest(): string {
    return this.#hash.digest('base64url');
  }
}
