import type { VNode } from 'preact';
import type { UsageFigures, UsageReport } from '../../../src/client/endpoints/usage.js';
import { capitalize } from '../../../src/model/errors.js';
import { plural } from '../../../src/support/plural.js';
import { bytes, number, shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { go, hrefWith, type Query, useDraft } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { Legend, Meter } from '../../ui/chart.js';
import { Await, Notice, Offered } from '../../ui/feedback.js';
import { Form, Select, withValue } from '../../ui/form.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts, Page, Tabs } from '../../ui/layout.js';
import { Copyable, TableLink, Time } from '../../ui/text.js';
import { Days, MOST_SERIES } from './days.js';
import { MeasureButton } from './measure.js';
import { quotaColumns, usageHref } from './quotas.js';

type Group = UsageReport['items'][number];

const LEVELS = ['catalog', 'schema', 'table'];
const MOST_GROUPS = 1000;
const PERIODS = [7, 30, 90, 365].map((days) => [`${days}d`, `Last ${days} days`] as const);
const KINDS = [
  { field: 'liveBytes', label: 'Live', look: 'bytes-live' },
  { field: 'historyBytes', label: 'History', look: 'bytes-history' },
  { field: 'droppedBytes', label: 'Dropped', look: 'bytes-dropped' },
  { field: 'keptBytes', label: 'Kept', look: 'bytes-kept' },
] as const;

const nameOfGrouping = (by: string): string => by.replace(/^property:/, '');

function labelOf(by: string, key: string | null): string {
  if (key === null) return `No ${nameOfGrouping(by)}`;
  return LEVELS.includes(by) ? shortName(key) : key || '(empty)';
}

/** What was never measured does not read as nothing. */
function sizeOf({ bytes: size, unmeasured, locations }: UsageFigures): string {
  if (unmeasured === 0) return bytes(size);
  return unmeasured === locations ? 'Not measured' : `≥ ${bytes(size)}`;
}

function growthOf({ growthBytes }: UsageFigures): string {
  return growthBytes ? `${growthBytes > 0 ? '+' : '−'}${bytes(Math.abs(growthBytes))}` : '–';
}

function GroupName({ by, group: { key }, since }: { by: string; group: Group; since?: string }): VNode {
  if (key === null || !LEVELS.includes(by)) return <span class={key ? 'name' : 'muted'}>{labelOf(by, key)}</span>;
  if (by !== 'catalog' && by !== 'schema') return <TableLink name={key} />;
  return (
    <a class="name" href={usageHref(by, key, since)}>
      {shortName(key)}
    </a>
  );
}

function Groups({ report: { by, items, more }, since }: { report: UsageReport; since?: string }): VNode {
  const columns: Column<Group>[] = [
    [
      capitalize(nameOfGrouping(by)),
      (group) => (
        <div class="gauge wide">
          <GroupName by={by} group={group} since={since} />
          <Meter
            of={items[0]?.bytes ?? 0}
            parts={KINDS.map(({ field, look }) => ({ look, value: group[field] }))}
            label={KINDS.map(({ field, label }) => `${label} ${bytes(group[field])}`).join(', ')}
          />
        </div>
      ),
      'text',
    ],
    [
      'Size',
      (group) => (
        <>
          {sizeOf(group)}
          {group.measuredAt && <small>{plural(group.files, 'file')}</small>}
          {group.stale > 0 && <small class="trouble">stale</small>}
        </>
      ),
      'number',
    ],
    ['Growth', growthOf, 'number'],
  ];
  return (
    <Card title="Largest first" note={more && `Without the ${number(more)} smallest`}>
      <Legend of={KINDS} />
      <Grid rows={items} columns={columns} first={20} />
    </Card>
  );
}

function Totals({ total }: { total: UsageFigures }): VNode {
  const { measuredAt, unmeasured, stale } = total;
  return (
    <Card
      title="Total"
      note={
        measuredAt && (
          <>
            Oldest measurement: <Time at={measuredAt} />
          </>
        )
      }
    >
      <Facts
        look="figures"
        of={[
          ['Size', sizeOf(total)],
          ['Growth', growthOf(total)],
          ...KINDS.map(({ field, label }) => [label, bytes(measuredAt ? total[field] : undefined)] as const),
        ]}
      />
      {unmeasured > 0 && (
        <Notice tone="info">The sums leave out {plural(unmeasured, 'location')} with no measurement yet.</Notice>
      )}
      {stale > 0 && (
        <Notice tone="warn">Measuring failed for {plural(stale, 'location')}, so the sums use earlier figures.</Notice>
      )}
    </Card>
  );
}

function Grouping({ by }: { by: string }): VNode {
  const offered = [...LEVELS, 'team'];
  const [property, setProperty] = useDraft(offered.includes(by) ? undefined : nameOfGrouping(by));
  const key = property.trim();
  const tabs = offered.map((each) => ({ label: capitalize(each), href: hrefWith({ by: each }), current: each === by }));
  return (
    <div class="grouping">
      <Tabs label="Group by" tabs={tabs} />
      <Form look="row" onSubmit={() => go(hrefWith({ by: LEVELS.includes(key) ? `property:${key}` : key }))}>
        <input
          type="search"
          aria-label="Group by a property"
          placeholder="Another property"
          value={property}
          onInput={(event) => setProperty(event.currentTarget.value)}
        />
      </Form>
    </div>
  );
}

export function UsagePage({ query }: { query: Query }): VNode {
  const { by = 'catalog', since = '30d', catalog, schema } = query;
  const question = { by, since, catalog, schema };
  const scope = schema ?? catalog;
  const report = useLoad(
    (options) => client.getUsage({ ...question, limit: MOST_GROUPS, actions: true }, options),
    [question],
  );
  const series = useLoad((options) => client.getUsageByDay({ ...question, limit: MOST_SERIES }, options), [question]);
  const figures = (shown: UsageReport): VNode => (
    <>
      <Totals total={shown.total} />
      {shown.items.every(({ key }) => key === null) && (
        <Notice tone="info">
          No table here has the property {nameOfGrouping(shown.by)}. Tables inherit it from their schema and catalog.
        </Notice>
      )}
      <Card title="Over time">
        <Await of={series}>{(days) => <Days series={days} labelOf={(key) => labelOf(days.by, key)} />}</Await>
      </Card>
      <Groups report={shown} since={query.since} />
    </>
  );
  const nothing = (
    <div class="card">
      <Empty title="Nothing uses storage here">Sizes show once there are tables that you may read.</Empty>
    </div>
  );
  const noQuota = (
    <Empty title="No quota is set">
      A catalog or a schema that is past its quota takes no new data.
      <Copyable text="lakewarden catalog alter main --set quota.bytes=10TB" />
    </Empty>
  );
  return (
    <Page
      title={scope ? `Usage of ${shortName(scope)}` : 'Usage'}
      above={scope && <a href={hrefWith({ catalog: undefined, schema: undefined })}>All usage</a>}
      about="Who uses how much storage, as last measured."
      actions={
        <>
          <Select
            label="Period"
            value={since}
            options={withValue(PERIODS, since, `Since ${since}`)}
            onChange={(each) => go(hrefWith({ since: each }))}
          />
          <Offered offer={report.data?.actions?.refresh} to="measure">
            <MeasureButton catalog={catalog} schema={schema} />
          </Offered>
        </>
      }
    >
      <Grouping by={by} />
      <Await of={report}>
        {(shown) => (
          <div class="stack" aria-busy={report.loading}>
            {shown.items.length > 0 ? figures(shown) : nothing}
            <Card title="Quotas" note={shown.quotas.length > 0 && 'Fullest first'}>
              <Grid rows={shown.quotas} columns={quotaColumns} first={10} empty={noQuota} />
            </Card>
          </div>
        )}
      </Await>
    </Page>
  );
}
