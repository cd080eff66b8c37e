/** The `compaction` section of the server's configuration. Sizes are in bytes, and each limit is for one run. */
export interface CompactionSettings {
  readonly memory: number;
  readonly threads: number;
  readonly scratchDir: string;
  readonly scratchSize: number;
  /** The most that one run rewrites. More goes to Spark, or waits for the next run. */
  readonly maxSize: number;
  /** Whether a run may read files in other tables' locations. It may without authentication, where anyone may. */
  readonly readsOtherTables: boolean;
}
