// Which files are worth rewriting. The options have the names and meanings of Iceberg's `rewrite_data_files`.
import { wholeNumberProperty } from '../../../formats/iceberg/files/retention.js';
import { invalid } from '../../../model/errors.js';
import { isTrue, type Properties } from '../../../model/properties.js';

const DEFAULT_TARGET_BYTES = 512 * 1024 * 1024;
export const TARGET_OPTION = 'target-file-size-bytes';

/** Any other option is Spark's alone. */
export const SERVER_OPTIONS = [
  TARGET_OPTION,
  'min-file-size-bytes',
  'max-file-size-bytes',
  'min-input-files',
  'delete-file-threshold',
  'delete-ratio-threshold',
  'rewrite-all',
];

/** A rewrite in the server has no start-up to pay for, so it is worth less work than one on Spark. */
const SERVER_DEFAULTS = { 'min-input-files': '2', 'delete-file-threshold': '10' };

export interface RewriteRules {
  readonly target: number;
  readonly min: number;
  readonly max: number;
  readonly minInputFiles: number;
  readonly deleteFileThreshold: number;
  readonly deleteRatio: number;
  readonly rewriteAll: boolean;
}

export function rewriteRules(options: Properties, table: Properties): RewriteRules {
  const tableTarget = wholeNumberProperty(table, 'write.target-file-size-bytes', DEFAULT_TARGET_BYTES);
  const target = wholeNumberProperty(options, TARGET_OPTION, tableTarget);
  return {
    target,
    min: wholeNumberProperty(options, 'min-file-size-bytes', target * 0.75),
    max: wholeNumberProperty(options, 'max-file-size-bytes', target * 1.8),
    minInputFiles: wholeNumberProperty(options, 'min-input-files', 5),
    deleteFileThreshold: wholeNumberProperty(options, 'delete-file-threshold', Number.POSITIVE_INFINITY),
    deleteRatio: Number(options['delete-ratio-threshold'] ?? 0.3),
    rewriteAll: isTrue(options['rewrite-all']),
  };
}

/** The rules of a run in the server. Refuses options that it does not have, or that contradict each other. */
export function serverRules(options: Properties, table: Properties): RewriteRules {
  const unknown = Object.keys(options).find((key) => !SERVER_OPTIONS.includes(key));
  if (unknown) throw invalid(`The option ${unknown} is Spark's alone. The server has ${SERVER_OPTIONS.join(', ')}`);
  const rules = rewriteRules({ ...SERVER_DEFAULTS, ...options }, table);
  const { min, target, max, deleteRatio } = rules;
  if (!(min < target && target < max)) {
    throw invalid(
      `The target size, ${target}, must lie between min-file-size-bytes, ${min}, and max-file-size-bytes, ${max}`,
    );
  }
  if (!(deleteRatio > 0 && deleteRatio <= 1)) throw invalid('delete-ratio-threshold must be above 0, and at most 1');
  return rules;
}

export function withTargetSize(options: Properties, bytes: number | undefined): Properties {
  if (bytes === undefined) return options;
  if (TARGET_OPTION in options) throw invalid(`Give a target size or the option ${TARGET_OPTION}, not both`);
  return { ...options, [TARGET_OPTION]: String(bytes) };
}
