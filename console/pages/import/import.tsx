import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { DEFAULT_CATALOG, formatName, parseName } from '../../../src/model/names.js';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { hrefWith, type Query, replace } from '../../lib/router.js';
import { Await, Offered } from '../../ui/feedback.js';
import { Field, Form, SelectField } from '../../ui/form.js';
import { Empty, Page } from '../../ui/layout.js';
import { type ListedCatalog, loadCatalogs, mayImport } from './link.js';
import { Mirrors } from './mirrors.js';
import { Plan } from './plan.js';

const patternsOf = (text = ''): string[] => text.split(/[\s,]+/).filter(Boolean);

/** The catalog that the address names. If it names none, one that the user may import into. */
function choose(catalogs: readonly ListedCatalog[], wanted: string | undefined): ListedCatalog | undefined {
  if (wanted) return catalogs.find(({ name }) => name === wanted || shortName(name) === wanted);
  const open = catalogs.filter(mayImport);
  return open.find(({ name }) => name === formatName(parseName('catalog', DEFAULT_CATALOG))) ?? open[0] ?? catalogs[0];
}

function ImportForm({ catalogs, query }: { catalogs: readonly ListedCatalog[]; query: Query }): VNode {
  const [round, setRound] = useState(0);
  const catalog = choose(catalogs, query.catalog);
  if (!catalog) {
    return (
      <Empty title={query.catalog ? `You can see no catalog ${query.catalog}` : 'You can see no catalog'}>
        {query.catalog && <a href={hrefWith({ catalog: undefined, plan: undefined })}>Choose another</a>}
      </Empty>
    );
  }
  const request = {
    location: query.location?.trim() ?? '',
    catalog: catalog.name,
    schema: query.schema?.trim() || undefined,
    include: patternsOf(query.include),
    exclude: patternsOf(query.exclude),
  };
  const change = (changes: Query): void => replace(hrefWith({ ...changes, plan: undefined, show: undefined }));
  const bind = (key: string): { value: string; onInput(value: string): void } => ({
    value: query[key] ?? '',
    onInput: (value) => change({ [key]: value }),
  });
  const planning = query.plan !== undefined && request.location !== '' && mayImport(catalog);
  const plan = (): void => {
    setRound(round + 1);
    replace(hrefWith({ catalog: shortName(catalog.name), plan: 'yes' }));
  };
  return (
    <>
      <Form look="form card" onSubmit={plan}>
        <Field
          label="Location"
          required
          hint="A folder on the server, or an s3://, abfss:// or gs:// prefix"
          {...bind('location')}
        />
        <div class="fields">
          <SelectField<string>
            label="Catalog"
            flag="--catalog"
            value={catalog.name}
            options={catalogs.map(({ name }) => [name, shortName(name)] as const)}
            onChange={(name) => change({ catalog: shortName(name) })}
          />
          <Field label="Schema" flag="--schema" placeholder="One for each subfolder" {...bind('schema')} />
          <Field
            label="Only"
            flag="--include"
            placeholder="Everything"
            hint="Such as: web.*, crm.orders"
            {...bind('include')}
          />
          <Field label="Leave out" flag="--exclude" placeholder="Nothing" hint="Such as: tmp_*" {...bind('exclude')} />
        </div>
        <div class="row">
          <Offered offer={catalog.actions?.import} to="import">
            <button type="submit" class={planning ? undefined : 'primary'}>
              {planning ? 'Plan again' : 'Plan'}
            </button>
          </Offered>
        </div>
      </Form>
      {planning && <Plan key={JSON.stringify([request, round])} request={request} only={query.show} />}
      {mayImport(catalog) && <Mirrors key={catalog.name} catalog={catalog.name} />}
    </>
  );
}

export function ImportPage({ query }: { query: Query }): VNode {
  const catalogs = useLoad(loadCatalogs, []);
  return (
    <Page
      title="Import a lake"
      above={<a href="#/tables">Tables</a>}
      about="Finds every dataset below a folder, and makes a table of each where it lies. No file is changed."
    >
      <Await of={catalogs}>{(found) => <ImportForm catalogs={found} query={query} />}</Await>
    </Page>
  );
}
