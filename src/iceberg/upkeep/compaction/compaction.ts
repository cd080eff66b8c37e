// One run of compaction inside the server: plan, rewrite, commit, and plan again for what a delete got in the way of.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { partitionLabel } from '../../../formats/iceberg/files/partition-values.js';
import type { TableMetadata } from '../../../formats/iceberg/metadata.js';
import type { Caller } from '../../../model/caller.js';
import type { Table } from '../../../model/entity.js';
import { conflict, hasType, invalid, unsupported } from '../../../model/errors.js';
import { formatName } from '../../../model/names.js';
import type { Properties } from '../../../model/properties.js';
import { formatBytes } from '../../../support/bytes.js';
import { plural } from '../../../support/plural.js';
import type { LoadedTable } from '../../iceberg.js';
import { discard, type SnapshotCommitter } from '../commit-snapshot.js';
import { type Committed, commitRewrites, type Rewritten } from './commit.js';
import { DuckDb } from './duckdb.js';
import { tableObstacle } from './engine.js';
import { type Group, isAmong, planGroups, rowsOf, sizeOf } from './groups.js';
import { isVector, type LiveFile, LiveFileReader, type LiveFiles } from './live-files.js';
import { rewriteGroup } from './rewrite.js';
import { type RewriteRules, serverRules } from './rules.js';
import { withManifestCache } from './run-storage.js';
import { makeScratchFolder, removeFolder } from './scratch.js';
import type { CompactionSettings } from './settings.js';
import { partitionValues } from './write-options.js';

const MAX_ROUNDS = 8;
const MAX_GROUP_FILES = 10_000;
const MIN_GROUP_FILES = 4;

interface CompactionRequest {
  readonly table: Table;
  /** Those of Iceberg's `rewrite_data_files` that the server has. */
  readonly options: Properties;
  /** Such as `region=eu/day=2026-01-31`, or the leading levels of that. None means the whole table. */
  readonly partitions: readonly string[];
  log(line: string): void;
}

type CompactionResult = Record<
  'rewrittenDataFiles' | 'addedDataFiles' | 'removedDeleteFiles' | 'rewrittenBytes' | 'addedBytes' | 'deletedRows',
  number
>;

const keyOf = ({ files }: Group): string => files[0].partitionKey;

export class Compaction {
  readonly #context: SnapshotCommitter;
  readonly #settings: CompactionSettings;
  readonly #caller: Caller;
  readonly #request: CompactionRequest;
  readonly #reader: LiveFileReader;
  /** Files that were written, and that no commit has taken up yet. */
  readonly #unpublished = new Set<string>();
  readonly #commits: Committed[] = [];
  #workplace: { readonly duckdb: DuckDb; readonly folder: string } | undefined;

  constructor(context: SnapshotCommitter, settings: CompactionSettings, caller: Caller, request: CompactionRequest) {
    this.#context = { ...context, storage: withManifestCache(context.storage) };
    this.#settings = settings;
    this.#caller = caller;
    this.#request = request;
    this.#reader = new LiveFileReader(this.#context.storage, caller.signal);
  }

