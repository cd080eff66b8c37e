import { invalid } from './errors.js';
import { isPrintable } from './names.js';

/** The scheme that a normalized location has on S3, on Azure and on Google Cloud Storage. */
export type ObjectScheme = 's3' | 'abfss' | 'gs';

export interface ObjectLocation {
  readonly scheme: ObjectScheme;
  /** On Azure, `container@account.dfs.core.windows.net`, whichever of the account's two hosts the location named. */
  readonly bucket: string;
  readonly key: string;
}

/** A location taken apart. As in Hadoop, `%` is an ordinary character. */
type ParsedLocation = { readonly scheme: 'file'; readonly path: string } | ObjectLocation;

const OBJECT_SCHEMES = new Map<string, ObjectScheme>([
  ['s3', 's3'],
  ['s3a', 's3'],
  ['s3n', 's3'],
  ['abfss', 'abfss'],
  ['abfs', 'abfss'],
  ['wasbs', 'abfss'],
  ['wasb', 'abfss'],
  ['gs', 'gs'],
  ['gcs', 'gs'],
]);

/** Which object store a text means by its scheme, even if the rest of it is no valid location. */
export function objectSchemeOf(text: string): ObjectScheme | undefined {
  return OBJECT_SCHEMES.get(/^(\w+):/.exec(text)?.[1]?.toLowerCase() ?? '');
}

// Only Azure's own clouds, so that no location can have the server send its credentials to another host.
const AZURE_AUTHORITY =
  /^([a-z0-9-]+@[a-z0-9]+)(?:\.privatelink)?\.(?:dfs|blob)\.(core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn))$/;

function parseObjectLocation(location: string, scheme: ObjectScheme): ObjectLocation {
  const [, authority = '', key = ''] = /^\w+:\/\/([^/]*)(?:\/(.*))?$/s.exec(location) ?? [];
  if (scheme === 'abfss') {
    const [, name, cloud] = AZURE_AUTHORITY.exec(authority.toLowerCase()) ?? [];
    if (name) return { scheme, bucket: `${name}.dfs.${cloud}`, key };
    const example = 'abfss://container@account.dfs.core.windows.net/prefix';
    throw invalid(`The location '${location}' must name a container and an account, as in ${example}`);
  }
  if (/^[\w.-]+$/.test(authority)) return { scheme, bucket: authority, key };
  throw invalid(`The location '${location}' must name a bucket, as in ${scheme}://bucket/prefix`);
}

/** Takes a location apart without changing its path, which is what reading one file needs. */
export function parseLocation(location: string): ParsedLocation {
  if (location.includes('\0')) throw invalid(`The location ${JSON.stringify(location)} holds a NUL character`);
  if (location.startsWith('/')) return { scheme: 'file', path: location };
  const objectScheme = objectSchemeOf(location);
  if (objectScheme) return parseObjectLocation(location, objectScheme);
  const [, scheme, rest = ''] = /^([a-z][a-z0-9+.-]*):(.*)$/is.exec(location) ?? [];
  if (scheme === undefined) {
    throw invalid(`The location '${location}' must be an absolute path, or a URI such as s3://bucket/prefix`);
  }
  if (scheme.toLowerCase() !== 'file') {
    throw invalid(`The location '${location}' has the unknown storage scheme '${scheme}'. Use file, s3, abfss or gs`);
  }
  const path = rest.startsWith('//') ? rest.replace(/^\/\/(localhost(?=\/))?/i, '') : rest;
  if (!path.startsWith('/')) throw invalid(`The location '${location}' must be absolute, as in file:///data/lake`);
  return { scheme: 'file', path };
}

export function objectOf(location: string): ObjectLocation {
  const parsed = parseLocation(location);
  if (parsed.scheme === 'file') throw invalid(`The location '${location}' is not in an object store`);
  return parsed;
}

/** Whether a text means the local file system, even if the rest of it is no valid location. */
export function isOnDisk(text: string): boolean {
  return /^(\/|file:)/i.test(text);
}

/** The plain path of a local location, and any other as it is. */
export function withoutFileScheme(location: string): string {
  const parsed = parseLocation(location);
  return parsed.scheme === 'file' ? parsed.path : location;
}

/** An object's location under its store's own scheme, such as `s3` for `s3a`, and any other as it is. */
export function withOwnScheme(location: string): string {
  return objectSchemeOf(location) ? objectLocation(objectOf(location)) : location;
}

