import { nonBlank, type Properties } from '../model/properties.js';
import { parseDuration } from '../support/duration.js';

/** How long the files of a dropped table, or of a create that never finished, wait before they are deleted. */
export function retentionOf(catalogProperties: Properties): number {
  return parseDuration(nonBlank(catalogProperties['drop-retention']) ?? '0', 'The property drop-retention');
}