  async run(): Promise<CompactionResult> {
    try {
      await this.#rounds();
    } catch (error) {
      // The commit may have landed, and then the table needs the new files.
      if (hasType(error, 'unknown-outcome')) this.#unpublished.clear();
      throw this.#explained(error);
    } finally {
      await this.#workplace?.duckdb.close();
      if (this.#workplace) await removeFolder(this.#workplace.folder);
      await discard(this.#context, [...this.#unpublished]);
    }
    const groups = this.#commits.flatMap((commit) => commit.groups);
    const [before, after] = [groups.flatMap(({ files }) => files), groups.flatMap(({ outputs }) => outputs)];
    if (this.#commits.length === 0) this.#request.log('Nothing to compact');
    return {
      rewrittenDataFiles: before.length,
      addedDataFiles: after.length,
      removedDeleteFiles: this.#commits.reduce((sum, { removedDeleteFiles }) => sum + removedDeleteFiles, 0),
      rewrittenBytes: sizeOf(before),
      addedBytes: sizeOf(after),
      deletedRows: rowsOf(before) - rowsOf(after),
    };
  }

  #explained(error: unknown): unknown {
    const name = formatName(this.#request.table.name);
    if (hasType(error, 'unsupported')) {
      return unsupported(`The server cannot compact ${name}: ${error.message}. Spark may: use --engine spark`);
    }
    if (!hasType(error, 'invalid') || !error.message.includes('Out of Memory')) return error;
    return invalid(
      `Compacting ${name} takes more than compaction.memory and compaction.scratchSize allow. ${error.message}`,
    );
  }

  /**
   * A delete spoils the whole group that it falls in. When that happens twice, the deletes are likely to go on, so the
   * groups get smaller: most of them then get through, and a later round merges those.
   */
  async #rounds(): Promise<void> {
    const { log } = this.#request;
    let unfinished: ReadonlySet<string> | undefined;
    let groupFiles = MAX_GROUP_FILES;
    for (let round = 1; round <= MAX_ROUNDS && unfinished?.size !== 0; round++) {
      const table = await this.#load();
      const rules = serverRules(this.#request.options, table.metadata.properties);
      const groups = this.#plan(table.metadata, await this.#reader.read(table.metadata), rules, groupFiles, unfinished);
      const rewritten: Rewritten[] = [];
      for (const group of groups) rewritten.push(await this.#rewrite(table.metadata, rules, group));
      const committed = new Set<Group>(await this.#commit(table, rewritten));
      const lost = rewritten.filter((group) => !committed.has(group));
      const cut = groups.filter(({ files }) => files.length === groupFiles);
      unfinished = new Set([...lost, ...cut].map(keyOf));
      if (lost.length === 0) continue;
      const lostFiles = lost.map(({ files }) => files.length);
      const total = lostFiles.reduce((sum, count) => sum + count);
      log(
        `Another commit changed rows among ${plural(total, 'file')} meanwhile${round < MAX_ROUNDS ? '. Planning again' : ''}`,
      );
      const largest = lostFiles.reduce((most, count) => Math.max(most, count));
      if (round > 1) groupFiles = Math.max(MIN_GROUP_FILES, Math.min(groupFiles, Math.ceil(largest / 4)));
    }
    if (unfinished?.size && this.#commits.every(({ groups }) => groups.length === 0)) {
      throw conflict(`Other commits changed the same files ${MAX_ROUNDS} times in a row. No data file was replaced`);
    }
  }

  async #load(): Promise<LoadedTable> {
    const { id, name } = this.#request.table;
    const table = await this.#context.iceberg.tables.load(this.#caller, name, 'write');
    if (table.entity.id !== id) throw conflict(`${formatName(name)} is now another table`);
    const obstacle = tableObstacle(table.metadata);
    if (obstacle) throw unsupported(obstacle);
    return table;
  }

  #plan(
    metadata: TableMetadata,
    live: LiveFiles,
    rules: RewriteRules,
    files: number,
    only?: ReadonlySet<string>,
  ): Group[] {
    const { maxSize, scratchSize } = this.#settings;
    const { partitions: wanted, log } = this.#request;
    const isWanted = (file: LiveFile): boolean => {
      if (only) return only.has(file.partitionKey);
      return wanted.length === 0 || isAmong(partitionLabel(partitionValues(metadata, file)), wanted);
    };
    const partitions = [...live.partitions.values()].filter(({ data: [first] }) => first && isWanted(first));
    if (!only && wanted.length > 0 && partitions.length === 0) log(`No partition with files is ${wanted.join(' or ')}`);
    // The scratch space holds a group, what it becomes, and as much again for what does not fit in memory.
    const limits = { files, bytes: Math.min(maxSize, scratchSize / 5, Math.max(4 * rules.target, 2 ** 30)) };
    const all = partitions
      .flatMap((partition) => planGroups(live, partition, rules, limits))
      .sort((a, b) => b.files.length + b.deletes.length - a.files.length - a.deletes.length);
    let room = maxSize;
    const chosen = all.filter((group, i) => {
      room -= sizeOf(group.files);
      return room >= 0 || i === 0;
    });
    for (const group of chosen) this.#checkAble([...group.files, ...group.deletes]);
    if (chosen.length < all.length) {
      const left = formatBytes(sizeOf(all.slice(chosen.length).flatMap((group) => group.files)));
      log(`Left ${left} for another run, since compaction.maxSize is ${formatBytes(maxSize)}`);
    }
    return chosen;
  }

  #checkAble(files: readonly LiveFile[]): void {
    const other = files.find((file) => (file.format !== 'PARQUET' && !isVector(file)) || file.keyMetadata);
    if (other) throw unsupported(`${other.path} is ${other.keyMetadata ? 'encrypted' : `an ${other.format} file`}`);
    if (sizeOf(files) > this.#settings.scratchSize / 4) {
      throw unsupported(
        `${formatBytes(sizeOf(files))} must be read together, which is over a quarter of compaction.scratchSize`,
      );
    }
  }

  async #rewrite(metadata: TableMetadata, rules: RewriteRules, group: Group): Promise<Rewritten> {
    const settings = this.#settings;
    const { signal } = this.#caller;
    if (!this.#workplace) {
      const folder = await makeScratchFolder(settings.scratchDir);
      const limits = {
        folder,
        memory: settings.memory,
        threads: settings.threads,
        spill: Math.floor(settings.scratchSize / 2),
      };
      this.#workplace = { folder, duckdb: new DuckDb(limits, signal) };
    }
    const folder = join(this.#workplace.folder, 'group');
    await mkdir(folder);
    const shop = {
      storage: this.#context.storage,
      duckdb: this.#workplace.duckdb,
      metadata,
      rules,
      settings,
      folder,
      signal,
    };
    const outputs = await rewriteGroup(shop, group, (path) => this.#unpublished.add(path));
    await removeFolder(folder);
    const label = partitionLabel(partitionValues(metadata, group.files[0]));
    const deletes = group.deletes.length > 0 ? ` with ${plural(group.deletes.length, 'delete file')}` : '';
    const [from, to] = [group.files, outputs].map(
      (files) => `${plural(files.length, 'file')} of ${formatBytes(sizeOf(files))}`,
    );
    this.#request.log(`Rewrote ${from}${deletes} as ${to}${label && ` in ${label}`}`);
    return { ...group, outputs };
  }

  /** Returns the groups that went in. The new files of the others are removed. */
  async #commit(table: LoadedTable, rewritten: readonly Rewritten[]): Promise<readonly Rewritten[]> {
    const commit = await commitRewrites(this.#context, this.#caller, table, this.#reader, rewritten);
    if (commit) {
      for (const { outputs } of commit.groups) for (const { path } of outputs) this.#unpublished.delete(path);
      this.#commits.push(commit);
      const { before, after } = commit.manifests;
      this.#request.log(
        `Committed the snapshot ${commit.snapshotId}, with ${plural(after, 'manifest')} in place of ${before}`,
      );
    }
    await discard(this.#context, [...this.#unpublished]);
    this.#unpublished.clear();
    return commit?.groups ?? [];
  }
}
