// Reads the URI of a request as the store will. `URL` would not do: it resolves dot segments, and S3 does not.
import { isAws } from '../aws-settings.js';
import { refusal } from './refusal.js';

/** Where a store answers. */
export interface Endpoints {
  /** Undefined for AWS. */
  readonly endpoint: string | undefined;
  readonly otherEndpoints: readonly string[];
  readonly pathStyle: boolean;
}

export interface Address {
  /** The value of the `Host` header. */
  readonly host: string;
  readonly bucket: string;
  /** Empty in a request to the bucket itself. */
  readonly key: string;
  readonly query: ReadonlyMap<string, string>;
  /** The path and the whole URI in the one spelling that is signed, so that no store can read another key in them. */
  readonly path: string;
  readonly uri: string;
}

const URI = /^(https?):\/\/([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?(\/[^?#]*)?(?:\?([^#]*))?$/i;
/** The hosts of buckets. Those of access points, websites and S3 Control do not match. */
const AWS_HOST =
  /^(?:(.+)\.)?s3(?:-fips|-accelerate)?(?:\.dualstack)?(?:[.-][a-z]{2}(?:-[a-z]+){1,2}-\d)?\.amazonaws\.com(?:\.cn)?$/;
const MAX_URI_LENGTH = 16_384;

export function decode(text: string): string {
  try {
    const decoded = decodeURIComponent(text);
    // Throws on half a surrogate pair, which has no UTF-8.
    encodeURIComponent(decoded);
    return decoded;
  } catch {
    throw refusal(`${JSON.stringify(text)} is not percent-encoded UTF-8`);
  }
}

function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** `bucket/key`, or `bucket` alone. */
export function splitBucket(path: string): { bucket: string; key: string } {
  const [bucket = '', ...segments] = path.split('/');
  return { bucket, key: segments.join('/') };
}

/** The bucket and key as `bucket/key`, or undefined if the host is not this store's. */
function locate({ endpoint, otherEndpoints, pathStyle }: Endpoints, host: string, path: string): string | undefined {
  const onAws = isAws(endpoint) && AWS_HOST.exec(host);
  if (onAws) return onAws[1] ? onAws[1] + path : path.slice(1);
  const known = [...(endpoint ? [endpoint] : []), ...otherEndpoints].map((each) => new URL(each));
  for (const { host: own, pathname } of known) {
    const base = `${pathname.replace(/\/$/, '')}/`;
    if (host === own && path.startsWith(base)) return path.slice(base.length);
  }
  // A store that knows no virtual hosts would take the first segment of the key for the name of another bucket.
  if (endpoint === undefined || (pathStyle && !isAws(endpoint))) return undefined;
  const suffix = `.${new URL(endpoint).host}`;
  return host.endsWith(suffix) ? host.slice(0, -suffix.length) + path : undefined;
}

function readQuery(text: string): Map<string, string> {
  const query = new Map<string, string>();
  for (const pair of text.split('&').filter(Boolean)) {
    const [name = '', ...value] = pair.replaceAll('+', ' ').split('=').map(decode);
    if (query.has(name)) throw refusal(`the parameter '${name}' is given twice`);
    query.set(name, value.join('='));
  }
  return query;
}

export function readAddress(uri: string, endpoints: Endpoints): Address {
  if (uri.length > MAX_URI_LENGTH) throw refusal(`its URI is longer than ${MAX_URI_LENGTH} characters`);
  const [, protocol, hostname, port, sentPath = '/', sentQuery = ''] = URI.exec(uri) ?? [];
  if (!protocol || !hostname) throw refusal(`${JSON.stringify(uri)} is not a plain http or https URI`);
  const scheme = protocol.toLowerCase();
  const isDefaultPort = port === undefined || port === (scheme === 'https' ? '443' : '80');
  const host = hostname.toLowerCase() + (isDefaultPort ? '' : `:${port}`);
  const decoded = decode(sentPath);
  const located = locate(endpoints, host, decoded);
  if (located === undefined) {
    throw refusal(`${host} is not an address of the table's store. If it is, add it to the store's otherEndpoints`);
  }
  const query = readQuery(sentQuery);
  const path = decoded.split('/').map(encode).join('/');
  const search = [...query].map(([name, value]) => `${encode(name)}=${encode(value)}`).join('&');
  return { host, ...splitBucket(located), query, path, uri: `${scheme}://${host}${path}${search && `?${search}`}` };
}
