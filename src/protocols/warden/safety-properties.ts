import { distance } from 'fastest-levenshtein';
import { invalid } from '../../model/errors.js';
import { isFalse, isTrue, type Properties } from '../../model/properties.js';

const SWITCHES = ['external', 'gc.enabled'];
const plain = (key: string): string => key.toLowerCase().replace(/[^a-z]/g, '');

function meantBy(key: string): string | undefined {
  if (distance(plain(key), plain('quota.bytes')) <= 1) return 'quota.bytes';
  return [...SWITCHES, 'drop-retention'].find((known) => plain(known) === plain(key));
}

/** Any other property is stored as given, but a slip in one of these would cost files, or leave a quota unenforced. */
export function checkSafetyProperties(properties: Properties = {}): void {
  for (const [key, value] of Object.entries(properties)) {
    const meant = meantBy(key);
    if (meant && meant !== key) throw invalid(`The property '${key}' would have no effect. Did you mean ${meant}?`);
    if (SWITCHES.includes(key) && !isTrue(value) && !isFalse(value)) {
      throw invalid(`The property ${key} must be true or false, not '${value}'`);
    }
  }
}
