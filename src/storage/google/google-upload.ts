import type { KeyRequest } from '../object-requests.js';
import type { Call, GoogleConnection } from './google-connection.js';

/** The call that writes an object, or starts to, unless it exists. */
export function uploadCall(endpoint: string, { bucket, key }: KeyRequest, uploadType: 'media' | 'resumable'): Call {
  const params = { uploadType, name: key, ifGenerationMatch: 0 };
  return { method: 'POST', url: `${endpoint}/upload/storage/v1/b/${bucket}/o`, params };
}

/** Writes a new object from its parts. It appears whole or not at all. */
export async function uploadInParts(
  connection: GoogleConnection,
  request: KeyRequest,
  parts: AsyncIterable<Buffer>,
): Promise<void> {
  const url = await connection.request(request, async (http) => {
    const start = uploadCall(connection.endpoint, request, 'resumable');
    const { headers } = await http({
      ...start,
      headers: { 'Content-Type': 'application/json' },
      body: Buffer.from('{}'),
    });
    const upload = headers.get('location');
    if (!upload) throw new Error('the answer names no upload');
    return upload;
  });
  let offset = 0;
  // Google ignores bytes that it has already, and repeats its answer to the last part, so a part may be sent again.
  const send = async (body: Buffer, isLast: boolean): Promise<void> => {
    const end = offset + body.length;
    const range = `bytes ${offset}-${end - 1}/${isLast ? end : '*'}`;
    await connection.request(request, async (http) => {
      const { status, headers } = await http({ method: 'PUT', url, headers: { 'Content-Range': range }, body });
      const isStored = isLast ? status < 300 : headers.get('range') === `bytes=0-${end - 1}`;
      if (!isStored) throw new Error(`Google did not confirm the first ${end} bytes`);
    });
    offset = end;
  };
  try {
    // The last part must say that it is the last, so each is held until the next has come.
    let held: Buffer | undefined;
    for await (const part of parts) {
      if (held) await send(held, false);
      held = part;
    }
    if (held) await send(held, true);
  } catch (error) {
    // Google confirms this with the status 499. The first failure is the one to report.
    await connection
      .request({ ...request, signal: undefined }, (http) => http({ method: 'DELETE', url }))
      .catch(() => {});
    throw error;
  }
}
