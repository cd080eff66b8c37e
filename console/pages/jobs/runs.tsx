import type { VNode } from 'preact';
import type { RunReply } from '../../../src/client/endpoints/jobs.js';
import { capitalize } from '../../../src/model/errors.js';
import { DEFAULT_METALAKE } from '../../../src/model/names.js';
import { useLive, useLoad } from '../../lib/load.js';
import { usePages } from '../../lib/pages.js';
import { go, hrefWith, type Query } from '../../lib/router.js';
import { jobMetalakes } from '../../lib/scopes.js';
import { client } from '../../lib/session.js';
import { Select } from '../../ui/form.js';
import { PagedGrid } from '../../ui/grid.js';
import { Card, Empty, Page } from '../../ui/layout.js';
import { jobsHref, runColumns, STATUS_TONES } from './run-parts.js';

const PAGE_SIZE = 50;
const STATUSES = Object.keys(STATUS_TONES) as RunReply['status'][];

export function Runs({ query }: { query: Query }): VNode {
  const { metalake = DEFAULT_METALAKE, template } = query;
  const status = STATUSES.find((each) => each === query.status);
  useLive(2000);
  const filter = { metalake, status, template };
  const page = usePages(
    (pageToken, options) => client.listJobs({ ...filter, limit: PAGE_SIZE, pageToken }, options),
    [filter],
  );
  const metalakes = useLoad(jobMetalakes, [], { costly: true }).data ?? [];
  const templates = useLoad((options) => client.listTemplates({ metalake }, options), [], { costly: true }).data?.items;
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
        <PagedGrid pages={page} columns={runColumns} keyOf={({ id }) => id} empty={empty} />
      </Card>
    </Page>
  );
}