/** Whether a directory at a normalized location can outlast its files, as on a disk or in an Azure account. */
export function hasDirectories(location: string): boolean {
  return location.startsWith('/') || objectSchemeOf(location) === 'abfss';
}

/** The normalized location of an object's bucket or container. */
export function bucketLocation({ scheme, bucket }: ObjectLocation): string {
  return `${scheme}://${bucket.toLowerCase()}`;
}

/** The normalized bucket, and then the key as it is spelled, since `a//b` and `a/b` may be two objects. */
export function objectLocation(object: ObjectLocation): string {
  return `${bucketLocation(object)}/${object.key}`;
}

function cleanSegments(path: string): string[] {
  const segments: string[] = [];
  for (const segment of path.split('/')) {
    if (segment === '..') segments.pop();
    else if (segment !== '' && segment !== '.') segments.push(segment);
  }
  return segments;
}

/**
 * One spelling for each place: `/x`, `s3://bucket/x`, `gs://bucket/x` or `abfss://container@account.dfs.…/x`, with no
 * trailing slash and no empty or dot segments. `Storage.resolve` also resolves links.
 */
export function normalizeLocation(location: string): string {
  const parsed = parseLocation(location);
  if (parsed.scheme === 'file') return `/${cleanSegments(parsed.path).join('/')}`;
  return [bucketLocation(parsed), ...cleanSegments(parsed.key)].join('/');
}

const MAX_LOCATION_BYTES = 1024;

/** Refuses a table's, schema's or catalog's location if engines would disagree on where it is. */
export function checkLocation(location: string): void {
  const parsed = parseLocation(location);
  if (!isPrintable(location)) throw invalid(`The location ${JSON.stringify(location)} holds an unprintable character`);
  if (new TextEncoder().encode(location).length > MAX_LOCATION_BYTES) {
    throw invalid(`The location '${location.slice(0, 60)}…' is longer than ${MAX_LOCATION_BYTES} bytes`);
  }
  if (!location.startsWith('/') && /%[0-9a-f]{2}|[?#]/i.test(location)) {
    const advice = parsed.scheme === 'file' ? 'Write it as a plain path' : 'Choose another prefix';
    throw invalid(
      `The location '${location}' holds ?, # or a percent escape, which engines read differently. ${advice}`,
    );
  }
}

export function withSlash(location: string): string {
  return location.endsWith('/') ? location : `${location}/`;
}

export function joinLocation(base: string, ...segments: string[]): string {
  return withSlash(base) + segments.join('/');
}

/** Whether `inner` is `outer` or lies below it. Both must be normalized. */
export function contains(outer: string, inner: string): boolean {
  return inner === outer || inner.startsWith(withSlash(outer));
}

/** The parent of a normalized location, or undefined for `/` and for a bucket. */
export function parentLocation(location: string): string | undefined {
  const cut = location.lastIndexOf('/');
  if (location === '/' || /^\w+:\/\/[^/]*$/.test(location)) return undefined;
  return location.slice(0, cut) || '/';
}

/** A normalized location and all that lies above it, nearest first. */
export function selfAndAncestors(location: string): string[] {
  const parent = parentLocation(location);
  return parent === undefined ? [location] : [location, ...selfAndAncestors(parent)];
}

const MAX_SEGMENT_LENGTH = 128;

/**
 * A name as one path segment. Bytes outside `A-Z a-z 0-9 _ = . -` and a leading dot become `_XX`; percent escapes
 * would not do, since some engines decode them and others do not. Two names may give one segment.
 */
export function escapeSegment(name: string): string {
  const hex = (byte: number): string => `_${byte.toString(16).toUpperCase().padStart(2, '0')}`;
  return name
    .replace(/^\.|[^\w=.-]/gu, (character) => [...new TextEncoder().encode(character)].map(hex).join(''))
    .slice(0, MAX_SEGMENT_LENGTH);
}

/** Replaces a leading `~`, which no shell has done for a path in quotes or in a file. */
export function expandHome(path: string, home: string): string {
  return path.replace(/^~(?=$|\/)/, () => home);
}

/** Metadata may name files on storage that we do not know. */
export function isLocation(file: string): boolean {
  try {
    parseLocation(file);
    return true;
  } catch {
    return false;
  }
}
