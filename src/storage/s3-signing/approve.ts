import { createHash } from 'node:crypto';
import { isAws } from '../aws-settings.js';
import type { RequestToSign } from '../store-access.js';
import { type Address, type Endpoints, readAddress } from './address.js';
import { checkRequest, type Operation } from './check.js';
import { COPY_SOURCE, headersToSign, PAYLOAD_HASH, UNPACK } from './headers.js';
import { refusal } from './refusal.js';

const UNSIGNED = 'UNSIGNED-PAYLOAD';
const UNSIGNED_WITH_TRAILER = 'STREAMING-UNSIGNED-PAYLOAD-TRAILER';

/** A request that has passed the check, with all the headers that its signature must cover. */
interface Approved {
  readonly method: string;
  readonly region: string;
  readonly address: Address;
  readonly headers: Readonly<Record<string, string>>;
  readonly operation: Operation;
}

function payloadHash({ target }: Operation, headers: Readonly<Record<string, string>>, body = ''): string {
  const sent = headers[PAYLOAD_HASH];
  if (target === 'body') {
    // Without the hash, the client could send the store other keys than those that it has shown here.
    const hash = createHash('sha256').update(body).digest('hex');
    if (sent !== undefined && sent !== hash) throw refusal(`${PAYLOAD_HASH} must be the hash of the body`);
    return hash;
  }
  if (sent === undefined) return 'x-amz-trailer' in headers ? UNSIGNED_WITH_TRAILER : UNSIGNED;
  if (sent === UNSIGNED || sent === UNSIGNED_WITH_TRAILER || /^[\da-f]{64}$/.test(sent)) return sent;
  throw refusal(`a payload of the kind '${sent}' needs the secret key. Turn chunked signing off`);
}

/**
 * AWS refuses a request with an x-amz- header that is not signed, but MinIO obeys it. A client could thus turn an upload
 * into a copy of another table's file, or have it unpacked over another table. These headers, once signed, cannot be
 * left out or changed. An upload ignores them, and they make the other two fail.
 */
function uploadGuards(headers: Readonly<Record<string, string>>): Record<string, string> {
  return { [UNPACK]: 'false', ...(COPY_SOURCE in headers ? {} : { 'x-amz-copy-source-if-match': '"no-copy"' }) };
}

/** Throws `forbidden` unless the request stays inside these resolved locations, and only reads if it must. */
export function approve(
  request: RequestToSign,
  endpoints: Endpoints,
  locations: readonly string[],
  write: boolean,
): Approved {
  const { method, region, body } = request;
  if (!/^[\w-]{1,64}$/.test(region)) throw refusal(`${JSON.stringify(region)} is not a region`);
  const address = readAddress(request.uri, endpoints);
  const sent = headersToSign(request.headers);
  const operation = checkRequest({ method, address, headers: sent, body }, locations, write);
  const headers = {
    ...sent,
    ...(method === 'PUT' && !isAws(endpoints.endpoint) && uploadGuards(sent)),
    host: address.host,
    [PAYLOAD_HASH]: payloadHash(operation, sent, body),
  };
  return { method, region, address, headers, operation };
}
