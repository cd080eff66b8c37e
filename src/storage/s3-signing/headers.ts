// The headers that a signature covers. S3 takes orders from those that start with x-amz-, so each must be known.
import { refusal } from './refusal.js';

export const COPY_SOURCE = 'x-amz-copy-source';
export const PAYLOAD_HASH = 'x-amz-content-sha256';
/** Makes MinIO unpack an uploaded archive into any keys of the bucket. */
export const UNPACK = 'x-amz-meta-snowball-auto-extract';

const HARMLESS = new RegExp(
  `^x-amz-(${[
    'checksum-[a-z0-9]+',
    'content-sha256',
    'copy-source(-range|-if-[a-z-]+|-server-side-encryption-[a-z0-9-]+)?',
    'decoded-content-length',
    'expected-bucket-owner',
    'meta-[\\w.-]+',
    'metadata-directive',
    'mp-object-size',
    'request-payer',
    'sdk-checksum-algorithm',
    'server-side-encryption[a-z0-9-]*',
    'storage-class',
    'te',
    'trailer',
    'user-agent',
  ].join('|')})$`,
);
/** The signer sets these. */
const REPLACED = ['x-amz-date', 'x-amz-security-token'];
const OWNER_ONLY = ['private', 'bucket-owner-full-control'];

/** Those of a request's headers that are to be signed, with names in lower case. */
export function headersToSign(sent: Readonly<Record<string, readonly string[]>>): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [spelled, values] of Object.entries(sent)) {
    const name = spelled.toLowerCase();
    const isOrder = name.startsWith('x-amz-');
    if (REPLACED.includes(name) || !(isOrder || name === 'content-md5' || name === 'content-type')) continue;
    const [value] = values;
    if (value === undefined || values.length > 1 || name in headers) {
      throw refusal(`the header ${name} must have one value`);
    }
    const isHarmless = name === 'x-amz-acl' ? OWNER_ONLY.includes(value) : HARMLESS.test(name) && name !== UNPACK;
    if (isOrder && !isHarmless) throw refusal(`the header ${name} asks for more than reading and writing files`);
    headers[name] = value;
  }
  return headers;
}
