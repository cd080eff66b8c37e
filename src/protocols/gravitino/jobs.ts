import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { RUN_STATUSES } from '../../client/endpoints/jobs.js';
import { toTime } from '../../client/fields.js';
import { jobText } from '../../client/job-template.js';
import type { Jobs } from '../../jobs/jobs.js';
import type { JobRun } from '../../jobs/run.js';
import type { ShownTemplate } from '../../jobs/templates.js';
import { optional, validate } from '../../support/validate.js';
import type { Routes } from '../protocol.js';
import { param, queryFlag, readBody } from '../request.js';
import { applyTemplateUpdate, registerTemplateSchema, templateUpdatesSchema } from './job-templates.js';
import { METALAKE } from './names.js';
import { anyCase, auditOf, nonBlankSchema, ok } from './wire.js';

const TEMPLATES = `${METALAKE}/jobs/templates`;
const RUNS = `${METALAKE}/jobs/runs`;

const runSchema = z.strictObject({
  jobTemplateName: nonBlankSchema,
  jobConf: optional(z.record(z.string(), jobText.nullable())),
});

const time = z.iso
  .datetime({ offset: true, error: 'expected a time such as 2026-01-31T12:00:00Z' })
  .transform(Date.parse);
const listSchema = z.object({
  jobTemplateName: z.string().optional(),
  queuedAfter: time.optional(),
  startedAfter: time.optional(),
  finishedAfter: time.optional(),
  sortBy: z.enum(['queuedAt', 'startedAt', 'finishedAt']).default('queuedAt'),
  sortOrder: anyCase(['asc', 'desc']).default('desc'),
});

function templateToWire({ template, audit }: ShownTemplate): object {
  return { ...template, audit: auditOf(audit) };
}

function jobToWire(run: JobRun): object {
  return {
    jobId: run.id,
    jobTemplateName: run.template,
    status: run.status,
    audit: auditOf({ createdBy: run.creator, createdAt: run.queuedAt }),
    queuedAt: toTime(run.queuedAt),
    startedAt: toTime(run.startedAt),
    finishedAt: toTime(run.finishedAt),
  };
}

/** Takes runs newest first. Those that lack the time go last in either order. */
function sorted(runs: JobRun[], { sortBy, sortOrder }: z.output<typeof listSchema>): JobRun[] {
  const timed = runs.filter((run) => run[sortBy] !== undefined).sort((a, b) => (b[sortBy] ?? 0) - (a[sortBy] ?? 0));
  return [...(sortOrder === 'asc' ? timed.reverse() : timed), ...runs.filter((run) => run[sortBy] === undefined)];
}

export function jobRoutes(jobs: Jobs): Routes {
  const { templates } = jobs;
  const metalake = (request: FastifyRequest): string => param(request, 'metalake');
  return (app) => {
    app.get(TEMPLATES, async (request) => {
      const details = queryFlag(request, 'details');
      const all = await templates.list(request.caller, metalake(request));
      return ok(
        details ? { jobTemplates: all.map(templateToWire) } : { names: all.map(({ template }) => template.name) },
      );
    });
    app.post(TEMPLATES, async (request) => {
      await templates.register(
        request.caller,
        metalake(request),
        readBody(request, registerTemplateSchema).jobTemplate,
      );
      return ok();
    });
    app.get(`${TEMPLATES}/:name`, async (request) =>
      ok({
        jobTemplate: templateToWire(await templates.get(request.caller, metalake(request), param(request, 'name'))),
      }),
    );
    app.put(`${TEMPLATES}/:name`, async (request) => {
      const updates = readBody(request, templateUpdatesSchema);
      const updated = await templates.update(request.caller, metalake(request), param(request, 'name'), (current) =>
        updates.reduce(applyTemplateUpdate, current),
      );
      return ok({ jobTemplate: templateToWire(updated) });
    });
    app.delete(`${TEMPLATES}/:name`, async (request) =>
      ok({ dropped: await templates.delete(request.caller, metalake(request), param(request, 'name')) }),
    );

    app.get(RUNS, async (request) => {
      const query = validate(listSchema, request.query, 'query');
      const runs = await jobs.list(request.caller, metalake(request), {
        ...query,
        template: query.jobTemplateName || undefined,
      });
      const counts = RUN_STATUSES.map((status) => [status, runs.filter((run) => run.status === status).length]);
      return ok({ jobs: sorted(runs, query).map(jobToWire), statusCounts: Object.fromEntries(counts) });
    });
    app.post(RUNS, async (request) => {
      const { jobTemplateName: template, jobConf } = readBody(request, runSchema);
      const { run } = await jobs.submit(request.caller, { metalake: metalake(request), template, jobConf });
      return ok({ job: jobToWire(run) });
    });
    app.get(`${RUNS}/:id`, async (request) =>
      ok({ job: jobToWire(await jobs.get(request.caller, metalake(request), param(request, 'id'))) }),
    );
    app.post(`${RUNS}/:id`, async (request) => {
      const { run, changed } = await jobs.cancel(request.caller, metalake(request), param(request, 'id'));
      // A queued run has ended by now, but Gravitino reports `cancelling` for it too.
      return ok({ job: jobToWire(changed ? { ...run, status: 'cancelling', finishedAt: undefined } : run) });
    });
  };
}
