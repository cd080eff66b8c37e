// The events of the entity tree.
import type { BeforeAndAfter, EntityChanges } from '../events/entity-changes.js';
import type { SnapshotChanges } from '../formats/iceberg/snapshot-changes.js';
import type { EntityKind } from '../model/names.js';
import type { KeepReason } from './drop-plan.js';

/** What a new version of a table or view does. */
export type CommitAction = 'commit' | 'alter' | 'refresh' | 'register' | 'convert';

interface Changed extends EntityChanges, SnapshotChanges {
  /** The name before a rename. */
  readonly from?: string;
  readonly moved?: BeforeAndAfter<string>;
}

interface Created extends Changed {
  readonly location?: string;
}

/** A metalake, catalog or schema has none of this. */
interface Dropped {
  readonly locations: readonly { readonly location: string; readonly keptBecause: KeepReason | undefined }[];
  /** When the files are deleted, and the table can no longer be restored. */
  readonly dueAt: number;
}

type Of<Verb extends string, Detail> = Record<`${EntityKind}.${Verb}`, Detail>;

declare module '../events/record.js' {
  interface EventDetails
    extends Of<'create' | 'register', Created>,
      Of<'commit' | 'alter' | 'refresh' | 'rename' | 'convert', Changed>,
      Of<'enable' | 'disable' | 'protect' | 'unprotect', undefined>,
      Of<'drop' | 'purge', Dropped | undefined>,
      Of<'undrop', { readonly from: string } | undefined> {}
}
