import { randomBytes, randomUUID } from 'node:crypto';
import { LakewardenError, unsupported } from '../../../model/errors.js';
import { joinLocation } from '../../../model/location.js';
import type { Properties } from '../../../model/properties.js';
import type { Cancellable, Storage } from '../../../storage/storage.js';
import { chunks } from '../../../support/chunks.js';
import { groupBy } from '../../../support/group-by.js';
import { forEachInParallel } from '../../../support/parallel.js';
import { currentSnapshot, MAIN_BRANCH, type Snapshot, type TableMetadata } from '../metadata.js';
import { metadataFolder } from '../properties.js';
import type { TableUpdate } from '../updates.js';
import { type Long, toLong } from '../values.js';
import {
  type Entry,
  fileKey,
  type ListedManifest,
  type LiveEntry,
  onlyTarget,
  readListedManifests,
  readLiveEntries,
  type TableFile,
} from './entries.js';
import { encodeManifest, encodeManifestList } from './manifest-writer.js';
import { summaryCounts } from './summary.js';

/** About 8 MB, Iceberg's usual size for a manifest, for a table of a few dozen columns. */
const FILES_PER_MANIFEST = 10_000;
const PARALLEL_READS = 8;

export interface SnapshotChange {
  readonly operation: 'append' | 'replace' | 'overwrite' | 'delete';
  readonly added?: readonly TableFile[];
  /** By `fileKey`, which for all but a deletion vector is the path. Deletes that are about only these go with them. */
  readonly removed?: ReadonlySet<string>;
  /** For added files that stand in for older ones. Without it they take the new snapshot's sequence number. */
  readonly dataSequence?: Long;
  /** Joins small manifests, as many as fit in one. */
  readonly mergeManifests?: boolean;
  /** Further entries for the summary. */
  readonly summary?: Properties;
}

export interface NextSnapshot {
  readonly snapshot: Snapshot;
  /** Add the snapshot, and make it the current one. */
  readonly updates: readonly TableUpdate[];
  readonly manifests: readonly ListedManifest[];
  readonly removed: readonly LiveEntry[];
}

/** Another commit has done away with what a change was planned on. Plan it again. */
export class PlanOutdated extends LakewardenError {
  constructor(reason: string) {
    super('conflict', `Another commit got in the way: ${reason}`);
  }
}

/** What takes the place of some of the parent's manifests. `written` is absent if they stay as they are. */
interface Outcome {
  readonly sources: readonly string[];
  readonly written?: readonly ListedManifest[];
  readonly removed: readonly LiveEntry[];
}

/** After an upgrade to format version 3, the next commit gives row ids to a manifest that keeps its path. */
const sourceOf = ({ path, firstRowId }: ListedManifest): string => `${firstRowId} ${path}`;

/** Sets of manifests that would fit in one. */
export function packManifests(manifests: readonly ListedManifest[]): ListedManifest[][] {
  return groupBy(manifests, (each) => `${each.specId} ${each.holdsDeletes}`).flatMap((alike) => {
    const sets: ListedManifest[][] = [];
    let room = 0;
    for (const manifest of alike) {
      const files = manifest.liveFiles ?? FILES_PER_MANIFEST;
      if (files > room) room = FILES_PER_MANIFEST;
      if (room === FILES_PER_MANIFEST) sets.push([]);
      sets.at(-1)?.push(manifest);
      room -= files;
    }
    return sets;
  });
}

/** Gives out row ids to the data manifests that have none, as format version 3 asks of each snapshot. */
function withRowIds(manifests: readonly ListedManifest[], first: Long): { manifests: ListedManifest[]; rows: number } {
  let rows = 0;
  const numbered = manifests.map((manifest) => {
    if (manifest.holdsDeletes || manifest.firstRowId !== undefined) return manifest;
    const firstRowId = toLong(BigInt(first) + BigInt(rows));
    rows += (manifest.counts?.addedRows ?? 0) + (manifest.counts?.existingRows ?? 0);
    return { ...manifest, firstRowId };
  });
  return { manifests: numbered, rows };
}

/**
 * Writes the manifests and the list of the snapshot that follows a table's current one. Call `write` again with newer
 * metadata if another commit came first: it reads and writes only what that commit changed.
 */
export class SnapshotWriter {
  readonly #storage: Pick<Storage, 'read' | 'create'>;
  readonly #change: SnapshotChange;
  readonly #options: Cancellable;
  readonly #id = toLong(randomBytes(8).readBigUInt64BE() >> 1n);
  readonly #name = randomUUID();
  #version: number | undefined;
  #added: readonly ListedManifest[] | undefined;
  #outcomes: Outcome[] = [];
  /** Every file that was written, in all attempts. */
  readonly #files: string[] = [];

  constructor(storage: Pick<Storage, 'read' | 'create'>, change: SnapshotChange, options: Cancellable = {}) {
    this.#storage = storage;
    this.#change = change;
    this.#options = options;
  }

