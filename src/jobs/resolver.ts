import { closest } from 'fastest-levenshtein';
import type { JobTemplate } from '../client/job-template.js';
import { invalid, LakewardenError } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { describePosition, fillPlaceholders, type Part, parsePlaceholders } from './placeholders.js';
import type { RunRequest } from './run.js';
import { forEachField, mapFields, mapsOf } from './template-fields.js';

/** One with no default is required. */
export interface Parameter {
  readonly name: string;
  readonly default?: string;
}

interface Resolution {
  /** The template with every placeholder filled. */
  readonly job: JobTemplate;
  /** Every parameter's value, defaults included. */
  readonly values: Properties;
  /** The values that the caller gave and the template uses. */
  readonly given: Properties;
  readonly warnings: readonly string[];
}

const MAX_JOB_LENGTH = 4 * 1024 * 1024;
const MAX_UNUSED_NAMED = 20;

function describeUnused(keys: readonly string[], parameters: readonly Parameter[]): string[] {
  const fold = (name: string): string => name.slice(0, 64).toLowerCase();
  const names = keys.length === 0 ? [] : parameters.map(({ name }) => name);
  const folded = names.map(fold);
  const warnings = keys.slice(0, MAX_UNUSED_NAMED).map((key) => {
    if (names.length === 0) return `The key '${key}' is not used: the template has no parameters`;
    return `The key '${key}' is not used. The nearest parameter is '${names[folded.indexOf(closest(fold(key), folded))]}'`;
  });
  if (keys.length > MAX_UNUSED_NAMED) warnings.push(`${keys.length - MAX_UNUSED_NAMED} more keys are not used`);
  return warnings;
}

/** A template, parsed and checked. Making one throws if a placeholder is malformed or two defaults conflict. */
export class Resolver {
  /** In the order of their first use. */
  readonly parameters: readonly Parameter[];
  readonly #template: JobTemplate;
  readonly #parts = new Map<string, Part[]>();

  constructor(template: JobTemplate) {
    this.#template = template;
    const defaults = new Map<string, { value: string; where: () => string } | undefined>();
    forEachField(template, (text, field) => {
      if (this.#parts.has(text)) return;
      if (text.includes('\0')) throw invalid(`${describePosition(field, text, text.indexOf('\0'))} is a NUL character`);
      const parts = parsePlaceholders(text, field);
      this.#parts.set(text, parts);
      for (const part of parts) {
        if (typeof part === 'string') continue;
        const known = defaults.get(part.name);
        const where = (): string => describePosition(field, text, part.offset);
        if (!known) defaults.set(part.name, part.default === undefined ? undefined : { value: part.default, where });
        else if (part.default !== undefined && part.default !== known.value) {
          throw invalid(
            `The parameter '${part.name}' has two different defaults, in ${known.where()} and in ${where()}`,
          );
        }
      }
    });
    this.parameters = [...defaults].map(([name, known]) => (known ? { name, default: known.value } : { name }));
  }

  /** Throws one error that names every parameter with neither a value nor a default. */
  resolve(jobConf: RunRequest['jobConf'] = {}): Resolution {
    const offered = new Map(Object.entries(jobConf).filter((entry): entry is [string, string] => entry[1] != null));
    const values = new Map<string, string>();
    const missing: string[] = [];
    for (const { name, default: fallback } of this.parameters) {
      const value = offered.get(name) ?? fallback;
      if (value === undefined) missing.push(name);
      else if (value.includes('\0'))
        throw invalid(`The value of '${name}' holds a NUL character, which no job can take`);
      else values.set(name, value);
    }
    const unused = [...offered.keys()].filter((key) => !values.has(key));
    const warnings = describeUnused(unused, this.parameters);
    if (missing.length > 0) throw this.#missing(missing.sort(), warnings);
    const job = this.fill((name) => values.get(name) ?? '');
    if (job.executable.trim() === '') throw invalid('The executable is blank once the values are in');
    this.#checkKeys((name) => values.get(name) ?? '');
    const given = Object.fromEntries([...offered].filter(([key]) => values.has(key)));
    return { job, values: Object.fromEntries(values), given, warnings };
  }

  fill(valueFor: (name: string) => string): JobTemplate {
    let length = 0;
    const counted = (name: string): string => {
      const value = valueFor(name);
      length += value.length;
      if (length <= MAX_JOB_LENGTH) return value;
      throw new LakewardenError('too-large', `The values make the job longer than ${MAX_JOB_LENGTH} characters`);
    };
    return mapFields(this.#template, (text) => fillPlaceholders(this.#parts.get(text) ?? [], counted));
  }

  #checkKeys(valueFor: (name: string) => string): void {
    for (const [field, entries] of Object.entries(mapsOf(this.#template))) {
      const origins = new Map<string, string>();
      for (const key of Object.keys(entries)) {
        const filled = fillPlaceholders(this.#parts.get(key) ?? [], valueFor);
        if (origins.has(filled)) {
          throw invalid(`The keys '${origins.get(filled)}' and '${key}' of ${field} are equal once the values are in`);
        }
        if (field !== 'customFields' && (filled.trim() === '' || filled.includes('='))) {
          throw invalid(`The key '${key}' of ${field} must not be blank or hold = once the values are in`);
        }
        origins.set(filled, key);
      }
    }
  }

  #missing(names: readonly string[], warnings: readonly string[]): LakewardenError {
    const sentences = [
      `No value is provided for the parameter(s) [${names.join(', ')}] of job template ${this.#template.name}`,
      'Give each a value, or a default in the template as in {{name:-default}}',
      "To pass on another tool's {{ds}} as it is, write \\{{ds}} in the template",
      ...warnings,
    ];
    return invalid(sentences.join('. '));
  }
}
