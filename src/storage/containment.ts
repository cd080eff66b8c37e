import { invalid } from '../model/errors.js';
import { contains, normalizeLocation, objectLocation, parseLocation, withSlash } from '../model/location.js';

/**
 * Refuses a deletion unless the file lies below `within`. An object's key is deleted as it is spelled, while some stores
 * resolve `..`, so it must lie there in both readings. The directory's own marker counts as lying below it.
 */
export function checkWithin(within: string, file: string): void {
  const directory = normalizeLocation(within);
  const normalized = normalizeLocation(file);
  const parsed = parseLocation(file);
  const spelled = parsed.scheme === 'file' ? normalized : objectLocation(parsed);
  const prefix = withSlash(directory);
  // Without a key, a store would read the request as one to delete the bucket.
  const isBucket = parsed.scheme !== 'file' && parsed.key === '';
  if (isBucket || !spelled.startsWith(prefix) || !contains(directory, normalized)) {
    throw invalid(`Refusing to delete ${file}, which lies outside ${within}`);
  }
}
