import type { TableLayout } from '../model/columns.js';
import type { Table } from '../model/entity.js';
import { invalid } from '../model/errors.js';
import type { Properties } from '../model/properties.js';

/** A table that does not exist yet. */
export interface TableDraft {
  readonly properties: Properties;
  readonly layout: TableLayout;
  readonly data: Table['data'];
  /** The location that the caller asked for, if any. */
  readonly location?: string;
  readonly existingData: boolean;
}

/** Parts of a table to replace. */
export type TableParts = Partial<Pick<Table, 'properties' | 'layout' | 'data'>>;

export interface OwnFile {
  readonly location: string;
  readonly size?: number;
}

export interface NeededFiles {
  /** Names a part of the table that never changes, such as a manifest. It has no blanks. */
  readonly source: string;
  /** As their writers spelled them. */
  readonly files: readonly string[];
  /** The table can be read without them, as it can without its earlier metadata files. */
  readonly dispensable: boolean;
}

export interface NeededFilesReader {
  /** What an earlier reading returned, if it met nothing unreadable. These sources are not read again. */
  readonly known: ReadonlySet<string>;
  readonly signal: AbortSignal;
  /** Leaves out the snapshots, for whoever asks only about metadata files. */
  readonly metadataOnly?: boolean;
  visit(needed: NeededFiles): Promise<void>;
  /** Throws to end the reading. Otherwise it goes on with the rest. */
  onUnreadable(error: unknown): void;
}

/** What the catalog asks of a table's format. A format that leaves a method out has nothing to add. */
export interface TableFormat {
  /** In lower case. */
  readonly name: string;
  /** A drop that is not a purge leaves the files, even in an owned location. */
  readonly keepsFilesOnDrop?: boolean;
  /** Refuses a create before any location is asked for, or fills in its defaults. `callerWrites`: no `initialize`. */
  check?(draft: TableDraft, callerWrites?: boolean): TableParts | undefined;
  /** Runs once the location is claimed, to write a new table's first files or to read those of an existing one. */
  initialize?(
    draft: TableDraft & { readonly location: string; readonly owned: boolean },
    signal: AbortSignal,
  ): Promise<TableParts | undefined>;
  /** What the files say now, when it differs from the record. A load stores the result. */
  refresh?(table: Table, signal: AbortSignal): Promise<TableParts | undefined>;
  /** Refuses a change that came through `CatalogTables.alter`. Renames and comments come here too. */
  checkAlter?(before: Table, after: Table): void;
  /**
   * Shows `visit` the files that are provably this table's, in the order to delete them, or throws. Without it, an
   * adopted location cannot be purged.
   */
  ownFiles?(table: Table, signal: AbortSignal, visit: (files: readonly OwnFile[]) => Promise<void>): Promise<void>;
  /**
   * For a format whose tables may name files anywhere: shows the reader what the table needs, and returns the sources
   * that it has now. Without it, a table needs only what lies in its own locations.
   */
  neededFiles?(table: Table, reader: NeededFilesReader): Promise<Set<string>>;
  /**
   * For a format that keeps earlier versions: shows `visit` the files of the current one. Usage counts the other files
   * in the table's locations as history. Without it, they all count as live.
   */
  currentFiles?(table: Table, signal: AbortSignal, visit: (files: readonly string[]) => Promise<void>): Promise<void>;
}

export class Formats {
  readonly #formats = new Map<string, TableFormat>();

  add(...formats: TableFormat[]): void {
    for (const format of formats) this.#formats.set(format.name, format);
  }

  all(): TableFormat[] {
    return [...this.#formats.values()];
  }

  get(name: string): TableFormat {
    const format = this.#formats.get(name.trim().toLowerCase());
    if (format) return format;
    throw invalid(`Unsupported table format: ${name}. Use one of: ${[...this.#formats.keys()].sort().join(', ')}`);
  }
}
