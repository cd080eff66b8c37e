import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ADOPTED_FORMATS } from '../../src/client/endpoints/adopt.js';
import { conflict } from '../../src/model/errors.js';
import { formatName, parseName } from '../../src/model/names.js';
import { plural } from '../../src/support/plural.js';
import { number, parseProperties, shortName, suggestName } from '../lib/format.js';
import { refresh, useAction, useLoad } from '../lib/load.js';
import { go, hrefWith, type Query, replace, tableHref } from '../lib/router.js';
import { client, type Reply } from '../lib/session.js';
import { Await, announce, Failure, Warnings } from '../ui/feedback.js';
import { Check, Field, Form, SelectField } from '../ui/form.js';
import { type Column, Grid } from '../ui/grid.js';
import { Card, Facts, Page } from '../ui/layout.js';
import { ImportLink } from './import/link.js';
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

const FORMATS = [
  'parquet',
  'orc',
  'csv',
  'json',
  'text',
  'lance',
  'delta',
  'hudi',
  'iceberg',
] as const satisfies typeof ADOPTED_FORMATS;

type Request = Parameters<typeof client.addTable>[0];

/** What the user agrees to by pressing Add. The number of partitions may grow meanwhile. */
function termsOf({ name, format, location, columns, partitionedBy, properties, warnings }: Preview): string {
  return JSON.stringify([name, format, location, columns, partitionedBy, properties, warnings]);
}

function Found({ request }: { request(): Request }): VNode {
  const preview = useLoad(async (options) => client.addTable({ ...request(), dryRun: true }, options), []);
  const action = useAction();
  const add = async (shown: Preview): Promise<void> => {
    if (termsOf(await client.addTable({ ...request(), dryRun: true })) !== termsOf(shown)) {
      refresh();
      throw conflict('The folder has changed since the preview, so nothing was added. Look at it again');
    }
    const { name } = await client.addTable(request());
    announce(`Added ${shortName(name)}`);
    go(tableHref(name));
  };
  return (
    <>
      <Failure error={action.error} />
      <Await of={preview}>
        {(shown) => (
          <Findings
            preview={shown}
            add={
              <button
                type="button"
                class="primary"
                disabled={action.busy || preview.loading}
                onClick={() => action.run(() => add(shown))}
              >
                Add table
              </button>
            }
          />
        )}
      </Await>
    </>
  );
}

/** The form is in the address, but for its properties, which may hold credentials. */
export function AddTable({ query }: { query: Query }): VNode {
  const [properties, setProperties] = useState('');
  const text = (key: string): string | undefined => query[key]?.trim() || undefined;
  const location = text('location') ?? '';
  const suggested = `${query.schema ? `${shortName(query.schema)}.` : ''}${suggestName(location)}`;
  const format = FORMATS.find((each) => each === query.format);
  const flat = query.partitioned === 'no';
  const request = (): Request => {
    const typed = text('name');
    const beside = query.schema
      ? { kind: 'table' as const, path: [...parseName('schema', query.schema).path, ''] }
      : undefined;
    return {
      location,
      name: formatName(parseName('table', typed ?? suggested, beside)),
      format,
      partitionBy: flat ? '' : text('partitionBy'),
      columns: text('columns'),
      comment: text('comment'),
      properties: parseProperties(properties),
    };
  };
  const change = (changes: Query): void => replace(hrefWith({ ...changes, preview: undefined }));
  const bind = (key: string): { value: string; onInput(value: string): void } => ({
    value: query[key] ?? '',
    onInput: (value) => change({ [key]: value }),
  });
  const previewing = query.preview !== undefined && location !== '';
  return (
    <Page
      title="Adopt a folder"
      above={<a href="#/tables">Tables</a>}
      about="Makes a table of Parquet, ORC, CSV, JSON, Delta, Hudi, Lance or Iceberg data where it lies. No file is changed."
      actions={<ImportLink location={location} />}
    >
      <Form look="form card" onSubmit={() => (previewing ? refresh() : replace(hrefWith({ preview: 'yes' })))}>
        <div class="fields">
          <Field
            label="Location"
            required
            hint="A folder on the server, an s3://, abfss:// or gs:// prefix, or an Iceberg metadata file"
            {...bind('location')}
          />
          <Field
            label="Name"
            placeholder={suggested}
            hint="table, schema.table or catalog.schema.table"
            {...bind('name')}
          />
          <SelectField<string>
            label="Format"
            flag="--format"
            value={format ?? ''}
            options={[['', 'Detected'], ...FORMATS.map((each) => [each, each] as const)]}
            onChange={(next) => change({ format: next })}
          />
          <Field label="Comment" {...bind('comment')} />
          <Field
            label="Partition keys"
            flag="--partition-by"
            placeholder={flat ? 'None' : 'Detected'}
            hint="Such as: dt date, region"
            disabled={flat}
            beside={
              <Check
                label="No partitions"
                checked={flat}
                onChange={(none) => change({ partitioned: none ? 'no' : undefined, partitionBy: undefined })}
              >
                none
              </Check>
            }
            {...bind('partitionBy')}
          />
          <Field
            label="Columns"
            flag="--columns"
            placeholder="Detected"
            hint="Such as: id long, name string"
            {...bind('columns')}
          />
          <Field
            label="Properties"
            flag="--property"
            lines
            hint="One KEY=VALUE on each line"
            value={properties}
            onInput={(value) => {
              setProperties(value);
              change({});
            }}
          />
        </div>
        <div class="row">
          <button type="submit" class={previewing ? undefined : 'primary'}>
            Preview
          </button>
        </div>
      </Form>
      {previewing && <Found key={hrefWith({})} request={request} />}
    </Page>
  );
}
