/** The `jobs` section of the server's configuration. Times are in milliseconds, sizes in bytes. */
export interface JobSettings {
  /** How many runs one server executes at once. */
  readonly maxRunning: number;
  /** How many runs may wait, over all servers. */
  readonly maxQueued: number;
  /** The time limit of a run that names none. */
  readonly timeout: number;
  /** How long a process has between TERM and KILL. */
  readonly killGrace: number;
  /** How long a run, its log and its staging directory are kept after it ends. */
  readonly retention: number;
  readonly maxLogSize: number;
  readonly maxFileSize: number;
  readonly fetchTimeout: number;
  /** Private addresses, ranges and host names that files may be fetched from. */
  readonly allowedHosts: readonly string[];
  /** Variables of the server that jobs inherit besides the usual ones. */
  readonly passEnvironment: readonly string[];
  readonly stagingDir: string;
  readonly sparkHome?: string;
  /** A plugin's executor, for the job types that it takes. */
  readonly executor?: string;
}

/** Node's timers reach no further. */
export const MAX_TIMEOUT_MS = 24 * 86_400_000;
