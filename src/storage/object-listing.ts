import { BATCH_SIZE } from './batches.js';
import type { ObjectRequest } from './object-requests.js';
import type { FileInfo } from './storage.js';

export interface Listing extends ObjectRequest {
  readonly prefix: string;
  readonly delimiter?: '/';
  /** A small first page, for callers that stop at the first key. */
  readonly firstPageSize?: number;
}

export type ListedObject = FileInfo & { readonly name: string };

/** One page of a listing. Names are relative to the prefix that was listed. */
export interface Page {
  readonly objects: readonly ListedObject[];
  /** Those that a delimiter stands for, and on Azure those that exist in their own right. */
  readonly directories: readonly string[];
}

/** What a store answered, with whole keys. */
export interface PageAnswer {
  readonly objects: readonly { readonly key?: string; readonly size?: number; readonly modifiedAt?: number }[];
  readonly directories: readonly (string | undefined)[];
  /** Undefined on the last page. */
  readonly nextToken: string | undefined;
}

/** Where a listing has got to. It refuses an answer that only looks right, since a wrong key can cost a file. */
export class PageCursor {
  readonly #listing: Listing;
  readonly #seen = new Set<string>();
  #token: string | undefined;

  constructor(listing: Listing) {
    this.#listing = listing;
  }

  /** Undefined before the first page, and after the last. */
  get token(): string | undefined {
    return this.#token;
  }

  get pageSize(): number {
    return (this.#token === undefined && this.#listing.firstPageSize) || BATCH_SIZE;
  }

  advance({ objects, directories, nextToken }: PageAnswer): Page {
    if (nextToken && this.#seen.has(nextToken)) throw new Error('the listing goes round in a circle');
    const page = {
      objects: objects.map(({ key, size = Number.NaN, modifiedAt = Number.NaN }) => {
        // With no date, a new file would look old enough to be an orphan.
        if (Number.isNaN(size + modifiedAt)) throw new Error(`the listing gives no size or date for '${key}'`);
        return { name: this.#nameOf(key), size, modifiedAt };
      }),
      directories: directories.map((key) => this.#nameOf(key).replace(/\/$/, '')),
    };
    if (nextToken) this.#seen.add(nextToken);
    this.#token = nextToken || undefined;
    return page;
  }

  #nameOf(key: string | undefined): string {
    const { prefix } = this.#listing;
    if (!key?.startsWith(prefix)) throw new Error(`the listing holds the key '${key ?? ''}', which lies elsewhere`);
    return key.slice(prefix.length);
  }
}
