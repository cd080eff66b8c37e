import type { JobTemplateInput, SparkTemplate } from '../client/job-template.js';
import type { Caller } from '../model/caller.js';
import type { Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import type { JobRun, RunResult } from './run.js';

export const BUILT_IN_PREFIX = 'builtin-';

interface Common {
  /** Starts with `builtin-`. */
  readonly name: string;
  readonly comment: string;
  /** Shown as `customFields.version`, such as `v2`. */
  readonly version: string;
  /**
   * Sees every parameter's value, defaults included, before a run or a dry run is accepted, and again, with the
   * server's own rights, as the run starts. Throw to refuse it.
   */
  check?(values: Properties, caller: Caller, metalake: string): void | Promise<void>;
  /** Present if it can remove files, snapshots or partitions. Says whether a run with these values does. */
  deletes?(values: Properties): boolean;
  /** Values that a run which names a table need not give. */
  valuesFor?(table: Name): Properties;
}

/**
 * A Spark template that comes with the release. A file of the package is written `builtin:spark/pi.py`, from
 * assets/. Text from a setting goes through `escapePlaceholders`. The script reports its counts by printing a line
 * `lakewarden-result: {"files": 3}`.
 */
export interface SparkBuiltIn extends Common {
  readonly kind: 'spark';
  readonly template: Pick<SparkTemplate, 'executable'> &
    Partial<Pick<SparkTemplate, 'arguments' | 'environments' | 'customFields' | 'jars' | 'files' | 'configs'>>;
}

interface InProcessContext {
  readonly run: JobRun;
  /** Every parameter's value, defaults included. */
  readonly values: Properties;
  /** The name of whoever started the run, with the server's own rights: `check` is where theirs are tested. */
  readonly caller: Caller;
  /** Aborts on cancel, at the time limit, when the table's lock is lost, and when the server stops. */
  readonly signal: AbortSignal;
  /** Adds a line to the run's log. */
  log(line: string): void;
}

/** Work that the server does itself, and that is queued, shown and cancelled like any other run. */
export interface InProcessBuiltIn extends Common {
  readonly kind: 'in-process';
  /** Each parameter's default, or undefined for a required one. */
  readonly parameters: Readonly<Record<string, string | undefined>>;
  /**
   * Present if the work touches only the table that the parameter `table` names. It runs no code of the caller's, so
   * `writer` on that table is enough to start, follow and cancel it. `locks` says whether a run holds the table's lock.
   */
  readonly onTable?: { locks(values: Properties): boolean };
  /** Throw to fail the run. */
  run(context: InProcessContext): Promise<RunResult | undefined>;
}

export type BuiltIn = SparkBuiltIn | InProcessBuiltIn;

export function onTable(builtIn: BuiltIn | undefined): InProcessBuiltIn['onTable'] {
  return builtIn?.kind === 'in-process' ? builtIn.onTable : undefined;
}

/** In-process work shows as a shell template, since Gravitino's clients know no third type. */
export function templateOf(builtIn: BuiltIn): JobTemplateInput {
  const { name, comment, version } = builtIn;
  if (builtIn.kind === 'spark') {
    const customFields = { ...builtIn.template.customFields, version };
    return { jobType: 'spark', name, comment, ...builtIn.template, customFields };
  }
  const args = Object.entries(builtIn.parameters).map(
    ([key, value]) => `${key}={{${key}${value === undefined ? '' : `:-${value}`}}}`,
  );
  return { jobType: 'shell', name, comment, executable: 'in-process', arguments: args, customFields: { version } };
}
