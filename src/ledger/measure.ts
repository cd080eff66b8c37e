import type { Storage } from '../storage/storage.js';

export interface Size {
  readonly files: number;
  readonly bytes: number;
  /** False when the listing failed or ran out of time, so that these are lower bounds. */
  readonly complete: boolean;
}

/** What lies at a location. `deadline` is a time of `performance.now()`. */
export async function measure(
  storage: Storage,
  location: string,
  deadline: number,
  signal: AbortSignal,
): Promise<Size> {
  const size = { files: 0, bytes: 0, complete: false };
  try {
    for await (const batch of storage.walk(location, { signal })) {
      for (const file of batch.filter((found) => !found.location.endsWith('/'))) {
        size.files++;
        size.bytes += file.size;
      }
      if (performance.now() >= deadline) return size;
    }
    return { ...size, complete: true };
  } catch {
    signal.throwIfAborted();
    return size;
  }
}
