import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { type JobTemplate, jobTemplateSchema } from '../client/job-template.js';
import { codeOf, invalid, messageOf } from '../model/errors.js';
import { parseJson } from '../support/json.js';
import { decodeText } from '../support/text.js';
import { validate } from '../support/validate.js';
import { escapePlaceholders } from './placeholders.js';

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** JSON is read as the YAML that it also is. Every value stays the text that was written: `007` is not `7`. */
async function parseDocument(text: string, file: string): Promise<unknown> {
  const yaml = await import('yaml');
  const lineCounter = new yaml.LineCounter();
  const document = yaml.parseDocument(text, { lineCounter, merge: true });
  const quoteIt = (offset: number): Error =>
    invalid(`${file}, line ${lineCounter.linePos(offset).line}: put quotes around a value that starts with {{`);
  const [error] = document.errors;
  if (error) {
    const line = text.split('\n')[(error.linePos?.[0].line ?? 0) - 1] ?? '';
    if (/^\s*(?:- |[\w.-]+: )?\s*\{\{/.test(line)) throw quoteIt(error.pos[0]);
    throw invalid(`${file} is not valid YAML or JSON: ${error.message.split('\n')[0]?.replace(/:$/, '')}`);
  }
  yaml.visit(document, {
    Map(_, { range }): void {
      if (range && text.startsWith('{{', range[0])) throw quoteIt(range[0]);
    },
    Scalar(_, scalar): void {
      if (typeof scalar.value === 'number' || typeof scalar.value === 'boolean') scalar.value = scalar.source;
    },
  });
  return document.toJS();
}

/** Takes the body of Gravitino's register request, and what `template show --json` prints, as well as a bare template. */
function templateIn(document: unknown): unknown {
  if (!isRecord(document)) return document;
  const wrapped = document.jobTemplate ?? document.template;
  const { audit, ...fields } = isRecord(wrapped) ? wrapped : document;
  return typeof fields.jobType === 'string' ? { ...fields, jobType: fields.jobType.toLowerCase() } : fields;
}

/** A relative path means a file near the template's own. */
function withAbsolutePaths(template: JobTemplate, folder: string): JobTemplate {
  const absolute = (path: string): string =>
    /^(?:\/|\{\{|[a-z][a-z0-9+.-]*:|\s*$)/i.test(path) ? path : resolve(escapePlaceholders(folder), path);
  const { executable } = template;
  if (template.jobType === 'spark') {
    const [jars = [], files = [], archives = []] = [template.jars, template.files, template.archives].map((paths) =>
      paths.map(absolute),
    );
    return { ...template, executable: absolute(executable), jars, files, archives };
  }
  const isCommand =
    !/^\S*\//.test(executable) && !statSync(resolve(folder, executable), { throwIfNoEntry: false })?.isFile();
  return {
    ...template,
    executable: isCommand ? executable : absolute(executable),
    scripts: template.scripts.map(absolute),
  };
}

/** Reads a template from a YAML or JSON file. */
export async function readTemplateFile(file: string): Promise<JobTemplate> {
  const text = await readFile(file)
    .then(decodeText)
    .catch((error: unknown) => {
      throw invalid(`Cannot read ${file}: ${codeOf(error) === 'ENOENT' ? 'it does not exist' : messageOf(error)}`);
    });
  if (text.trim() === '') throw invalid(`${file} is empty`);
  if (/\.json$/i.test(file)) parseJson(text, file);
  const template = validate(
    jobTemplateSchema,
    templateIn(await parseDocument(text.replace(/\r\n?/g, '\n'), file)),
    `template in ${file}`,
  );
  return withAbsolutePaths(template, dirname(resolve(file)));
}
