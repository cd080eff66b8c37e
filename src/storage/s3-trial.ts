import { messageOf } from '../model/errors.js';
import { objectOf } from '../model/location.js';
import type { Properties } from '../model/properties.js';
import { Refusal } from './refusal.js';
import { statusOf } from './s3-connection.js';

/** Uses only what an engine is told, so that a wrong endpoint or region among it shows too. */
export async function writeToS3(properties: Properties, file: string, abortSignal: AbortSignal): Promise<void> {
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
  const { bucket, key } = objectOf(file);
  try {
    await client.putObject({ Bucket: bucket, Key: key, Body: 'doctor' }, { abortSignal });
  } catch (error) {
    const status = statusOf(error);
    throw status === undefined ? error : new Refusal(status, undefined, messageOf(error));
  } finally {
    client.destroy();
  }
}
