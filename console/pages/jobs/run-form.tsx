import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunReply, TemplateReply } from '../../../src/client/endpoints/jobs.js';
import { SECRET_NAME } from '../../../src/support/secrets.js';
import { commandLine } from '../../lib/format.js';
import { useAction, useLoad } from '../../lib/load.js';
import { differences, knownValues, timeLimitOf } from '../../lib/run-again.js';
import { client, type Reply } from '../../lib/session.js';
import { needsSpark } from '../../lib/templates.js';
import { Confirm } from '../../ui/dialog.js';
import { announce, Badge, Failure, Warnings } from '../../ui/feedback.js';
import { Check, Field, Form } from '../../ui/form.js';
import { Card, Properties } from '../../ui/layout.js';
import { Copyable } from '../../ui/text.js';
import { showRun } from './run-parts.js';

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

interface ParameterProps {
  readonly parameter: TemplateReply['parameters'][number];
  /** Undefined is no value, which is not the same as empty text. */
  readonly value: string | undefined;
  onChange(value: string | undefined): void;
}

export function ParameterField({ parameter: { name, default: fallback }, value, onChange }: ParameterProps): VNode {
  const empty = !value && fallback !== '' && (
    <Check label={`Empty text for ${name}`} checked={value === ''} onChange={(on) => onChange(on ? '' : undefined)}>
      empty
    </Check>
  );
  return (
    <Field
      label={name}
      required={fallback === undefined}
      mayBeEmpty
      lines
      usuallyOneLine
      secret={SECRET_NAME.test(name)}
      placeholder={value === '' ? undefined : fallback}
      beside={empty}
      value={value ?? ''}
      onInput={(text) => onChange(text || undefined)}
    />
  );
}

/** Its values stay out of the address, since any of them may be a credential. */
export function RunForm({ metalake, shown, before }: RunFormProps): VNode {
  const { template, parameters } = shown;
  const [values, setValues] = useState(before ? knownValues(before) : new Map<string, string>());
  const [table, setTable] = useState(before?.table ?? '');
  const [timeLimit, setTimeLimit] = useState(before ? timeLimitOf(before) : '');
  const [plan, setPlan] = useState<{ key: string; reply: Reply<'dryRunJob'> }>();
  const [asking, setAsking] = useState<{ deletes?: boolean }>();
  const action = useAction();
  const tableNow = useLoad(
    async (options) => (before?.table ? client.getTable({ name: before.table }, options) : undefined),
    [],
  ).data;

  const required = parameters.filter((parameter) => parameter.default === undefined);
  const optional = parameters.filter((parameter) => parameter.default !== undefined);
  const input = {
    metalake,
    template: template.name,
    jobConf: Object.fromEntries([...values].filter(([key]) => parameters.some(({ name }) => name === key))),
    table: table.trim() || undefined,
    timeout: timeLimit.trim() || undefined,
  };
  const key = JSON.stringify([input, shown]);
  const unlike = before ? differences(before, shown, values, table === before.table ? tableNow?.id : undefined) : [];
  const start = async (): Promise<string> => showRun(await client.runJob(input));
  const submit = async (): Promise<void> => {
    const { deletes } = await client.dryRunJob(input);
    if (deletes || unlike.length > 0) setAsking({ deletes });
    else announce(await start());
  };
  const set = (name: string, value: string | undefined): void =>
    setValues((old) => {
      const next = new Map(old);
      if (value === undefined) next.delete(name);
      else next.set(name, value);
      return next;
    });
  const field = (parameter: ParameterProps['parameter']): VNode => (
    <ParameterField
      key={parameter.name}
      parameter={parameter}
      value={values.get(parameter.name)}
      onChange={(value) => set(parameter.name, value)}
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
            {shown.mayDelete && <Badge tone="warn">may delete</Badge>}
          </>
        }
      >
        <Warnings of={unlike} />
        <Form onSubmit={() => action.run(submit)}>
          {parameters.length > 0 ? (
            <div class="fields">{[...required, ...optional].map(field)}</div>
          ) : (
            <p class="muted">This template has no parameters.</p>
          )}
          {optional.length > 0 && (
            <small>A blank field takes the default that it shows, unless you tick “empty”.</small>
          )}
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
          harmless={!asking.deletes}
          change={start}
          onClose={() => setAsking(undefined)}
        >
          {asking.deletes && <p>This job can remove files, snapshots or partitions for good.</p>}
          <Warnings of={unlike} />
        </Confirm>
      )}
    </div>
  );
}
