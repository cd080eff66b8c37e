import type { CompactionSettings } from '../iceberg/upkeep/compaction/settings.js';
import type { Properties } from '../model/properties.js';

export interface MaintenanceSettings {
  /** Milliseconds between the scheduler's rounds. */
  readonly interval: number;
  /** How many compactions the scheduler keeps queued or running. */
  readonly maxCompactions: number;
  readonly compaction: CompactionSettings;
  /** The Iceberg runtime for Spark, and any bundle that its storage needs. */
  readonly icebergJars: readonly string[];
  /** This server's Iceberg endpoint as Spark reaches it. */
  readonly catalogUri?: string;
  /** Added to every built-in Iceberg job. */
  readonly sparkConfigs: Properties;
}
