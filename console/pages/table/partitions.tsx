import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { TableReply } from '../../../src/client/endpoints/catalog.js';
import type { PartitionReply } from '../../../src/client/endpoints/partitions.js';
import { formatColumnName } from '../../../src/model/column-text.js';
import { plural } from '../../../src/support/plural.js';
import { barsOf, describeSizes } from '../../lib/bars.js';
import { bytes, number, sqlText } from '../../lib/format.js';
import { useLoad, usePaging } from '../../lib/load.js';
import { go, hrefWith, type Query, setQuery, tableHref } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { BarChart } from '../../ui/chart.js';
import { ActionButton } from '../../ui/dialog.js';
import { Await, Notice } from '../../ui/feedback.js';
import { Form, Select } from '../../ui/form.js';
import { type Column, Grid, Pager } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';

const PAGE_SIZE = 25;
const CHART_PARTITIONS = 10_000;

function Sizes({ table, where, by }: { table: TableReply; where?: string; by?: string }): VNode | null {
  const { name, partitionedBy: keys } = table;
  const input = { name, where, limit: CHART_PARTITIONS };
  const { data } = useLoad((options) => client.listPartitions(input, options), [input]);
  if (!data?.items.length) return null;
  const { items: partitions, nextPageToken } = data;
  const key = Math.max(0, keys.indexOf(by ?? ''));
  const unknown = partitions.filter((partition) => partition.bytes === null).length;
  const measure = async (): Promise<string> => {
    const { totals, warnings } = await client.repairPartitions({ name, target: 'STATISTICS', dryRun: false });
    const skipped = totals.skipped > 0 ? `, and could not read ${number(totals.skipped)}` : '';
    return [`Updated the figures of ${plural(totals.updated, 'partition')}${skipped}.`, ...warnings.slice(0, 1)].join(
      ' ',
    );
  };
  const options = keys.map((each) => [each, `By ${each}`] as const);
  return (
    <Card
      title="Size by partition"
      actions={
        <>
          {unknown === 0 && <ActionButton label="Measure again" change={measure} />}
          {keys.length > 1 && (
            <Select
              label="Group by"
              value={keys[key] ?? ''}
              options={options}
              onChange={(next) => setQuery({ by: next })}
            />
          )}
        </>
      }
    >
      {unknown > 0 && (
        <Notice tone="info" action={<ActionButton label="Measure" change={measure} />}>
          The size of {plural(unknown, 'partition')} is not known yet.
        </Notice>
      )}
      {unknown < partitions.length && (
        <BarChart
          label={`Size by ${keys[key]}`}
          bars={barsOf(partitions, key)}
          unit="bytes"
          format={bytes}
          caption={`${nextPageToken ? `The first ${number(partitions.length)}` : 'In all'}: ${describeSizes(partitions)}`}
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

export function Partitions({ table, query: { where, by } }: { table: TableReply; query: Query }): VNode {
  const { name, partitionedBy: keys } = table;
  const [draft, setDraft] = useState(where ?? '');
  useLayoutEffect(() => setDraft(where ?? ''), [where]);
  const paging = usePaging([where]);
  const input = { name, where, limit: PAGE_SIZE, pageToken: paging.token };
  const page = useLoad((options) => client.listPartitions(input, options), [input]);
  const example = `${formatColumnName(keys[0] ?? '')} >= ${sqlText(page.data?.items[0]?.values[0] ?? 'value')}`;
  const empty = where ? (
    <Empty title="No partition matches">
      <a href={hrefWith({ where: undefined })}>Clear the filter</a>
    </Empty>
  ) : (
    <Empty title="No partitions are registered">
      <a href={tableHref(name, 'repair')}>Look for them on storage</a>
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
        <Await of={page}>
          {({ items: partitions, nextPageToken }) => (
            <>
              <Grid rows={partitions} columns={columnsOf(keys, partitions)} empty={empty} />
              <Pager paging={paging} next={nextPageToken} />
            </>
          )}
        </Await>
      </Card>
    </>
  );
}