  /** Throws `PlanOutdated` if a file to remove is no longer in the table. */
  async write(metadata: TableMetadata): Promise<NextSnapshot> {
    const version = metadata['format-version'];
    this.#version ??= version;
    if (version !== this.#version) throw new PlanOutdated('the format version has changed');
    if (metadata.properties['encryption.key-id']) throw unsupported('The server cannot write to an encrypted table');
    const { operation, added = [], dataSequence, summary } = this.#change;
    const parent = currentSnapshot(metadata);
    const before = parent ? await readListedManifests(this.#storage, parent, this.#options) : [];
    const carried = await this.#carryOver(metadata, before);
    const removed = this.#outcomes.flatMap((outcome) => outcome.removed);
    const found = new Set(removed.map(({ file }) => fileKey(file)));
    for (const key of this.#change.removed ?? []) {
      if (!found.has(key)) throw new PlanOutdated(`${key.split('\0')[0]} is no longer in the table`);
    }
    this.#added ??= await this.#writeManifests(
      metadata,
      added.map((file) => ({ status: 'added', snapshotId: this.#id, dataSequence, file })),
    );
    const all = [...this.#added, ...carried];
    const { manifests, rows } = version > 2 ? withRowIds(all, metadata['next-row-id']) : { manifests: all, rows: 0 };
    const counts = summaryCounts(metadata, { parent, added, removed: removed.map(({ file }) => file), manifests });
    const list = this.#newFile(metadata, `snap-${this.#id}-${this.#files.length}-${this.#name}.avro`);
    const snapshot: Snapshot = {
      ...(version > 1 && { 'sequence-number': toLong(BigInt(metadata['last-sequence-number']) + 1n) }),
      'snapshot-id': this.#id,
      ...(parent && { 'parent-snapshot-id': parent['snapshot-id'] }),
      'timestamp-ms': Math.max(Date.now(), metadata['snapshot-log'].at(-1)?.['timestamp-ms'] ?? 0),
      summary: { operation, ...counts, ...summary },
      'manifest-list': list,
      'schema-id': metadata['current-schema-id'],
      ...(version > 2 && { 'first-row-id': metadata['next-row-id'], 'added-rows': rows }),
    };
    await this.#create(list, await encodeManifestList(version, snapshot, manifests));
    const ref = { ...metadata.refs[MAIN_BRANCH], type: 'branch', 'snapshot-id': this.#id } as const;
    const updates = [
      { action: 'add-snapshot', snapshot },
      { action: 'set-snapshot-ref', 'ref-name': MAIN_BRANCH, ...ref },
    ] as const;
    return { snapshot, updates, manifests, removed };
  }

  /** The files that were written in vain: all of them, unless an attempt was committed. */
  leftovers(committed?: NextSnapshot): string[] {
    const used = new Set([
      committed?.snapshot['manifest-list'],
      ...(committed?.manifests ?? []).map(({ path }) => path),
    ]);
    return this.#files.filter((file) => !used.has(file));
  }

  /** The parent's manifests, less the removed files. */
  async #carryOver(metadata: TableMetadata, before: readonly ListedManifest[]): Promise<ListedManifest[]> {
    const live = before.filter(({ liveFiles }) => liveFiles !== 0);
    const present = new Set(live.map(sourceOf));
    this.#outcomes = this.#outcomes.filter(({ sources }) => sources.every((source) => present.has(source)));
    const settled = new Set(this.#outcomes.flatMap(({ sources }) => sources));
    const open = live.filter((manifest) => !settled.has(sourceOf(manifest)));
    const sets = this.#change.mergeManifests ? packManifests(open) : open.map((manifest) => [manifest]);
    // A set that is merged is read in parallel itself, and may fill a manifest, so one at a time is held in memory.
    await forEachInParallel(sets, this.#change.mergeManifests ? 1 : PARALLEL_READS, async (set) => {
      this.#outcomes.push(await this.#settle(metadata, set));
    });
    const replaced = new Set(this.#outcomes.flatMap(({ sources, written }) => (written ? sources : [])));
    return [
      ...this.#outcomes.flatMap(({ written }) => written ?? []),
      ...live.filter((manifest) => !replaced.has(sourceOf(manifest))),
    ];
  }

  async #settle(metadata: TableMetadata, set: readonly ListedManifest[]): Promise<Outcome> {
    const sources = set.map(sourceOf);
    const keys = this.#change.removed ?? new Set();
    // A list of format version 1 may lack what newer lists must say of a manifest. Writing it anew supplies that.
    const mayStay = set.length === 1 && set.every(({ counts, snapshotId }) => counts && snapshotId !== undefined);
    if (mayStay && keys.size === 0) return { sources, removed: [] };
    const read: LiveEntry[][] = [];
    await forEachInParallel(set.entries(), PARALLEL_READS, async ([i, manifest]) => {
      read[i] = await readLiveEntries(this.#storage, manifest, this.#options);
    });
    const goes = ({ file }: LiveEntry): boolean => keys.has(fileKey(file)) || keys.has(onlyTarget(file) ?? '');
    const removed = read.flat().filter(goes);
    if (mayStay && removed.length === 0) return { sources, removed };
    const entries = read.flat().map(
      (entry): Entry => ({
        ...entry,
        ...(goes(entry) ? { status: 'deleted', snapshotId: this.#id } : { status: 'existing' }),
      }),
    );
    return { sources, removed, written: await this.#writeManifests(metadata, entries) };
  }

  async #writeManifests(metadata: TableMetadata, entries: readonly Entry[]): Promise<ListedManifest[]> {
    const manifests: ListedManifest[] = [];
    for (const alike of groupBy(entries, ({ file }) => `${file.specId} ${file.content === 'data'}`)) {
      for (const [first, ...rest] of chunks(alike, FILES_PER_MANIFEST)) {
        if (!first) continue;
        const path = this.#newFile(metadata, `${this.#name}-m${this.#files.length}.avro`);
        const { bytes, manifest } = await encodeManifest(metadata, path, this.#id, [first, ...rest]);
        await this.#create(path, bytes);
        manifests.push(manifest);
      }
    }
    return manifests;
  }

  #newFile(metadata: TableMetadata, name: string): string {
    const path = joinLocation(metadataFolder(metadata), name);
    this.#files.push(path);
    return path;
  }

  #create(path: string, bytes: Buffer): Promise<void> {
    return this.#storage.create(path, bytes, { ...this.#options, unseen: true });
  }
}
