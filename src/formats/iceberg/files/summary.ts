import type { Properties } from '../../../model/properties.js';
import type { Snapshot, TableMetadata } from '../metadata.js';
import type { ListedManifest, TableFile } from './entries.js';
import { partitionKey, typedPartitionColumns } from './partition-fields.js';

const isData = ({ content }: TableFile): boolean => content === 'data';
const isPosition = ({ content }: TableFile): boolean => content === 'position-deletes';
const isEquality = ({ content }: TableFile): boolean => content === 'equality-deletes';
const isVector = ({ format }: TableFile): boolean => format === 'PUFFIN';

/** What a summary counts, what each file adds to it, the word for taking it away, and whether it has a total. */
const measures: readonly [name: string, of: (file: TableFile) => number | boolean, gone: string, total?: true][] = [
  ['data-files', isData, 'deleted'],
  ['delete-files', (file) => !isData(file), 'removed'],
  ['position-delete-files', (file) => isPosition(file) && !isVector(file), 'removed'],
  ['equality-delete-files', isEquality, 'removed'],
  ['dvs', isVector, 'removed'],
  ['records', (file) => isData(file) && file.records, 'deleted', true],
  ['files-size', (file) => file.vectorSize ?? file.size, 'removed', true],
  ['position-deletes', (file) => isPosition(file) && file.records, 'removed', true],
  ['equality-deletes', (file) => isEquality(file) && file.records, 'removed', true],
];

interface SummarizedChange {
  readonly parent: Snapshot | undefined;
  readonly added: readonly TableFile[];
  readonly removed: readonly TableFile[];
  /** Those of the new snapshot. */
  readonly manifests: readonly ListedManifest[];
}

function countPartitions(metadata: TableMetadata, files: readonly TableFile[]): number {
  const specIds = new Set(files.map(({ specId }) => specId));
  const columns = new Map([...specIds].map((id) => [id, typedPartitionColumns(metadata, id)]));
  return new Set(files.map((file) => partitionKey(columns.get(file.specId) ?? [], file))).size;
}

/** The counts of a snapshot's summary. A total that the parent lacks is left out, since it cannot be known. */
export function summaryCounts(metadata: TableMetadata, change: SummarizedChange): Properties {
  const { parent, added, removed, manifests } = change;
  const summary: Record<string, string> = {};
  for (const [name, of, gone, hasTotal] of measures) {
    const sum = (files: readonly TableFile[]): number => files.reduce((total, file) => total + Number(of(file)), 0);
    const [more, fewer] = [sum(added), sum(removed)];
    if (more > 0) summary[`added-${name}`] = String(more);
    if (fewer > 0) summary[`${gone}-${name}`] = String(fewer);
    const before = parent ? Number.parseInt(parent.summary?.[`total-${name}`] ?? '', 10) : 0;
    if (hasTotal && before + more - fewer >= 0) summary[`total-${name}`] = String(before + more - fewer);
  }
  const liveFiles = (deletes: boolean): number =>
    manifests.reduce((sum, each) => sum + (each.holdsDeletes === deletes ? (each.liveFiles ?? 0) : 0), 0);
  return {
    ...summary,
    'total-data-files': String(liveFiles(false)),
    'total-delete-files': String(liveFiles(true)),
    'changed-partition-count': String(countPartitions(metadata, [...added, ...removed])),
  };
}
