import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../src/support/plural.js';
import { number, shortName, suggestName } from '../lib/format.js';
import { useAction } from '../lib/load.js';
import { go, type Query, tableHref } from '../lib/router.js';
import { client, type Reply } from '../lib/session.js';
import { announce, Failure, Warnings } from '../ui/feedback.js';
import { Field, Form } from '../ui/form.js';
import { type Column, Grid } from '../ui/grid.js';
import { Card, Facts, Page } from '../ui/layout.js';
import { Columns } from './table/summary.js';

type Preview = Reply<'addTable'>;

const skippedColumns: Column<Preview['skipped'][number]>[] = [
  ['Path', ({ path }) => path, 'code'],
  ['Why', ({ reason }) => reason],
];

function Findings({ preview, add }: { preview: Preview; add: VNode }): VNode {
  const { name, format, partitionedBy, partitionCount, columns, skipped, skippedCount } = preview;
  return (
    <>
      <Card title="What was found" note="Nothing has been added yet" actions={add}>
        <Facts
          look="figures"
          of={[
            ['Table', shortName(name)],
            ['Format', format],
            ['Partitioned by', partitionedBy.join(', ') || 'nothing'],
            ['Partitions', partitionCount === undefined ? undefined : number(partitionCount)],
          ]}
        />
        <Warnings of={preview.warnings} />
        <Columns columns={columns} keys={partitionedBy} />
      </Card>
      {skippedCount > 0 && (
        <Card title="Skipped" note={plural(skippedCount, 'path')}>
          <Grid rows={skipped} columns={skippedColumns} first={10} />
        </Card>
      )}
    </>
  );
}

export function AddTable({ query }: { query: Query }): VNode {
  const [form, setForm] = useState({ location: query.location ?? '', name: '', partitionBy: '', columns: '' });
  const [found, setFound] = useState<{ form: typeof form; preview: Preview }>();
  const action = useAction();
  const location = form.location.trim();
  const suggested = suggestName(location);
  const input = {
    location,
    name: form.name.trim() || suggested,
    partitionBy: form.partitionBy.trim() || undefined,
    columns: form.columns.trim() || undefined,
  };
  const bind = (key: keyof typeof form): { value: string; onInput(value: string): void } => ({
    value: form[key],
    onInput: (value) => setForm((before) => ({ ...before, [key]: value })),
  });
  const look = async (): Promise<void> =>
    setFound({ form, preview: await client.addTable({ ...input, dryRun: true }) });
  const add = async (): Promise<void> => {
    const { name } = await client.addTable(input);
    announce(`Added ${shortName(name)}`);
    go(tableHref(name));
  };
  return (
    <Page
      title="Adopt a folder"
      above={<a href="#/tables">Tables</a>}
      about="Makes a table of Parquet, ORC, CSV, JSON, Delta, Hudi, Lance or Iceberg data where it lies. No file is changed."
    >
      <Form look="form card" onSubmit={() => action.run(look)}>
        <div class="fields">
          <Field
            label="Location"
            required
            hint="A folder on the server, an s3:// prefix, or an Iceberg metadata file"
            {...bind('location')}
          />
          <Field
            label="Name"
            placeholder={suggested}
            hint="table, schema.table or catalog.schema.table"
            {...bind('name')}
          />
          <Field
            label="Partition keys"
            placeholder="Detected"
            hint="Such as: dt date, region"
            {...bind('partitionBy')}
          />
          <Field label="Columns" placeholder="Detected" hint="Such as: id long, name string" {...bind('columns')} />
        </div>
        <Failure error={action.error} />
        <div class="row">
          <button type="submit" class={found?.form === form ? undefined : 'primary'} disabled={action.busy}>
            Preview
          </button>
          {action.busy && <span class="muted">Reading the folder…</span>}
        </div>
      </Form>
      {found?.form === form && (
        <Findings
          preview={found.preview}
          add={
            <button type="button" class="primary" disabled={action.busy} onClick={() => action.run(add)}>
              Add table
            </button>
          }
        />
      )}
    </Page>
  );
}
