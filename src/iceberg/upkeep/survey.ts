// Sorts the files in an Iceberg table's locations by what needs them.
import { readManifestList } from '../../formats/iceberg/files/manifests.js';
import { manifestsOf, namedFiles, visitManifests } from '../../formats/iceberg/files/reachable.js';
import { pointerOf } from '../../formats/iceberg/kinds.js';
import { currentSnapshot, type TableMetadata } from '../../formats/iceberg/metadata.js';
import { fileCounter } from '../../formats/iceberg/properties.js';
import type { Table } from '../../model/entity.js';
import { conflict, unavailable } from '../../model/errors.js';
import { contains, withSlash } from '../../model/location.js';
import { FileSet, liesBelow } from '../../storage/file-set.js';
import type { FileEntry, Storage } from '../../storage/storage.js';
import { FileCount } from '../../support/file-count.js';
import { HashSet } from '../../support/hash-set.js';
import type { UpkeepServices } from './services.js';

/** No commit takes this long from writing its metadata file to swapping it in. */
const COMMIT_TIME = 3_600_000;

/**
 * - `live`: the current snapshot and the current metadata file.
 * - `history`: what only other snapshots, branches and tags need, and the earlier metadata files in the log.
 * - `orphans`: nothing reaches them, and they are old enough to go.
 * - `recentOrphans`: nothing reaches them yet, but a writer may still commit them.
 * - `borrowed`: only another table needs them.
 * - `other`: hidden files, links, and files that the table may need under another path. They are never deleted.
 */
type FileUse = 'live' | 'history' | 'orphans' | 'recentOrphans' | 'borrowed' | 'other';

const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** Every file that a table's metadata reaches. */
class Reached {
  readonly live: FileSet;
  readonly history: FileSet;
  /** The names of those outside the table's locations. One inside with such a name may be the same file. */
  readonly namesElsewhere = new HashSet();
  readonly #locations: readonly string[];

  private constructor(storage: Storage, locations: readonly string[]) {
    this.live = new FileSet(storage);
    this.history = new FileSet(storage);
    this.#locations = locations;
  }

  /** Throws unless every manifest list and manifest was read whole. */
  static async read(
    storage: Storage,
    table: Table,
    metadata: TableMetadata,
    locations: readonly string[],
    signal: AbortSignal,
  ): Promise<Reached> {
    const reached = new Reached(storage, locations);
    const current = currentSnapshot(metadata);
    const ofCurrent = (entry: { readonly 'snapshot-id': unknown }): boolean =>
      entry['snapshot-id'] === current?.['snapshot-id'];
    const named = namedFiles({
      snapshots: metadata.snapshots.filter(ofCurrent),
      statistics: metadata.statistics.filter(ofCurrent),
      'partition-statistics': metadata['partition-statistics'].filter(ofCurrent),
    });
    await reached.#add(reached.live, [pointerOf(table).metadataLocation, ...named.keys()]);
    await reached.#add(reached.history, [...namedFiles(metadata).keys()]);
    const live = new Set((current ? await readManifestList(storage, current, { signal }) : []).map(({ path }) => path));
    const manifests = await manifestsOf(storage, metadata.snapshots, { signal });
    await visitManifests(storage, manifests.values(), { signal }, (files, { path }) =>
      reached.#add(live.has(path) ? reached.live : reached.history, [path, ...files.map((file) => file.path)]),
    );
    return reached;
  }

  useOf(location: string): FileUse | undefined {
    if (this.live.has(location)) return 'live';
    return this.history.has(location) ? 'history' : undefined;
  }

  async #add(set: FileSet, paths: readonly string[]): Promise<void> {
    await set.add(paths);
    for (const file of await set.locator.locate(paths)) {
      if (file && !this.#locations.some((location) => liesBelow(location, file)))
        this.namesElsewhere.add(baseName(file));
    }
  }
}

/** As in Hadoop, a name that starts with a dot or an underscore is hidden, unless it is a partition's directory. */
function isHidden(relativePath: string, metadata: TableMetadata): boolean {
  const isPartition = (segment: string): boolean =>
    metadata['partition-specs'].some(({ fields }) => fields.some(({ name }) => segment.startsWith(`${name}=`)));
  return relativePath.split('/').some((segment) => /^[._]/.test(segment) && !isPartition(segment));
}

