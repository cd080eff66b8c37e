// The table and view properties that the catalog itself acts on.
import { invalid } from '../../model/errors.js';
import { joinLocation } from '../../model/location.js';
import { isTrue, nonBlank, type Properties } from '../../model/properties.js';
import { withoutTrailingSlash } from './edit.js';

const CODEC = 'write.metadata.compression-codec';
const PREVIOUS_VERSIONS = 'write.metadata.previous-versions-max';
const METADATA_PATH = 'write.metadata.path';

/** Properties that send files to another folder. The last two are older names for the first, and Java still reads them. */
export const PATH_PROPERTIES = [
  'write.data.path',
  METADATA_PATH,
  'write.object-storage.path',
  'write.folder-storage.path',
];

/** Java reads these on every commit, so with a bad value it could not even commit the correction. */
const COUNTS = [
  PREVIOUS_VERSIONS,
  'commit.retry.num-retries',
  'commit.retry.min-wait-ms',
  'commit.retry.max-wait-ms',
  'commit.retry.total-timeout-ms',
];

interface Located {
  readonly location: string;
  readonly properties: Properties;
}

export function checkProperties(properties: Properties): void {
  const codec = properties[CODEC];
  if (codec !== undefined && !/^(none|gzip)$/i.test(codec))
    throw invalid(`${CODEC} must be none or gzip, not '${codec}'`);
  for (const key of COUNTS) {
    const value = properties[key];
    if (value !== undefined && !(/^\d+$/.test(value) && Number(value) < 2 ** 31)) {
      throw invalid(`${key} must be a whole number that is not negative, not '${value}'`);
    }
  }
}

export function previousVersionsMax(properties: Properties): number {
  const count = Number.parseInt(properties[PREVIOUS_VERSIONS] ?? '', 10);
  return Number.isNaN(count) ? 100 : Math.max(1, count);
}

export function deletesAfterCommit(properties: Properties): boolean {
  return isTrue(properties['write.metadata.delete-after-commit.enabled']);
}

export function metadataFolder({ location, properties }: Located): string {
  const custom = nonBlank(properties[METADATA_PATH]);
  return custom === undefined ? joinLocation(location, 'metadata') : withoutTrailingSlash(custom);
}

/** The counter at the start of a metadata file's name. */
export function fileCounter(file: string): number | undefined {
  const digits = /(?:^|\/)(\d{1,9})-[^/]*$/.exec(file)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Where the file after `previous` goes. `unique` makes its name one that was never used. */
export function nextMetadataFile(
  metadata: Located,
  previous: string | undefined,
  unique: string,
  defaultCodec: 'none' | 'gzip',
): string {
  const counter = String((fileCounter(previous ?? '') ?? -1) + 1).padStart(5, '0');
  const gzipped = (metadata.properties[CODEC] ?? defaultCodec).toLowerCase() === 'gzip';
  return joinLocation(metadataFolder(metadata), `${counter}-${unique}${gzipped ? '.gz' : ''}.metadata.json`);
}
