import type { Command } from 'commander';
import type { TemplateReply } from '../../client/endpoints/jobs.js';
import type { JobTemplate } from '../../client/job-template.js';
import { addVerb, connect, type MetalakeOptions, withMetalake } from '../cli.js';
import { type IfNotExistsOption, leftAsItIs, withIfNotExists } from '../entity-options.js';
import { formatTable, output, print } from '../output.js';

async function read(file: string): Promise<JobTemplate> {
  const { readTemplateFile } = await import('../../jobs/template-file.js');
  return readTemplateFile(file);
}

function summarize({ parameters }: TemplateReply): string {
  const required = parameters.filter((parameter) => parameter.default === undefined).map(({ name }) => name);
  const optional = parameters.length - required.length;
  return [...required, ...(optional > 0 ? [`(${optional} optional)`] : [])].join(' ');
}

function formatParameters({ parameters }: TemplateReply): string {
  if (parameters.length === 0) return 'It has no parameters.';
  const rows = parameters.map(({ name, default: value }) => [name, value === undefined ? '(required)' : value || '""']);
  return formatTable(['PARAMETER', 'DEFAULT'], rows);
}

/** YAML that `template update` reads back, with the parameters in a comment. */
async function formatTemplate(shown: TemplateReply): Promise<string> {
  const { stringify } = await import('yaml');
  const fields = Object.entries(shown.template).filter(([, value]) => Object.keys(value ?? '').length > 0);
  return `${stringify(Object.fromEntries(fields), { lineWidth: 0 })}\n${formatParameters(shown).replace(/^/gm, '# ')}`;
}

export function addTemplateCommands(program: Command): void {
  const verb = (usage: string, description: string): Command =>
    withMetalake(addVerb(program, 'template', usage, description));

  withIfNotExists(verb('register <file>', 'Register a template from a YAML or JSON file')).action(
    async (file: string, options: MetalakeOptions & IfNotExistsOption) => {
      const shown = await connect(options).registerTemplate({
        metalake: options.metalake,
        template: await read(file),
        ifNotExists: options.ifNotExists,
      });
      if (shown.existed) return output(options, shown, () => leftAsItIs(`template ${shown.template.name}`));
      output(options, shown, () => `Registered the template ${shown.template.name}\n${formatParameters(shown)}`);
    },
  );

  verb('list', 'List the templates').action(async (options: MetalakeOptions) => {
    const { items } = await connect(options).listTemplates({ metalake: options.metalake });
    output(options, items, (templates) =>
      formatTable(
        ['NAME', 'TYPE', 'PARAMETERS', 'COMMENT'],
        templates.map((shown) => [
          shown.template.name,
          shown.builtIn && shown.template.executable === 'in-process' ? 'in-process' : shown.template.jobType,
          summarize(shown),
          shown.template.comment,
        ]),
      ),
    );
  });

  verb('show <name>', 'Show a template, and its parameters with their defaults').action(
    async (name: string, options: MetalakeOptions) => {
      const shown = await connect(options).getTemplate({ metalake: options.metalake, name });
      print(options.json ? JSON.stringify(shown, null, 2) : await formatTemplate(shown));
    },
  );

  verb('update <name-or-file> [file]', 'Replace a template with the one in a file')
    .usage('[options] [name] <file>')
    .action(async (first: string, file: string | undefined, options: MetalakeOptions) => {
      const template = await read(file ?? first);
      const name = file === undefined ? template.name : first;
      const shown = await connect(options).updateTemplate({ metalake: options.metalake, name, template });
      const renamed = name === template.name ? '' : `, which is now ${template.name}`;
      output(options, shown, () => `Updated the template ${name}${renamed}\n${formatParameters(shown)}`);
    });

  verb('delete <name>', 'Delete a template, with its runs and their logs').action(
    async (name: string, options: MetalakeOptions) => {
      const reply = await connect(options).deleteTemplate({ metalake: options.metalake, name });
      output(options, reply, () => `Deleted the template ${name}, with its runs and their logs`);
    },
  );
}
