import type { Caller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { invalid, LakewardenError, messageOf } from '../model/errors.js';
import { formatName, leafOf, type Name, parseNameIn } from '../model/names.js';
import { nonBlank, type Properties } from '../model/properties.js';
import { parseDuration } from '../support/duration.js';
import { type BuiltIn, onTable } from './built-in.js';
import type { JobContext, Work } from './context.js';
import { Masker, secretsOfEntries, secretsOfJob } from './masking.js';
import type { RunRequest } from './run.js';
import { MAX_TIMEOUT_MS } from './settings.js';

/** A run that has passed every check. Only `work` holds credentials. */
export interface Admission {
  /** Absent for a built-in template. */
  readonly templateId?: number;
  readonly work: Work;
  readonly jobConf: Properties;
  readonly table?: Entity;
  readonly timeoutMs?: number;
  readonly preview: Preview;
}

/** What a run would do. In-process work has only its values. */
export interface Preview {
  readonly values: Properties;
  readonly deletes?: boolean;
  readonly executor?: string;
  readonly command?: readonly string[];
  readonly directory?: string;
  /** The variables that the template sets. */
  readonly environment?: Properties;
  readonly warnings: readonly string[];
}

/** Stands for the id in paths, until there is one. */
const FUTURE_ID = 'job-ID';

function timeoutOf(request: RunRequest, customFields: Properties, fallback: number): number | undefined {
  const own = nonBlank(customFields['job-timeout']);
  const timeoutMs = request.timeoutMs ?? (own === undefined ? fallback : parseDuration(own, 'job-timeout'));
  if (timeoutMs > MAX_TIMEOUT_MS) throw invalid('The time limit of a run must be at most 24d, or 0 for none');
  return timeoutMs || undefined;
}

function tableOf(
  request: RunRequest,
  builtIn: BuiltIn | undefined,
  values: Properties,
  lockTable?: string,
): Name | undefined {
  if (!onTable(builtIn)) {
    return request.table ?? (lockTable === undefined ? undefined : parseNameIn(request.metalake, 'table', lockTable));
  }
  const table = parseNameIn(request.metalake, 'table', values.table ?? '');
  if (request.table && formatName(request.table) !== formatName(table)) {
    throw invalid(`The run would lock ${formatName(request.table)} and work on ${formatName(table)}. Name one table`);
  }
  return table;
}

/** Checks all that can be checked before a run is queued. It writes nothing, and a dry run contacts nobody. */
export async function admit(
  { entities, templates, launcher, settings }: JobContext,
  caller: Caller,
  metalake: Entity,
  request: RunRequest,
  { dryRun, quick }: { dryRun: boolean; quick?: boolean },
): Promise<Admission> {
  const { id, resolver, builtIn } = await templates.load(metalake, request.template);
  const stated = Object.entries(request.jobConf ?? {}).filter(([, value]) => value !== null && value !== undefined);
  const jobConf = { ...(request.table && builtIn?.valuesFor?.(request.table)), ...Object.fromEntries(stated) };
  const { job, values, given, warnings } = resolver.resolve(jobConf);
  const masker = new Masker([...secretsOfJob(job, values), ...secretsOfEntries(launcher.environment)]);
  try {
    if (!quick) await builtIn?.check?.(values, caller, leafOf(metalake.name));
    const tableName = tableOf(request, builtIn, values, nonBlank(job.customFields['lock-table']));
    const lock = onTable(builtIn)?.locks(values) ?? request.lock ?? true;
    const admission = {
      templateId: id,
      work: { ...(builtIn ? { values: given } : { job, values }), lock },
      jobConf: masker.maskValues(given),
      table: tableName && (await entities.resolveTable(caller, tableName, 'write', { id: request.tableId })),
      timeoutMs: timeoutOf(request, job.customFields, settings.timeout),
    };
    const preview = { values: masker.maskValues(values), deletes: builtIn?.deletes?.(values), warnings: [...warnings] };
    if (builtIn?.kind === 'in-process') return { ...admission, preview };

    const executor = launcher.executorFor(job).name;
    await launcher.checkExecutor(job).catch((error: unknown) => {
      // The command is worth seeing on a server that could not run it.
      if (!dryRun) throw error;
      preview.warnings.push(masker.mask(`A real run would be refused. ${messageOf(error)}`));
    });
    const { plan, command } = await launcher.prepare(job, FUTURE_ID);
    await launcher.staging.check(plan, caller.signal, { remote: !dryRun });
    const launch = {
      executor,
      command: command.map((argument) => masker.mask(argument)),
      directory: plan.directory,
      environment: masker.maskValues(job.environments),
    };
    return { ...admission, preview: { ...preview, ...launch } };
  } catch (error) {
    if (!(error instanceof LakewardenError)) throw error;
    throw new LakewardenError(error.type, masker.mask(error.message), { subject: error.subject });
  }
}
