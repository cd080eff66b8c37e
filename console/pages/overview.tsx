import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ReceiverReply } from '../../src/client/endpoints/events.js';
import type { RunReply } from '../../src/client/endpoints/jobs.js';
import type { FindingReply } from '../../src/client/endpoints/locations.js';
import type { ScheduleReply } from '../../src/client/endpoints/schedules.js';
import { plural } from '../../src/support/plural.js';
import {
  type Found,
  failedRuns,
  failingReceivers,
  fullQuotas,
  maintenanceNeeds,
  type Need,
  refusedSchedules,
  SKIPPED,
  storageFindings,
  stuckReclaims,
  UNGOVERNED_LIMIT,
} from '../lib/attention.js';
import { bytes, number, readableTimes, sum } from '../lib/format.js';
import { type Loaded, refresh, useLive, useLoad } from '../lib/load.js';
import { client, me } from '../lib/session.js';
import { Await, Badge, type Tone } from '../ui/feedback.js';
import { type Column, Grid } from '../ui/grid.js';
import { Icon } from '../ui/icon.js';
import { Card, Page } from '../ui/layout.js';
import { TableLink, Time } from '../ui/text.js';
import { RunLink } from './jobs/run-parts.js';
import { ScheduleLink } from './schedules/parts.js';
import { findingColumns, PausedNotice, stuckColumns } from './storage/rows.js';
import { FirstTable } from './tables.js';
import { quotaColumns } from './usage/quotas.js';

const EVERY = 15_000;

const runColumns: Column<RunReply>[] = [
  ['Run', (run) => <RunLink run={run} />],
  ['Template', (run) => run.template, 'text'],
  ['Why', (run) => run.reason, 'text'],
  ['Ended', (run) => <Time at={run.finishedAt} />],
];

const needColumns: Column<Need>[] = [
  [
    'Table',
    ({ table, type }) => <TableLink name={table} tab={type === 'partition-sync' ? 'repair' : 'files'} />,
    'text',
  ],
  ['Needs', ({ type }) => <Badge tone={type === 'unreadable' ? 'bad' : 'warn'}>{type}</Badge>],
  ['Why', ({ reason }) => readableTimes(reason), 'text'],
  ['Policy', ({ policy }) => policy ?? <span class="muted">none</span>],
];

const receiverColumns: Column<ReceiverReply>[] = [
  [
    'Receiver',
    ({ name, kind, target }) => (
      <>
        <span class="name">{name}</span>
        <small>{target ?? kind}</small>
      </>
    ),
    'text',
  ],
  [
    'Why',
    ({ lastError, failingSince, failures, behind }) => (
      <>
        {lastError}
        <small>
          {plural(behind, 'event')} behind. Failed {plural(failures, 'time')}, first <Time at={failingSince} />
        </small>
      </>
    ),
    'text',
  ],
];

const scheduleColumns: Column<ScheduleReply>[] = [
  ['Schedule', (schedule) => <ScheduleLink schedule={schedule} />, 'text'],
  ['Why', ({ problem, lastRun }) => readableTimes(problem ?? lastRun?.reason ?? ''), 'text'],
];

/** For findings that have no size and no button. */
const unsized = findingColumns.slice(0, 2);

interface Concern<Item> {
  readonly title: string;
  readonly note?: string;
  readonly found: Loaded<Found<Item>>;
  readonly columns: readonly Column<Item>[];
  readonly keyOf?: (item: Item) => string;
  readonly tone: Tone;
  /** What the tile says with and without findings. */
  readonly some: string;
  readonly none: string;
  /** Starts a check that was skipped. */
  ask?(): void;
}

function Tile({
  title,
  found: { data: last, error, loading },
  tone,
  some,
  none,
  ask,
}: Omit<Concern<unknown>, 'columns' | 'keyOf'>): VNode {
  const data = last?.skipped && loading ? undefined : last;
  if (data?.skipped) {
    return (
      <div class="tile plain">
        <span>{title}</span>
        <button type="button" aria-label={`Check ${title.toLowerCase()}`} onClick={ask}>
          Check now
        </button>
        <small>Checked only on request</small>
      </div>
    );
  }
  const count = data?.items.length ?? 0;
  const known = data !== undefined && !data.closed;
  const look = error ? 'bad' : count > 0 ? tone : known && !data.partial ? 'good' : 'plain';
  const unknown = error ? 'Could not be checked' : data ? 'Your roles do not cover this' : 'Checking…';
  return (
    <button
      type="button"
      class={`tile ${look}`}
      aria-busy={!data && !error}
      disabled={count === 0 && !error}
      onClick={() => document.getElementById(title)?.focus()}
    >
      <span>{title}</span>
      <strong>
        {known ? `${number(count)}${data.partial ? '+' : ''}` : '–'}
        {look === 'good' && <Icon name="check" />}
      </strong>
      <small>{known ? (count > 0 || data.partial ? some : none) : unknown}</small>
    </button>
  );
}

