import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TemplateReply } from '../../../src/client/endpoints/jobs.js';
import { invalid } from '../../../src/model/errors.js';
import { useAction, useLoad } from '../../lib/load.js';
import { go, hrefWith, replace } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { groupTemplates } from '../../lib/templates.js';
import { Confirm } from '../../ui/dialog.js';
import { Await, announce, Failure } from '../../ui/feedback.js';
import { Check, Field, Form, SelectField } from '../../ui/form.js';
import { Page } from '../../ui/layout.js';
import { ParameterField } from '../jobs/run-form.js';
import { schedulesHref } from './parts.js';

interface FormProps {
  readonly metalake: string;
  readonly templates: readonly TemplateReply[];
  readonly chosen?: TemplateReply;
}

/** The schedule gives these to each run. */
const FILLED_IN = ['scheduled_time', 'scheduled_date'];
const TRIGGERS = [
  ['cron', 'At set times'],
  ['watch', 'After a table has changed'],
] as const;
const MISSED = [
  ['once', 'Run once for them all'],
  ['skip', 'Skip them'],
  ['all', 'Run each'],
] as const;
const BLANK = {
  name: '',
  comment: '',
  cron: '',
  timezone: '',
  watch: '',
  quiet: '',
  table: '',
  timeout: '',
  retries: '',
};

/** Only the template is in the address, since any value may be a credential. */
function ScheduleForm({ metalake, templates, chosen }: FormProps): VNode {
  const [texts, setTexts] = useState(BLANK);
  const [trigger, setTrigger] = useState<(typeof TRIGGERS)[number][0]>('cron');
  const [missed, setMissed] = useState<(typeof MISSED)[number][0]>('once');
  const [values, setValues] = useState<ReadonlyMap<string, string | undefined>>(new Map());
  const [paused, setPaused] = useState(false);
  const [asking, setAsking] = useState(false);
  const action = useAction();
  const parameters = (chosen?.parameters ?? []).filter(({ name }) => !FILLED_IN.includes(name));
  const given = (key: keyof typeof BLANK): string | undefined => texts[key].trim() || undefined;
  const box = (key: keyof typeof BLANK): { value: string; onInput(text: string): void } => ({
    value: texts[key],
    onInput: (text) => setTexts((old) => ({ ...old, [key]: text })),
  });

  const create = async (): Promise<string> => {
    if (!chosen) throw invalid('Choose a template');
    const retries = given('retries') ?? '0';
    if (!/^\d+$/.test(retries)) throw invalid(`Retries must be a whole number, not '${retries}'`);
    const { name, warnings = [] } = await client.createSchedule({
      metalake,
      name: texts.name.trim(),
      template: chosen.template.name,
      jobConf: Object.fromEntries(
        parameters.map(({ name }) => [name, values.get(name)]).filter(([, value]) => value !== undefined),
      ),
      ...(trigger === 'cron' ? { cron: texts.cron, missed } : { watch: texts.watch.trim(), quiet: given('quiet') }),
      timezone: given('timezone'),
      comment: given('comment'),
      table: given('table'),
      timeout: given('timeout'),
      retries: Number(retries),
      paused,
    });
    go(schedulesHref(metalake, name));
    return [`Created ${name}.`, ...warnings].join(' ');
  };
  const names = groupTemplates(templates).flatMap(([, members]) => members.map(({ template }) => template.name));
  return (
    <div class="card">
      <Form onSubmit={() => (chosen?.mayDelete ? setAsking(true) : action.run(() => create().then(announce)))}>
        <div class="fields">
          <Field label="Name" required {...box('name')} />
          <SelectField
            label="Template"
            required
            hint={chosen?.template.comment}
            value={chosen?.template.name ?? ''}
            options={[['', 'Choose one'], ...names.map((name) => [name, name] as const)]}
            onChange={(template) => {
              setValues(new Map());
              replace(hrefWith({ template }));
            }}
          />
        </div>
        <div class="fields apart">
          <SelectField label="Runs" value={trigger} options={TRIGGERS} onChange={(each) => setTrigger(each)} />
          <Field label="Time zone" placeholder="UTC" hint="Such as Europe/Berlin" {...box('timezone')} />
          {trigger === 'cron' ? (
            <>
              <Field
                label="Cron expression"
                flag="--cron"
                required
                hint="Such as 30 2 * * * for 02:30 each night, or @hourly"
                {...box('cron')}
              />
              <SelectField
                label="Missed times"
                hint="Those that pass during downtime or an earlier run"
                value={missed}
                options={MISSED}
                onChange={(each) => setMissed(each)}
              />
            </>
          ) : (
            <>
              <Field label="Table to watch" flag="--watch" required {...box('watch')} />
              <Field
                label="Quiet period"
                placeholder="30s"
                hint="How long it must go without a change"
                {...box('quiet')}
              />
            </>
          )}
        </div>
        {parameters.length > 0 && (
          <>
            <div class="fields apart">
              {parameters.map((parameter) => (
                <ParameterField
                  key={parameter.name}
                  parameter={parameter}
                  value={values.get(parameter.name)}
                  onChange={(value) => setValues((old) => new Map(old).set(parameter.name, value))}
                />
              ))}
            </div>
            <small>{'A value may have {{scheduled_date}} or {{scheduled_time}} in it.'}</small>
          </>
        )}
        <div class="fields apart">
          <Field
            label="Lock a table"
            flag="--table"
            hint="Each run holds its lock from start to end"
            {...box('table')}
          />
          <Field label="Time limit" hint="Of each run, such as 30m" {...box('timeout')} />
          <Field label="Retries" placeholder="0" hint="How often a failed run is tried again" {...box('retries')} />
          <Field label="Comment" {...box('comment')} />
        </div>
        <Check checked={paused} onChange={setPaused}>
          Start paused
        </Check>
        <Failure error={action.error} />
        <div class="row">
          <button type="submit" class="primary" disabled={action.busy}>
            Create
          </button>
          <small>Its runs will have your roles.</small>
        </div>
      </Form>
      {asking && (
        <Confirm
          title={`Schedule ${chosen?.template.name}?`}
          verb="Create"
          change={create}
          onClose={() => setAsking(false)}
        >
          <p>Each run can remove files, snapshots or partitions for good, and nobody is asked again.</p>
        </Confirm>
      )}
    </div>
  );
}

export function NewSchedule({ metalake, template }: { metalake: string; template?: string }): VNode {
  const loaded = useLoad((options) => client.listTemplates({ metalake }, options), []);
  return (
    <Page title="New schedule" above={<a href={schedulesHref(metalake)}>Schedules</a>}>
      <Await of={loaded}>
        {({ items }) => (
          <ScheduleForm
            metalake={metalake}
            templates={items}
            chosen={items.find((each) => each.template.name === template)}
          />
        )}
      </Await>
    </Page>
  );
}
