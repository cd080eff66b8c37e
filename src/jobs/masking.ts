import type { JobTemplate } from '../client/job-template.js';
import { invalid } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { isSecretValue, MASK, maskPatterns, PATTERNS, SECRET_NAME, SHELL_REFERENCE } from '../support/secrets.js';
import { forEachField, mapsOf } from './template-fields.js';

/** A shorter credential is masked only where it stands alone, or it would be found in every line. */
const MIN_SEARCHED_LENGTH = 4;

/** Each one costs a pass over all that is masked. */
const MAX_SEARCHED = 1000;

/** The values of entries whose names look like those of credentials. */
export function secretsOfEntries(entries: Properties): string[] {
  return Object.entries(entries).flatMap(([name, value]) => (SECRET_NAME.test(name) ? [value] : []));
}

/** Everything in a job that looks like a credential: by its key, by the flag before it, or by its form. */
export function secretsOfJob(job: JobTemplate, values: Properties): string[] {
  const secrets = [values, ...Object.values(mapsOf(job))].flatMap(secretsOfEntries);
  for (const [i, argument] of job.arguments.entries()) {
    const next = job.arguments[i + 1];
    const isFlag = argument.startsWith('-') && SECRET_NAME.test(argument) && !argument.includes('=');
    if (isFlag && next !== undefined && !next.startsWith('--')) secrets.push(next);
    const [, flag = '', value = ''] = /^(-[\w.-]+)=(.*)$/s.exec(argument) ?? [];
    if (SECRET_NAME.test(flag)) secrets.push(value);
  }
  forEachField(job, (text) => {
    for (const [, , value = ''] of PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)])) {
      if (!SHELL_REFERENCE.test(value)) secrets.push(value);
    }
  });
  return secrets;
}

/** Hides known credentials, and any other text that looks like one. */
export class Masker {
  readonly #whole: ReadonlySet<string>;
  readonly #searched: readonly string[];

  constructor(secrets: readonly string[]) {
    this.#whole = new Set(secrets.filter(isSecretValue));
    // Logs are masked line by line, and jobs print values as JSON too.
    const forms = [...this.#whole].flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      ...secret.split(/[\r\n]+/).map((line) => line.trim()),
    ]);
    this.#searched = [...new Set(forms)]
      .filter((form) => form.length >= MIN_SEARCHED_LENGTH && !MASK.includes(form))
      .sort((a, b) => b.length - a.length);
    if (this.#searched.length > MAX_SEARCHED) {
      throw invalid(`More than ${MAX_SEARCHED} values or lines look like credentials. Pass such data in a file`);
    }
  }

  maskKnown(text: string): string {
    if (this.#whole.has(text)) return MASK;
    return this.#searched.reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
  }

  mask(text: string): string {
    return maskPatterns(this.maskKnown(text));
  }

  maskValues<T>(entries: Readonly<Record<string, T>>): Record<string, T | string> {
    const mask = (value: T): T | string => (typeof value === 'string' ? this.mask(value) : value);
    return Object.fromEntries(Object.entries(entries).map(([key, value]) => [key, mask(value)]));
  }
}
