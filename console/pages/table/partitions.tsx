import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PartitionReply } from '../../../src/client/endpoints/partitions.js';
import { formatColumnName } from '../../../src/model/column-text.js';
import { plural } from '../../../src/support/plural.js';
import { barsOf, describeSizes } from '../../lib/bars.js';
import { bytes, number, sqlText } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { usePages } from '../../lib/pages.js';
import { go, hrefKeepingPlace, hrefWith, replace, tableHref, useDraft } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { BarChart } from '../../ui/chart.js';
import { ActionButton, type Outcome } from '../../ui/dialog.js';
import { Notice, Offered, Warnings } from '../../ui/feedback.js';
import { Form, Select } from '../../ui/form.js';
import { type Column, PagedGrid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';
import type { ShownTable, TabProps } from './shown.js';

const PAGE_SIZE = 25;
const CHART_PARTITIONS = 10_000;

function Sizes({ table, where, by }: { table: ShownTable; where?: string; by?: string }): VNode | null {
  const { name, id, actions, partitionedBy: keys } = table;
  const input = { name, where, limit: CHART_PARTITIONS };
  const { data } = useLoad((options) => client.listPartitions(input, options), [input]);
  const [problems, setProblems] = useState<readonly string[]>([]);
  if (!data?.items.length) return null;
  const { items: partitions, nextPageToken } = data;
  const key = Math.max(0, keys.indexOf(by ?? ''));
  const unknown = partitions.filter((partition) => partition.bytes === null).length;
  const bars = barsOf(partitions, key);
  const measure = async (): Promise<Outcome> => {
    const { totals, warnings } = await client.repairPartitions({ name, id, target: 'STATISTICS', dryRun: false });
    setProblems(warnings);
    const text = `Updated the figures of ${plural(totals.updated, 'partition')}`;
    return warnings.length > 0 ? { text: `${text}, with warnings`, tone: 'warn' } : text;
  };
  const measureButton = (label: string): VNode => (
    <Offered offer={actions.changePartitions} to="measure">
      <ActionButton label={label} change={measure} />
    </Offered>
  );
  const covered = nextPageToken ? `The first ${number(partitions.length)}` : 'In all';
  const averaged = bars[0]?.averaged ? `. Each bar is the average of several values of ${keys[key]}` : '';
  const options = keys.map((each) => [each, `By ${each}`] as const);
  return (
    <Card
      title="Size by partition"
      actions={
        <>
          {unknown === 0 && measureButton('Measure again')}
          {keys.length > 1 && (
            <Select
              label="Group by"
              value={keys[key] ?? ''}
              options={options}
              onChange={(next) => replace(hrefKeepingPlace({ by: next }))}
            />
          )}
        </>
      }
    >
      <Warnings of={problems} />
      {unknown > 0 && (
        <Notice tone="info" action={measureButton('Measure')}>
          The size of {plural(unknown, 'partition')} is not known yet.
        </Notice>
      )}
      {unknown < partitions.length && (
        <BarChart
          label={`Size by ${keys[key]}`}
          bars={bars}
          unit="bytes"
          format={bytes}
          caption={`${covered}: ${describeSizes(partitions)}${averaged}`}
        />
      )}
    </Card>
  );
}

function columnsOf(keys: readonly string[], partitions: readonly PartitionReply[]): Column<PartitionReply>[] {
  // Most formats do not say how many rows they hold.
  const counted: Column<PartitionReply>[] = partitions.some(({ rows }) => rows)
    ? [['Rows', ({ rows }) => number(rows), 'number']]
    : [];
  const located: Column<PartitionReply>[] = partitions.some(({ ownLocation }) => ownLocation)
    ? [['Own location', ({ ownLocation, location }) => (ownLocation ? <code>{location}</code> : '')]]
    : [];
  const formatted: Column<PartitionReply>[] = partitions.some(({ format }) => format)
    ? [['Own format', ({ format }) => format ?? '']]
    : [];
  return [
    ...keys.map(
      (key, i): Column<PartitionReply> => [key, ({ values }) => values[i] ?? <span class="muted">NULL</span>],
    ),
    ...located,
    ...formatted,
    ['Files', ({ files }) => number(files), 'number'],
    ['Size', (partition) => bytes(partition.bytes), 'number'],
    ...counted,
    ['Last file', ({ lastFileAt }) => <Time at={lastFileAt} />, 'number'],
  ];
}

export function Partitions({ table, query: { where, by } }: TabProps): VNode {
  const { name, partitionedBy: keys } = table;
  const [draft, setDraft] = useDraft(where);
  const page = usePages(
    (pageToken, options) => client.listPartitions({ name, where, limit: PAGE_SIZE, pageToken }, options),
    [name, where],
  );
  const example = `${formatColumnName(keys[0] ?? '')} >= ${sqlText(page.data?.items[0]?.values[0] ?? 'value')}`;
  const empty = where ? (
    <Empty title="No partition matches">
      <a href={hrefWith({ where: undefined })}>Clear the filter</a>
    </Empty>
  ) : (
    <Empty title="No partitions are registered">
      <a href={`${tableHref(name, 'repair')}?list=yes`}>Look for them on storage</a>
    </Empty>
  );
  return (
    <>
      <Form look="row" onSubmit={() => go(hrefWith({ where: draft.trim() }))}>
        <input
          type="text"
          class="grow code"
          aria-label="Filter partitions"
          placeholder={`Filter with SQL, such as ${example}`}
          spellcheck={false}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
        />
        <button type="submit">Filter</button>
      </Form>
      <Sizes table={table} where={where} by={by} />
      <Card title="Partitions">
        <PagedGrid pages={page} columns={columnsOf(keys, page.data?.items ?? [])} empty={empty} />
      </Card>
    </>
  );
}
