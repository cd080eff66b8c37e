// The import rules let only the ledger's gate, and the code that puts a storage together, see this file.
import type { Cancellable, Claim, Storage } from './storage.js';

export interface DeletingStorage extends Storage {
  /**
   * Deletes files and links that lie below the resolved directory `within`; missing ones are fine. Throws if one
   * lies outside it or is reached through a link, or if any deletion fails.
   */
  deleteFiles(within: string, files: readonly string[], options?: Cancellable): Promise<void>;
  /** Removes the local or Azure directories at and below a resolved one that hold no file. Never follows a link. */
  removeEmptyDirectories(resolved: string): Promise<void>;
}

/** What each kind of storage implements. */
export interface Store extends Omit<DeletingStorage, 'discardUnpublished' | 'rootExists' | 'findChange'> {
  findChange(claim: Claim): Promise<string | undefined>;
}
