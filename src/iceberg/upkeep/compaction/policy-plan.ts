// Which partitions to compact: Gravitino's trigger and score, less those that a rewrite would leave as they are.
import { createHash } from 'node:crypto';
import type { CompactionContent } from '../../../client/policy-content.js';
import type { FileTally, PartitionFiles } from '../../../formats/iceberg/files/measure.js';
import type { Properties } from '../../../model/properties.js';
import { parseSize } from '../../../support/bytes.js';
import { plural } from '../../../support/plural.js';
import { dataFileMse } from '../file-statistics.js';
import { bytesToRewrite } from './engine.js';
import { type RewriteRules, rewriteRules, withTargetSize } from './rules.js';
import { whereClause } from './where-clause.js';

/** Well below the 128 KiB that Linux allows one argument. */
const MAX_WHERE_LENGTH = 60_000;

/** A policy's options for a rewrite, its target size among them. */
export function policyOptions({ rewriteOptions, targetSize }: CompactionContent): Properties {
  return withTargetSize(rewriteOptions, targetSize === undefined ? undefined : parseSize(targetSize, 'targetSize'));
}

/** Errs towards yes for deletes, whose data files are not known here. */
function canImprove(files: FileTally, rules: RewriteRules): boolean {
  if (files.dataFiles === 0) return false;
  const misfits = files.dataFileSizes.filter((size) => size < rules.min || size > rules.max);
  const bytes = misfits.reduce((sum, size) => sum + size, 0);
  if (bytes > rules.max) return true;
  if (misfits.length > 1 && (misfits.length >= rules.minInputFiles || bytes > rules.target)) return true;
  // Even then not a lone small file, which would come out as a lone small file again, for ever.
  if (rules.rewriteAll && misfits.length > 1) return true;
  if (files.deleteFiles === 0) return false;
  if (rules.rewriteAll || files.deleteFiles >= rules.deleteFileThreshold) return true;
  return files.positionDeletes > 0 && files.positionDeletes >= rules.deleteRatio * files.fewestRecordsInAFile;
}

/** Changes whenever the partition's files do. */
function fingerprint({ key, files }: PartitionFiles): string {
  const state = JSON.stringify([key, files.dataFiles, files.deleteFiles, files.bytes, files.records]);
  return createHash('sha256').update(state).digest('base64url').slice(0, 12);
}

export interface CompactionPlan {
  /** Best first. Empty when no run is called for. */
  readonly partitions: readonly PartitionFiles[];
  readonly score: number;
  readonly whereClause: string;
  readonly reason: string;
  /** What `tried` becomes once the run has succeeded. */
  readonly tried: readonly string[];
}

interface Scored {
  readonly partition: PartitionFiles;
  readonly score: number;
}

function scoreTriggered(
  partitions: readonly PartitionFiles[],
  content: CompactionContent,
  rules: RewriteRules,
): Scored[] {
  const ideal = content.targetSize === undefined ? undefined : rules.target;
  return partitions.flatMap((partition) => {
    const mse = dataFileMse(partition.files, ideal);
    const deletes = partition.files.deleteFiles;
    const score = Math.trunc(
      mse * Number(content.dataFileMseWeight) + deletes * Number(content.deleteFileNumberWeight),
    );
    const triggered = mse >= content.minDataFileMse || deletes >= content.minDeleteFileNumber;
    return triggered && score > 0 ? [{ partition, score }] : [];
  });
}

function whyNot(triggered: readonly Scored[], improvable: readonly Scored[], rules: RewriteRules): string {
  if (triggered.length === 0) return 'its files do not meet the trigger';
  if (improvable.length > 0) return 'an earlier run could not improve these same files';
  if (triggered.some(({ partition }) => partition.files.deleteFiles > 0)) {
    return 'it has too few small files and deleted rows for a rewrite. The option delete-file-threshold=1 rewrites any file with deletes';
  }
  if (triggered.every(({ partition }) => partition.files.dataFiles === 1))
    return 'a lone small file cannot be improved';
  return `a rewrite needs ${rules.minInputFiles} small files in one partition (the option min-input-files)`;
}

function describe(chosen: readonly PartitionFiles[], candidates: number): string {
  const sum = (count: (files: FileTally) => number): number => chosen.reduce((all, { files }) => all + count(files), 0);
  const dataFiles = sum((files) => files.dataFiles);
  const deletes = sum((files) => files.deleteFiles);
  const parts = [plural(dataFiles, 'data file')];
  if (deletes > 0) parts.push(`and ${plural(deletes, 'delete file')}`);
  if (chosen.some(({ values }) => values.length > 0)) parts.push(`in ${plural(chosen.length, 'partition')}`);
  parts.push('can be compacted');
  const later = candidates - chosen.length;
  return parts.join(' ') + (later > 0 ? `, with ${later} more left for a later run` : '');
}

/**
 * `tried` has the fingerprints of partitions as earlier successful runs found them. Partitions after the first are
 * chosen only while their files fit in `maxBytes`.
 */
export function planCompaction(
  partitions: readonly PartitionFiles[],
  content: CompactionContent,
  tableProperties: Properties,
  tried: readonly string[] = [],
  maxBytes = Number.POSITIVE_INFINITY,
): CompactionPlan {
  const rules = rewriteRules(policyOptions(content), tableProperties);
  const triggered = scoreTriggered(partitions, content, rules);
  const improvable = triggered.filter(({ partition }) => canImprove(partition.files, rules));
  const known = new Set(tried);
  const untried = improvable.filter(({ partition }) => !known.has(fingerprint(partition)));
  const stuck = improvable.map(({ partition }) => fingerprint(partition)).filter((print) => known.has(print));
  if (untried.length === 0) {
    return { partitions: [], score: 0, whereClause: '', reason: whyNot(triggered, improvable, rules), tried: stuck };
  }

  let best = untried.sort((a, b) => b.score - a.score).slice(0, Number(content.maxPartitionNum));
  let room = maxBytes;
  best = best.filter(({ partition }, i) => {
    room -= bytesToRewrite(partition.files, rules);
    return room >= 0 || i === 0;
  });
  const select = (): string => whereClause(best.map(({ partition }) => partition.values));
  while (best.length > 1 && select().length > MAX_WHERE_LENGTH) best = best.slice(0, best.length / 2);
  const chosen = best.map(({ partition }) => partition);
  return {
    partitions: chosen,
    score: Math.trunc(best.reduce((sum, { score }) => sum + score, 0) / best.length),
    whereClause: select(),
    reason: describe(chosen, untried.length),
    tried: [...stuck, ...chosen.map(fingerprint)],
  };
}
