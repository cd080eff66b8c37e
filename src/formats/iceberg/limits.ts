import { JSON_LIMITS, type JsonLimits } from '../../support/json.js';

export interface MetadataLimits extends JsonLimits {
  /** Of the JSON text, once it is unzipped. */
  readonly bytes: number;
}

/** For a metadata file that is written or registered. */
export const NEW_FILE_LIMITS: MetadataLimits = { ...JSON_LIMITS, bytes: 64 * 2 ** 20 };

/**
 * For a file that the catalog points at already. Release 0.1.0 accepted larger ones than it does now, and such a table
 * must still load, so that an expiry can shrink it.
 */
export const STORED_FILE_LIMITS: MetadataLimits = { values: 3_000_000, width: 300_000, bytes: 256 * 2 ** 20 };