function Details<Item>({ title, note, found, columns, keyOf }: Concern<Item>): VNode | null {
  if (!found.error && !found.data?.items.length) return null;
  return (
    <div id={title} tabIndex={-1}>
      <Card title={title} note={note}>
        <Await of={found}>{({ items }) => <Grid rows={items} columns={columns} keyOf={keyOf} first={5} />}</Await>
      </Card>
    </div>
  );
}

export function Overview(): VNode {
  useLive(EVERY);
  const tables = useLoad((options) => client.listTables({ limit: 1 }, options), []);
  const stuck = useLoad(stuckReclaims, []);
  const failed = useLoad(failedRuns, []);
  const receivers = useLoad(failingReceivers, []);
  const schedules = useLoad(refusedSchedules, []);
  const quotas = useLoad(fullQuotas, [], { costly: true });
  // Neither is in the address, so that no link or reload sets off a listing.
  const [judging, setJudging] = useState(false);
  const [listing, setListing] = useState(false);
  const needs = useLoad((options) => maintenanceNeeds(judging, options), [judging], { costly: true });
  const findings = useLoad(async (options) => (listing ? storageFindings(options) : SKIPPED), [listing], {
    costly: true,
  });
  const having = (...problems: FindingReply['problem'][]): FindingReply[] =>
    findings.data?.items.filter(({ problem }) => problems.includes(problem)) ?? [];
  const unclaimed = having('unclaimed', 'kept');

  const exceeded = quotas.data?.items.filter(({ state }) => state === 'exceeded').length ?? 0;

  const concerns = {
    stuck: {
      title: 'Stuck reclaims',
      found: stuck,
      columns: stuckColumns,
      keyOf: ({ id }: { id: string }) => id,
      tone: 'bad',
      some: 'Retried until they succeed',
      none: 'No deletion is failing',
    },
    failed: {
      title: 'Failed runs',
      found: failed,
      columns: runColumns,
      tone: 'bad',
      some: 'In the last 7 days',
      none: 'None in the last 7 days',
    },
    receivers: {
      title: 'Failing webhooks',
      found: receivers,
      columns: receiverColumns,
      tone: 'bad',
      some: 'Retried until they succeed',
      none: 'No delivery is failing',
    },
    schedules: {
      title: 'Refused schedules',
      found: schedules,
      columns: scheduleColumns,
      tone: 'bad',
      some: schedules.data?.partial ? 'Not all schedules are checked' : 'They start no runs',
      none: 'No run was refused',
    },
    quotas: {
      title: 'Quotas past 80%',
      found: quotas,
      columns: quotaColumns,
      tone: exceeded > 0 ? 'bad' : 'warn',
      some: exceeded > 0 ? `New data is refused in ${number(exceeded)}` : 'New data is refused past 100%',
      none: 'No quota is nearly full',
    },
    needs: {
      title: 'Maintenance due',
      found: needs,
      columns: needColumns,
      tone: 'warn',
      some: needs.data?.partial
        ? `At most ${UNGOVERNED_LIMIT} tables without a policy are checked`
        : `On ${plural(new Set(needs.data?.items.map(({ table }) => table)).size, 'table')}`,
      none: 'No table needs any',
      ask: () => setJudging(true),
    },
    unclaimed: {
      title: 'Unclaimed storage',
      found: { ...findings, data: findings.data && { ...findings.data, items: unclaimed } },
      columns: findingColumns,
      keyOf: ({ id, location }: { id?: string; location: string }) => id ?? location,
      tone: 'warn',
      some: `${bytes(sum(unclaimed, ({ size }) => size?.bytes))} that no table uses`,
      none: 'No folder is left over',
      ask: () => setListing(true),
    },
  } as const;
  const sound = [stuck, failed, receivers, schedules, quotas, needs, findings].every(
    ({ data }) => data?.items.length === 0,
  );

  return (
    <Page
      title="Overview"
      about={sound ? `These checks found nothing${me().admin ? '' : ' in what you can see'}.` : 'What needs attention.'}
      actions={
        <button type="button" onClick={refresh}>
          Check again
        </button>
      }
    >
      <PausedNotice />
      <div class="tiles concerns">
        {Object.values(concerns).map((concern) => (
          <Tile key={concern.title} {...concern} />
        ))}
      </div>
      {tables.data?.items.length === 1 && (
        <p class="muted">
          Partitions are not checked here. The Repair tab of <a href="#/tables">a table</a> compares them with storage.
        </p>
      )}
      {tables.data?.items.length === 0 && (
        <Card title="Get started">
          <FirstTable />
        </Card>
      )}
      <Details {...concerns.stuck} />
      <Details
        {...concerns.unclaimed}
        title="Missing or unreadable storage"
        columns={unsized}
        found={{ loading: false, data: { items: having('missing', 'unreadable') } }}
      />
      <Details
        {...concerns.unclaimed}
        title="Tables behind their metadata"
        note="Readers miss the later commits. If the newer file is the right one, register it with overwrite"
        columns={unsized}
        found={{ loading: false, data: { items: having('outdated', 'unfinished') } }}
      />
      <Details {...concerns.receivers} />
      <Details {...concerns.schedules} />
      <Details {...concerns.quotas} />
      <Details {...concerns.failed} />
      <Details {...concerns.needs} />
      <Details {...concerns.unclaimed} />
    </Page>
  );
}
