import type { VNode } from 'preact';
import type { ScheduleReply } from '../../../src/client/endpoints/schedules.js';
import { DEFAULT_METALAKE } from '../../../src/model/names.js';
import { shortName } from '../../lib/format.js';
import { useLive, useLoad } from '../../lib/load.js';
import { usePages } from '../../lib/pages.js';
import { go, type Query } from '../../lib/router.js';
import { jobMetalakes } from '../../lib/scopes.js';
import { client } from '../../lib/session.js';
import { Offered } from '../../ui/feedback.js';
import { Select } from '../../ui/form.js';
import { type Column, PagedGrid } from '../../ui/grid.js';
import { Card, Empty, Page } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';
import { NewSchedule } from './new-schedule.js';
import { NextRun, RunStatus, ScheduleActions, ScheduleLink, schedulesHref, Trigger, versionOf } from './parts.js';

const PAGE_SIZE = 25;
const EVERY = 3000;

const columns: Column<ScheduleReply>[] = [
  [
    'Schedule',
    (schedule) => (
      <>
        <ScheduleLink schedule={schedule} />
        <small>
          {schedule.template}
          {schedule.table && ` on ${shortName(schedule.table)}`}
        </small>
      </>
    ),
    'text',
  ],
  ['When', (schedule) => <Trigger schedule={schedule} />, 'text'],
  ['Next run', (schedule) => <NextRun schedule={schedule} />],
  [
    'Last run',
    ({ metalake, lastRun }) =>
      lastRun ? (
        <>
          <RunStatus metalake={metalake} run={lastRun} />
          <small>
            <Time at={lastRun.scheduledAt} />
          </small>
        </>
      ) : (
        <span class="muted">none</span>
      ),
  ],
  ['Actions', (schedule) => <ScheduleActions schedule={schedule} />, 'actions'],
];

function List({ metalake }: { metalake: string }): VNode {
  useLive(EVERY);
  const pages = usePages(
    (pageToken, options) => client.listSchedules({ metalake, actions: true, limit: PAGE_SIZE, pageToken }, options),
    [],
  );
  const offers = useLoad((options) => client.listSchedules({ metalake, actions: true, limit: 1 }, options), [], {
    costly: true,
  }).data?.actions;
  const metalakes = useLoad(jobMetalakes, [], { costly: true }).data ?? [];
  const empty = (
    <Empty title="There are no schedules that you can see">
      A schedule runs a template at set times, or after a table has changed.
    </Empty>
  );
  return (
    <Page
      title="Schedules"
      about="Templates that run by themselves."
      actions={
        <>
          {metalakes.some((name) => name !== metalake) && (
            <Select
              label="Metalake"
              value={metalake}
              options={metalakes.map((name) => [name, name])}
              onChange={(name) => go(schedulesHref(name))}
            />
          )}
          <Offered offer={offers?.create} to="create one here">
            <a class="button primary" href={schedulesHref(metalake, undefined, { new: 'yes' })}>
              New schedule
            </a>
          </Offered>
        </>
      }
    >
      <Card title="Schedules" actions={<span class="live">Live</span>}>
        <PagedGrid pages={pages} columns={columns} keyOf={versionOf} empty={empty} />
      </Card>
    </Page>
  );
}

/** The form is named in the query, since `new` may be the name of a schedule. */
export function Schedules({ query }: { query: Query }): VNode {
  const { metalake = DEFAULT_METALAKE } = query;
  return query.new ? <NewSchedule metalake={metalake} template={query.template} /> : <List metalake={metalake} />;
}