interface SurveyOptions {
  /** A file that was written after this time is not yet an orphan. */
  readonly cutoff: number;
  readonly signal: AbortSignal;
  /** Sees the orphans, some at a time. It must not act on them unless the survey returns. */
  onOrphans?(files: readonly FileEntry[]): Promise<void>;
}

/** It is complete, or it throws. It holds no path in memory, so a table may have millions of files. */
export async function surveyLocations(
  { catalog, storage }: Pick<UpkeepServices, 'catalog' | 'storage'>,
  table: Table,
  metadata: TableMetadata,
  { cutoff, signal, onOrphans }: SurveyOptions,
): Promise<Record<FileUse, FileCount>> {
  const all = [...new Set((await catalog.tables.locations(table)).map(({ resolved }) => resolved))];
  const locations = all.filter((inner) => !all.some((outer) => outer !== inner && contains(outer, inner)));
  const reached = await Reached.read(storage, table, metadata, locations, signal);
  const pointer = pointerOf(table).metadataLocation;
  const committing = Date.now() - COMMIT_TIME;

  const useOf = ({ location, modifiedAt, link }: FileEntry, root: string): FileUse => {
    const use = reached.useOf(location);
    if (use) return use;
    const name = baseName(location);
    const isMarker = name === '' || name.endsWith('_$folder$') || name === 'version-hint.text';
    if (link || isMarker || reached.namesElsewhere.has(name)) return 'other';
    if (isHidden(location.slice(withSlash(root).length), metadata)) return 'other';
    // Whatever the age asked for, a commit that is under way keeps its metadata file.
    const isNext = /\.metadata\.json(\.gz)?$/.test(name) && (fileCounter(name) ?? -1) > (fileCounter(pointer) ?? -1);
    return modifiedAt >= (isNext ? Math.min(cutoff, committing) : cutoff) ? 'recentOrphans' : 'orphans';
  };
  /** A manifest may name a link, and the file behind it would then look unused. */
  const checkLink = async ({ location }: FileEntry): Promise<void> => {
    const target = await storage.resolve(location);
    if (reached.useOf(target) || !locations.some((each) => liesBelow(each, target))) return;
    throw conflict(`The table needs ${location}, which is a link to ${target}. Replace the link with the file`);
  };

  const [live, history, orphans, recentOrphans, borrowed, other] = Array.from({ length: 6 }, () => new FileCount());
  const counts = { live, history, orphans, recentOrphans, borrowed, other } as Record<FileUse, FileCount>;
  let [unseen] = await reached.live.locator.locate([pointer]);
  let refreshing: Promise<void> | undefined;
  for (const resolved of locations) {
    for await (const batch of storage.walk(resolved, { signal })) {
      const files = batch.map((file) => ({ file, use: useOf(file, resolved) }));
      const unreached = files.flatMap(({ file, use }) =>
        use === 'orphans' || use === 'recentOrphans' ? file.location : [],
      );
      if (unreached.length > 0) refreshing ??= catalog.references.refresh(signal);
      await refreshing;
      const needed = await catalog.references.borrowed({ table_id: table.id, resolved }, unreached);
      for (const { file, use } of files) {
        if (file.location === unseen) unseen = undefined;
        if (file.link && use !== 'other') await checkLink(file);
        if (!file.location.endsWith('/'))
          counts[needed.has(file.location) ? 'borrowed' : use].add(file.location, file.size);
      }
      await onOrphans?.(
        files.flatMap(({ file, use }) => (use === 'orphans' && !needed.has(file.location) ? file : [])),
      );
    }
  }
  // If the listing lacks a file that the table needs, it was cut short. A later commit may have deleted that file,
  // though, so this counts only if the file is still there.
  const missed = unseen;
  if (missed && locations.some((each) => liesBelow(each, missed)) && (await storage.stat(missed, { signal }))) {
    throw unavailable(`The listing of the table's files is incomplete: it lacks ${missed}`);
  }
  return counts;
}
