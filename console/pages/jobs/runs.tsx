import type { VNode } from 'preact';
import type { RunReply } from '../../../src/client/endpoints/jobs.js';
import { capitalize } from '../../../src/model/errors.js';
import { DEFAULT_METALAKE } from '../../../src/model/names.js';
import { useLoad, usePaging } from '../../lib/load.js';
import { go, hrefWith, type Query } from '../../lib/router.js';
import { jobMetalakes } from '../../lib/scopes.js';
import { client } from '../../lib/session.js';
import { Await } from '../../ui/feedback.js';
import { Select } from '../../ui/form.js';
import { Grid, Pager } from '../../ui/grid.js';
import { Card, Empty, Page } from '../../ui/layout.js';
import { jobsHref, runColumns, STATUS_TONES } from './run-parts.js';

const PAGE_SIZE = 50;
const STATUSES = Object.keys(STATUS_TONES) as RunReply['status'][];

export function Runs({ query }: { query: Query }): VNode {
  const { metalake = DEFAULT_METALAKE, template } = query;
  const status = STATUSES.find((each) => each === query.status);
  const paging = usePaging([status, template]);
  const input = { metalake, status, template, limit: PAGE_SIZE, pageToken: paging.token };
  const page = useLoad((options) => client.listJobs(input, options), [input], 2000);
  const metalakes = useLoad(jobMetalakes, []).data ?? [];
  const templates = useLoad((options) => client.listTemplates({ metalake }, options), []).data?.items;
  const empty =
    status || template ? (
      <Empty title="No run matches">
        <a href={jobsHref(metalake)}>Show all runs</a>
      </Empty>
    ) : (
      <Empty title="Nothing has run yet">
        <a href={jobsHref(metalake, 'new')}>Choose a template</a> to start a run. Runs that policies start show here
        too.
      </Empty>
    );
  return (
    <Page
      title="Jobs"
      actions={
        <>
          {metalakes.some((name) => name !== metalake) && (
            <Select
              label="Metalake"
              value={metalake}
              options={metalakes.map((name) => [name, name])}
              onChange={(name) => go(jobsHref(name))}
            />
          )}
          {templates && (
            <a class="button primary" href={jobsHref(metalake, 'new')}>
              New run
            </a>
          )}
        </>
      }
    >
      <Card
        title="Runs"
        actions={
          templates && (
            <>
              <Select
                label="Template"
                value={template ?? ''}
                options={[['', 'Any template'], ...templates.map(({ template: { name } }) => [name, name] as const)]}
                onChange={(name) => go(hrefWith({ template: name }))}
              />
              <Select<string>
                label="Status"
                value={status ?? ''}
                options={[['', 'Any status'], ...STATUSES.map((each) => [each, capitalize(each)] as const)]}
                onChange={(each) => go(hrefWith({ status: each }))}
              />
            </>
          )
        }
      >
        <Await of={page}>
          {({ items, nextPageToken }) => (
            <>
              <Grid rows={items} columns={runColumns} keyOf={({ id }) => id} empty={empty} />
              <Pager paging={paging} next={nextPageToken} />
            </>
          )}
        </Await>
      </Card>
    </Page>
  );
}
