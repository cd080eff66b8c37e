// Decides whether a request stays inside a table's locations. Whatever is not listed here is refused.
import { parseLocation } from '../../model/location.js';
import { isPrintable } from '../../model/names.js';
import { type Address, decode, splitBucket } from './address.js';
import { keysToDelete } from './bulk-delete.js';
import { COPY_SOURCE } from './headers.js';
import { refusal } from './refusal.js';

export interface Operation {
  readonly name: string;
  readonly method: string;
  /** What must lie in the table's locations: the key, the prefix of a listing, the keys in the body, or the bucket. */
  readonly target: 'key' | 'prefix' | 'body' | 'bucket';
  readonly writes?: true;
  /** The query parameters that make it this operation, and those that it may have besides. */
  readonly needs?: readonly string[];
  readonly takes?: readonly string[];
}

const READING = [
  'partNumber',
  ...['cache-control', 'content-disposition', 'content-encoding', 'content-language', 'content-type', 'expires'].map(
    (header) => `response-${header}`,
  ),
];
const PAGING = ['continuation-token', 'delimiter', 'encoding-type', 'fetch-owner', 'marker', 'max-keys', 'start-after'];

const OPERATIONS: readonly Operation[] = [
  { name: 'GetObject', method: 'GET', target: 'key', takes: READING },
  { name: 'HeadObject', method: 'HEAD', target: 'key', takes: READING },
  { name: 'PutObject', method: 'PUT', target: 'key', writes: true },
  { name: 'DeleteObject', method: 'DELETE', target: 'key', writes: true },
  { name: 'CreateMultipartUpload', method: 'POST', target: 'key', writes: true, needs: ['uploads'] },
  { name: 'UploadPart', method: 'PUT', target: 'key', writes: true, needs: ['uploadId', 'partNumber'] },
  { name: 'CompleteMultipartUpload', method: 'POST', target: 'key', writes: true, needs: ['uploadId'] },
  { name: 'AbortMultipartUpload', method: 'DELETE', target: 'key', writes: true, needs: ['uploadId'] },
  {
    name: 'ListParts',
    method: 'GET',
    target: 'key',
    writes: true,
    needs: ['uploadId'],
    takes: ['max-parts', 'part-number-marker'],
  },
  { name: 'ListObjects', method: 'GET', target: 'prefix', takes: ['list-type', 'prefix', ...PAGING] },
  { name: 'DeleteObjects', method: 'POST', target: 'body', writes: true, needs: ['delete'] },
  { name: 'GetBucketLocation', method: 'GET', target: 'bucket', needs: ['location'] },
  { name: 'HeadBucket', method: 'HEAD', target: 'bucket' },
];

function operationOf(method: string, { key, query }: Address): Operation {
  // Some SDKs add the operation's name, which S3 ignores.
  const given = [...query.keys()].filter((name) => name !== 'x-id');
  const found = OPERATIONS.find(
    ({ method: own, target, needs = [], takes = [] }) =>
      own === method &&
      (target === 'key') === (key !== '') &&
      needs.every((name) => query.has(name)) &&
      given.every((name) => needs.includes(name) || takes.includes(name)),
  );
  if (found) return found;
  const parameters = given.length > 0 ? ` with ?${given.join('&')}` : '';
  throw refusal(`${method} of ${key ? 'an object' : 'a bucket'}${parameters} is not an operation on a table's files`);
}

/** The key prefixes, each with its closing slash, that some resolved locations have in a bucket. */
export function prefixesIn(bucket: string, locations: readonly string[]): string[] {
  return locations.flatMap((location) => {
    const parsed = parseLocation(location);
    return parsed.scheme === 's3' && parsed.bucket === bucket ? [parsed.key && `${parsed.key}/`] : [];
  });
}

function checkKey(bucket: string, key: string, prefixes: readonly string[]): void {
  const shown = JSON.stringify(`s3://${bucket}/${key}`);
  // Some stores and proxies resolve dot segments, some after trimming them or reading a backslash as a slash.
  if (!isPrintable(key) || key.split(/[/\\]/).some((segment) => ['.', '..'].includes(segment.trim()))) {
    throw refusal(`${shown} holds a dot segment or an unprintable character`);
  }
  if (!prefixes.some((prefix) => key.startsWith(prefix))) throw refusal(`${shown} lies outside the table's locations`);
}

/** The header is signed as it was sent, so it may hold nothing that stores read differently, such as `+`. */
function checkCopySource(source: string, locations: readonly string[]): void {
  if (!/^[\w.~%/=!*'()-]+$/.test(source)) {
    throw refusal(
      `the copy source ${JSON.stringify(source)} must be a percent-encoded bucket and key, with no version`,
    );
  }
  const { bucket, key } = splitBucket(decode(source.replace(/^\//, '')));
  checkKey(bucket, key, prefixesIn(bucket, locations));
}

export interface Request {
  readonly method: string;
  readonly address: Address;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | undefined;
}

/** Returns the operation, or throws `forbidden`. */
export function checkRequest(request: Request, locations: readonly string[], write: boolean): Operation {
  const { method, address, headers, body } = request;
  const { bucket, key, query } = address;
  const operation = operationOf(method, address);
  if (operation.writes && !write)
    throw refusal(`${operation.name} needs the role writer, and a table that is no mirror`);
  const prefixes = prefixesIn(bucket, locations);
  if (prefixes.length === 0) throw refusal(`the table has no location in the bucket '${bucket}'`);
  if (operation.target === 'key') {
    // File systems first look for a file with the name of the table's directory.
    checkKey(bucket, method === 'HEAD' && prefixes.includes(`${key}/`) ? `${key}/` : key, prefixes);
  } else if (operation.target === 'prefix') {
    checkKey(bucket, query.get('prefix') ?? '', prefixes);
  } else if (operation.target === 'body') {
    if (!body) throw refusal('a bulk deletion must come with its body, which names the keys');
    for (const each of keysToDelete(body)) checkKey(bucket, each, prefixes);
  }
  const source = headers[COPY_SOURCE];
  if (source !== undefined) checkCopySource(source, locations);
  return operation;
}
