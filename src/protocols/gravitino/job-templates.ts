import { z } from 'zod';
import { type JobTemplate, jobTemplateSchema } from '../../client/job-template.js';
import { invalid } from '../../model/errors.js';
import { optional, propertiesSchema, validate } from '../../support/validate.js';
import { renameSchema, update, updatesSchema } from './updates.js';
import { tagInAnyCase } from './wire.js';

const withoutAudit = z.looseObject({}).transform(({ audit, ...template }): unknown => template);

export const registerTemplateSchema = z.strictObject({
  jobTemplate: withoutAudit.pipe(tagInAnyCase('jobType', jobTemplateSchema)),
});

const list = optional(z.array(z.string()));
const map = optional(propertiesSchema);
const common = { newExecutable: optional(z.string()), newArguments: list, newEnvironments: map, newCustomFields: map };

const newTemplateSchema = z.discriminatedUnion('@type', [
  update('shell', { ...common, newScripts: list }),
  update('spark', {
    ...common,
    newClassName: optional(z.string()),
    newJars: list,
    newFiles: list,
    newArchives: list,
    newConfigs: map,
  }),
]);

export const templateUpdatesSchema = updatesSchema(
  z.discriminatedUnion('@type', [
    renameSchema,
    update('updateComment', { newComment: optional(z.string()) }),
    update('updateTemplate', { newTemplate: tagInAnyCase('@type', newTemplateSchema) }),
  ]),
);

type TemplateUpdate = z.output<typeof templateUpdatesSchema>[number];

export function applyTemplateUpdate(template: JobTemplate, change: TemplateUpdate): JobTemplate {
  if (change['@type'] === 'rename') return { ...template, name: change.newName };
  if (change['@type'] === 'updateComment') return { ...template, comment: change.newComment };
  const { '@type': jobType, ...fields } = change.newTemplate;
  if (jobType !== template.jobType) {
    throw invalid(`The job template ${template.name} is of type ${template.jobType}, but the update is for ${jobType}`);
  }
  // `newJars` replaces `jars` whole, unless it is unset.
  const replaced = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key.replace(/^new(.)/, (_, first: string) => first.toLowerCase()), value]);
  return validate(jobTemplateSchema, { ...template, ...Object.fromEntries(replaced) }, 'job template');
}
