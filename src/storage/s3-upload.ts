import { alreadyExists } from '../model/errors.js';
import type { KeyRequest } from './object-requests.js';
import { answerOf, type S3Connection, statusOf } from './s3-connection.js';

/** Writes a new object from its parts. It appears whole or not at all. */
export async function uploadInParts(
  connection: S3Connection,
  request: KeyRequest,
  parts: AsyncIterable<Buffer>,
): Promise<void> {
  const object = { Bucket: request.bucket, Key: request.key };
  const { UploadId } = await connection.request(request, (s3, options) => s3.createMultipartUpload(object, options));
  const upload = { ...object, UploadId };
  try {
    const Parts: { PartNumber: number; ETag?: string }[] = [];
    let size = 0;
    for await (const Body of parts) {
      const PartNumber = Parts.length + 1;
      const part = { ...upload, PartNumber, Body };
      const { ETag } = await connection.request(request, (s3, options) => s3.uploadPart(part, options));
      Parts.push({ PartNumber, ETag });
      size += Body.length;
    }
    await connection.request(request, async (s3, options) => {
      try {
        await s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts }, IfNoneMatch: '*' }, options);
      } catch (error) {
        // When a reply is lost, the SDK's next attempt meets the object that the first one completed.
        const retried = (answerOf(error)?.$metadata.attempts ?? 1) > 1;
        const found = retried ? await s3.headObject(object, options).catch(() => undefined) : undefined;
        if (found?.ContentLength === size) return;
        throw statusOf(error) === 412 ? alreadyExists('file', request.location) : error;
      }
    });
  } catch (error) {
    // Parts that stay are billed, though no listing shows them. The first failure is the one to report.
    await connection
      .request({ ...request, signal: undefined }, (s3, options) => s3.abortMultipartUpload(upload, options))
      .catch(() => {});
    throw error;
  }
}
