/** The most files that a walk yields at once, which is also the most that S3 lists or deletes in one request. */
export const BATCH_SIZE = 1000;
