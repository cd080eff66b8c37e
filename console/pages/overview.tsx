import type { VNode } from 'preact';
import type { RunReply } from '../../src/client/endpoints/jobs.js';
import type { FindingReply } from '../../src/client/endpoints/locations.js';
import { plural } from '../../src/support/plural.js';
import {
  type Found,
  failedRuns,
  maintenanceNeeds,
  type Need,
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
import { findingColumns, PausedNotice, stuckColumns } from './storage/rows.js';
import { FirstTable } from './tables.js';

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
}

function Tile({ title, found: { data, error }, tone, some, none }: Omit<Concern<unknown>, 'columns' | 'keyOf'>): VNode {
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
  const needs = useLoad(maintenanceNeeds, [], { costly: true });
  const findings = useLoad(storageFindings, [], { costly: true });
  const having = (...problems: FindingReply['problem'][]): FindingReply[] =>
    findings.data?.items.filter(({ problem }) => problems.includes(problem)) ?? [];
  const unclaimed = having('unclaimed', 'kept');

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
    needs: {
      title: 'Maintenance due',
      found: needs,
      columns: needColumns,
      tone: 'warn',
      some: needs.data?.partial
        ? `At most ${UNGOVERNED_LIMIT} tables without a policy are checked`
        : `On ${plural(new Set(needs.data?.items.map(({ table }) => table)).size, 'table')}`,
      none: 'No table needs any',
    },
    unclaimed: {
      title: 'Unclaimed storage',
      found: { ...findings, data: findings.data && { ...findings.data, items: unclaimed } },
      columns: findingColumns,
      keyOf: ({ id, location }: { id?: string; location: string }) => id ?? location,
      tone: 'warn',
      some: `${bytes(sum(unclaimed, ({ size }) => size?.bytes))} that no table uses`,
      none: 'No folder is left over',
    },
  } as const;
  const sound = [stuck, failed, needs, findings].every(({ data }) => data?.items.length === 0);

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
      <div class="tiles">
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
      <Details {...concerns.failed} />
      <Details {...concerns.needs} />
      <Details {...concerns.unclaimed} />
    </Page>
  );
}
