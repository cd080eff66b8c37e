import { messageOf } from '../model/errors.js';
import { type ObjectLocation, parseLocation } from '../model/location.js';
import type { Properties } from '../model/properties.js';
import { statusOf } from './s3-connection.js';

const TIME_LIMIT = 20_000;

/** Writes two files with vended credentials, as an engine would. Throws unless only the first is let through. */
export async function tryS3Credentials(
  properties: Properties,
  inside: string,
  outside: string,
  signal: AbortSignal,
): Promise<void> {
  const { S3 } = await import('@aws-sdk/client-s3');
  const client = new S3({
    endpoint: properties['s3.endpoint'],
    region: properties['s3.region'],
    forcePathStyle: properties['s3.path-style-access'] === 'true',
    requestChecksumCalculation: 'WHEN_REQUIRED',
    credentials: {
      accessKeyId: properties['s3.access-key-id'] ?? '',
      secretAccessKey: properties['s3.secret-access-key'] ?? '',
      sessionToken: properties['s3.session-token'],
    },
  });
  const failureOfWriting = (location: string): Promise<unknown> => {
    const { bucket, key } = parseLocation(location) as ObjectLocation;
    const abortSignal = AbortSignal.any([signal, AbortSignal.timeout(TIME_LIMIT)]);
    return client.putObject({ Bucket: bucket, Key: key, Body: 'doctor' }, { abortSignal }).then(
      () => undefined,
      (error: unknown) => error,
    );
  };
  try {
    const own = await failureOfWriting(inside);
    if (own) throw new Error(`The credentials cannot write inside their location: ${messageOf(own)}`);
    const other = await failureOfWriting(outside);
    if (!other) throw new Error('The credentials can write outside their location');
    if (statusOf(other) !== 403) throw other;
  } finally {
    client.destroy();
  }
}
