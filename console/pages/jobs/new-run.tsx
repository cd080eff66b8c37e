import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunReply, TemplateReply } from '../../../src/client/endpoints/jobs.js';
import { DEFAULT_METALAKE } from '../../../src/model/names.js';
import { isTrue } from '../../../src/model/properties.js';
import { commandLine } from '../../lib/format.js';
import { useAction, useLoad } from '../../lib/load.js';
import type { Query } from '../../lib/router.js';
import { client, type Reply } from '../../lib/session.js';
import { groupTemplates, mayDelete, needsSpark } from '../../lib/templates.js';
import { Confirm } from '../../ui/dialog.js';
import { Await, announce, Badge, Failure, Warnings } from '../../ui/feedback.js';
import { Field, Form } from '../../ui/form.js';
import { Card, Empty, Page, Properties } from '../../ui/layout.js';
import { Copyable } from '../../ui/text.js';
import { jobsHref, showRun } from './run-parts.js';

const SECRET_NAME = /secret|password|token|credential/i;

interface RunFormProps {
  readonly metalake: string;
  readonly shown: TemplateReply;
  /** A run whose values to start from. */
  readonly before?: RunReply;
}

function DryRun({ plan: { command, values, warnings } }: { plan: Reply<'dryRunJob'> }): VNode {
  return (
    <Card title="What would run" note={!command && 'It runs inside the server'}>
      <Warnings of={warnings} />
      {command && <Copyable text={commandLine(command)} />}
      {Object.keys(values).length > 0 && <Properties of={values} />}
    </Card>
  );
}

function RunForm({ metalake, shown, before }: RunFormProps): VNode {
  const { template, parameters } = shown;
  // The server hides credentials, so those have to be typed again.
  const known = Object.entries(before?.jobConf ?? {}).filter(([, value]) => !value.includes('[masked]'));
  const [values, setValues] = useState(new Map(known));
  const [table, setTable] = useState(before?.table ?? '');
  const [timeLimit, setTimeLimit] = useState('');
  const [plan, setPlan] = useState<{ key: string; reply: Reply<'dryRunJob'> }>();
  const [asking, setAsking] = useState(false);
  const action = useAction();

  const required = parameters.filter((parameter) => parameter.default === undefined);
  const optional = parameters.filter((parameter) => parameter.default !== undefined);
  const given = [...required, ...optional.filter(({ name }) => values.get(name))];
  const jobConf = Object.fromEntries(given.map(({ name }) => [name, values.get(name) ?? '']));
  // Empty is a value too, and may mean the whole table.
  const blank = required.filter(({ name }) => !values.get(name)).map(({ name }) => name);
  const input = {
    metalake,
    template: template.name,
    jobConf,
    table: table.trim() || undefined,
    timeout: timeLimit.trim() || undefined,
  };
  const key = JSON.stringify(input);
  const start = async (): Promise<string> => showRun(await client.runJob(input));
  const deletes = mayDelete(shown) && !isTrue(jobConf.dry_run);
  const field = ({ name, default: fallback }: TemplateReply['parameters'][number]): VNode => (
    <Field
      key={name}
      label={name}
      required={fallback === undefined}
      mayBeEmpty
      secret={SECRET_NAME.test(name)}
      placeholder={fallback}
      value={values.get(name) ?? ''}
      onInput={(value) => setValues((old) => new Map(old).set(name, value))}
    />
  );
  return (
    <div class="stack">
      <Card
        title={template.name}
        note={template.comment}
        actions={
          <>
            {needsSpark(shown) && <Badge tone="info">needs Spark</Badge>}
            {mayDelete(shown) && <Badge tone="warn">may delete</Badge>}
          </>
        }
      >
        <Form
          onSubmit={() => (deletes || blank.length > 0 ? setAsking(true) : action.run(() => start().then(announce)))}
        >
          {parameters.length > 0 ? (
            <div class="fields">{[...required, ...optional].map(field)}</div>
          ) : (
            <p class="muted">This template has no parameters.</p>
          )}
          {optional.length > 0 && <small>An empty field takes the default that it shows.</small>}
          <div class="fields apart">
            <Field
              label="Lock a table"
              hint="The run holds its lock from start to end"
              value={table}
              onInput={setTable}
            />
            <Field label="Time limit" hint="Such as 30m, or 0 for none" value={timeLimit} onInput={setTimeLimit} />
          </div>
          <Failure error={action.error} />
          <div class="row">
            <button type="submit" class="primary" disabled={action.busy}>
              Run
            </button>
            <button
              type="button"
              disabled={action.busy}
              onClick={() => action.run(async () => setPlan({ key, reply: await client.dryRunJob(input) }))}
            >
              Preview
            </button>
          </div>
        </Form>
      </Card>
      {plan?.key === key && <DryRun plan={plan.reply} />}
      {asking && (
        <Confirm
          title={`Run ${template.name}?`}
          verb="Run"
          harmless={!deletes}
          change={start}
          onClose={() => setAsking(false)}
        >
          {deletes && <p>This job can remove files, snapshots or partitions for good.</p>}
          {blank.length > 0 && <p>No value is given for {blank.join(', ')}. The job gets empty text there.</p>}
        </Confirm>
      )}
    </div>
  );
}

export function NewRun({ query }: { query: Query }): VNode {
  const { metalake = DEFAULT_METALAKE, from } = query;
  const loaded = useLoad(
    async (options) => ({
      templates: (await client.listTemplates({ metalake }, options)).items,
      before: from ? await client.getJob({ metalake, id: from }, options) : undefined,
    }),
    [from],
  );
  const show = ({ templates, before }: NonNullable<typeof loaded.data>): VNode => {
    // No built-in one opens by itself, since most of them delete.
    const chosen = templates.find(({ template, builtIn }) =>
      query.template ? template.name === query.template : !builtIn,
    );
    return (
      <div class="browser wide">
        <nav class="tree" aria-label="Templates">
          {groupTemplates(templates).map(([heading, members]) => [
            <small key={heading}>{heading}</small>,
            ...members.map(({ template: { name } }) => (
              <a
                key={name}
                href={jobsHref(metalake, 'new', { template: name })}
                aria-current={name === chosen?.template.name ? 'true' : undefined}
              >
                {name}
              </a>
            )),
          ])}
        </nav>
        {chosen ? (
          <RunForm key={`${chosen.template.name} ${before?.id}`} metalake={metalake} shown={chosen} before={before} />
        ) : (
          <div class="card">
            <Empty title={query.template ? 'There is no such template' : 'You have no templates of your own yet'}>
              Choose one from the list, or describe a shell or Spark job in a YAML file and register it:
              <Copyable text="lakewarden template register FILE" />
            </Empty>
          </div>
        )}
      </div>
    );
  };
  return (
    <Page title="New run" above={<a href={jobsHref(metalake)}>Jobs</a>}>
      <Await of={loaded}>{show}</Await>
    </Page>
  );
}
