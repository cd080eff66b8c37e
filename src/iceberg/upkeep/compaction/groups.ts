// Which files are rewritten together, and whether such a plan still holds.
import { fileKey, type TableFile } from '../../../formats/iceberg/files/entries.js';
import type { Long } from '../../../formats/iceberg/values.js';
import type { LiveFile, LiveFiles, Partition } from './live-files.js';
import type { RewriteRules } from './rules.js';

/** DuckDB writes no smaller row groups, so a file of a few of them cannot be split any finer. */
export const MIN_ROW_GROUP_ROWS = 2048;

/** Data files of one partition, oldest first, and the delete files that may apply to them. */
export interface Group {
  readonly files: readonly [LiveFile, ...LiveFile[]];
  readonly deletes: readonly LiveFile[];
}

interface GroupLimits {
  readonly bytes: number;
  readonly files: number;
}

export const sizeOf = (files: readonly TableFile[]): number =>
  files.reduce((sum, { size, vectorSize }) => sum + (vectorSize ?? size), 0);

export const rowsOf = (files: readonly { readonly records: number }[]): number =>
  files.reduce((sum, { records }) => sum + records, 0);

function hasManyDeletes(live: LiveFiles, file: LiveFile, rules: RewriteRules): boolean {
  const deletes = live.deletesOf([file]);
  const positions = rowsOf(deletes.filter(({ target }) => target !== undefined));
  return (
    deletes.length >= rules.deleteFileThreshold || (positions > 0 && positions >= rules.deleteRatio * file.records)
  );
}

function pack(files: readonly LiveFile[], limits: GroupLimits): [LiveFile, ...LiveFile[]][] {
  const sets: [LiveFile, ...LiveFile[]][] = [];
  let bytes = 0;
  for (const file of files) {
    const last = sets.at(-1);
    bytes += file.size;
    if (last && last.length < limits.files && bytes <= limits.bytes) last.push(file);
    else {
      sets.push([file]);
      bytes = file.size;
    }
  }
  return sets;
}

export function planGroups(live: LiveFiles, { data }: Partition, rules: RewriteRules, limits: GroupLimits): Group[] {
  const isTooLarge = ({ size, records }: LiveFile): boolean => size > rules.max && records > 2 * MIN_ROW_GROUP_ROWS;
  const candidates = data
    .filter(({ path }) => !live.repeated.has(path))
    .filter(
      (file) => rules.rewriteAll || file.size < rules.min || isTooLarge(file) || hasManyDeletes(live, file, rules),
    )
    .sort((a, b) => Number(a.sequence) - Number(b.sequence));
  const areEnough = candidates.length >= rules.minInputFiles || sizeOf(candidates) > rules.target;
  return pack(candidates, limits)
    .map((files) => ({ files, deletes: live.deletesOf(files) }))
    .filter(
      ({ files, deletes }) =>
        rules.rewriteAll || deletes.length > 0 || files.some(isTooLarge) || (areEnough && files.length > 1),
    );
}

const identity = (file: LiveFile): string => `${file.sequence} ${file.firstRowId} ${fileKey(file)}`;

/**
 * Whether a group that was planned at the sequence number `planned` has the same rows in `now`. This compares states
 * and not history, so it holds through rollbacks, and when the snapshots in between have expired.
 */
export function stillHolds({ files, deletes }: Group, planned: Long, now: LiveFiles): boolean {
  const isUnchanged = (file: LiveFile): boolean => {
    const current = now.data.get(file.path);
    return current !== undefined && identity(current) === identity(file) && !now.repeated.has(file.path);
  };
  if (!files.every(isUnchanged)) return false;
  // New files keep the planned sequence number, so later equality deletes apply to them as they did to the old ones.
  const current = now
    .deletesOf(files)
    .filter((each) => each.content !== 'equality-deletes' || each.sequence <= planned);
  const applied = new Set(deletes.map(identity));
  return new Set(current.map(identity)).size === applied.size && current.every((each) => applied.has(identity(each)));
}

/** Whether a partition is one of `wanted`, or lies below one. */
export function isAmong(label: string, wanted: readonly string[]): boolean {
  return wanted.some((each) => label === each || label.startsWith(`${each}/`));
}
