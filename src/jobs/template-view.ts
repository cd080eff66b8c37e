import type { JobTemplate } from '../client/job-template.js';
import { invalid } from '../model/errors.js';
import { MASK } from '../support/secrets.js';
import { Masker, secretsOfJob } from './masking.js';
import { type Parameter, Resolver } from './resolver.js';
import { forEachField, mapFields } from './template-fields.js';

/** A template as callers see it: with the credentials in its own text masked. */
export interface TemplateView {
  readonly template: JobTemplate;
  readonly parameters: readonly Parameter[];
}

export function viewOf(template: JobTemplate): TemplateView {
  const resolver = new Resolver(template);
  // A NUL cannot be in a template, so it marks what only a run supplies.
  const values = new Map(resolver.parameters.map(({ name, default: value }) => [name, value ?? `\0${name}`]));
  const sample = resolver.fill((name) => values.get(name) ?? '');
  const secrets = secretsOfJob(sample, Object.fromEntries(values));
  const masker = new Masker(secrets.filter((secret) => !secret.includes('\0')));
  return {
    template: mapFields(
      template,
      (text) => masker.maskKnown(text),
      (key) => key,
    ),
    parameters: resolver.parameters.map((parameter) =>
      parameter.default ? { ...parameter, default: masker.maskKnown(parameter.default) } : parameter,
    ),
  };
}

function textsOf(template: JobTemplate): Map<string, string> {
  const texts = new Map<string, string>();
  forEachField(template, (text, field) => texts.set(field, text));
  return texts;
}

/** Puts back what was masked, so that a template that was shown, edited and sent back keeps its credentials. */
export function unmask(edited: JobTemplate, stored: JobTemplate | undefined): JobTemplate {
  const real = stored && textsOf(stored);
  const shown = stored && textsOf(viewOf(stored).template);
  return mapFields(edited, (text, field) => {
    if (!text.includes(MASK)) return text;
    if (shown?.get(field) === text) return real?.get(field) ?? text;
    throw invalid(`${field} holds ${MASK}, which stands for a hidden credential. Write the real value there`);
  });
}
