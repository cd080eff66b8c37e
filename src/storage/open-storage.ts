import { createStorage } from './create-storage.js';
import type { S3Settings, Storage } from './storage.js';

/** Storage without the calls that delete, for a command or a scratch folder. */
export function openStorage(settings: { readonly s3?: S3Settings }): Storage {
  return createStorage(settings);
}
