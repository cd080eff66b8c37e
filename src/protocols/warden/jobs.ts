import type { z } from 'zod';
import { jobEndpoints as api, type RunReply, type TemplateReply } from '../../client/endpoints/jobs.js';
import { toTime } from '../../client/fields.js';
import type { Jobs } from '../../jobs/jobs.js';
import type { JobRun, RunRequest } from '../../jobs/run.js';
import type { ShownTemplate } from '../../jobs/templates.js';
import type { Caller } from '../../model/caller.js';
import { notFound } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import { parseNameIn } from '../../model/names.js';
import { parseDuration } from '../../support/duration.js';
import { cutPage } from '../../support/page-token.js';
import { withAbort } from '../../support/time-limit.js';
import { auditToWire } from './entity-wire.js';
import { createOrShow } from './if-not-exists.js';
import type { Warden } from './warden.js';

export function runToWire({ creator, ...run }: JobRun): RunReply {
  return {
    ...run,
    createdBy: creator,
    table: run.table?.name,
    tableId: run.table?.id,
    command: run.command && [...run.command],
    queuedAt: toTime(run.queuedAt),
    startedAt: toTime(run.startedAt),
    finishedAt: toTime(run.finishedAt),
  };
}

function templateToWire({ template, parameters, builtIn, mayDelete, audit }: ShownTemplate): TemplateReply {
  return { template, parameters: [...parameters], builtIn, mayDelete, ...auditToWire(audit) };
}

function tableIn(metalake: string, table: string | undefined): Name | undefined {
  return table === undefined ? undefined : parseNameIn(metalake, 'table', table);
}

function toRequest({ table, timeout, ...request }: z.output<typeof api.runJob.input>): RunRequest {
  const timeoutMs = timeout === undefined ? undefined : parseDuration(timeout, 'The time limit');
  return { ...request, table: tableIn(request.metalake, table), timeoutMs };
}

export function handleJobs(warden: Warden, jobs: Jobs, stopping: AbortSignal): void {
  const { templates } = jobs;

  /** A wait also ends when its caller leaves or the server stops. */
  async function waiting<T>(caller: Caller, waitMs: number, work: (until: AbortSignal) => Promise<T>): Promise<T> {
    if (waitMs === 0 || stopping.aborted) return work(AbortSignal.abort());
    return withAbort({ signals: [caller.signal, stopping], afterMs: waitMs }, work);
  }

  warden.handle(api.listTemplates, async ({ metalake }, caller) => ({
    items: (await templates.list(caller, metalake)).map(templateToWire),
  }));
  warden.handle(api.registerTemplate, ({ metalake, template, ifNotExists }, caller) =>
    createOrShow(
      ifNotExists,
      async () => templateToWire(await templates.register(caller, metalake, template)),
      async () => templateToWire(await templates.get(caller, metalake, template.name)),
    ),
  );
  warden.handle(api.getTemplate, async ({ metalake, name }, caller) =>
    templateToWire(await templates.get(caller, metalake, name)),
  );
  warden.handle(api.updateTemplate, async ({ metalake, name, template }, caller) =>
    templateToWire(await templates.update(caller, metalake, name, () => template)),
  );
  warden.handle(api.deleteTemplate, async ({ metalake, name }, caller) => {
    if (!(await templates.delete(caller, metalake, name))) throw notFound('job template', name);
    return { deleted: true as const };
  });

  warden.handle(api.runJob, async (input, caller) => {
    const { run, warnings } = await jobs.submit(caller, toRequest(input));
    return { run: runToWire(run), warnings };
  });
  warden.handle(api.dryRunJob, async (input, caller) => jobs.dryRun(caller, toRequest(input)));
  warden.handle(api.listJobs, async ({ metalake, table, limit, pageToken, ...rest }, caller) => {
    const filter = { ...rest, table: tableIn(metalake, table), before: pageToken, limit: limit + 1 };
    const runs = await jobs.list(caller, metalake, filter);
    return cutPage(runs.map(runToWire), limit, ({ id }) => id);
  });
  warden.handle(api.getJob, async ({ metalake, id, waitMs }, caller) =>
    runToWire(await waiting(caller, waitMs, (until) => jobs.wait(caller, metalake, id, until))),
  );
  warden.handle(api.getJobLog, async ({ metalake, id, after, waitMs }, caller) => {
    const page = await waiting(caller, waitMs, (until) => jobs.logs(caller, metalake, id, after, until));
    return { ...page, run: runToWire(page.run) };
  });
  warden.handle(api.cancelJob, async ({ metalake, id }, caller) =>
    runToWire((await jobs.cancel(caller, metalake, id)).run),
  );
}
