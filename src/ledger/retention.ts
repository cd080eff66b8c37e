import { nonBlank, type Properties } from '../model/properties.js';
import { parseDuration, refuseCapitalM } from '../support/duration.js';

/** How long the files of a dropped table, or of a create that never finished, wait before they are deleted. */
export function retentionOf(catalogProperties: Properties): number {
  return parseDuration(nonBlank(catalogProperties['drop-retention']) ?? '0', 'The property drop-retention');
}

/** A value that is stored already is read as it always was, so that it does not block other changes. */
export function checkRetention(catalogProperties: Properties, before: Properties | undefined): void {
  retentionOf(catalogProperties);
  const text = catalogProperties['drop-retention'] ?? '';
  if (text !== before?.['drop-retention']) refuseCapitalM(text, 'The property drop-retention');
}
