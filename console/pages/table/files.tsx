import type { VNode } from 'preact';
import type { TableHealth } from '../../../src/client/endpoints/maintenance.js';
import { capitalize } from '../../../src/model/errors.js';
import { plural } from '../../../src/support/plural.js';
import type { Bar } from '../../lib/bars.js';
import { bytes, number, readableTimes } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { hrefWith, replace } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { BarChart } from '../../ui/chart.js';
import { Await, Notice } from '../../ui/feedback.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts } from '../../ui/layout.js';
import { CompactButton } from './compact.js';
import type { ShownTable, TabProps } from './shown.js';
import { ExpireButton } from './snapshots.js';
import { TrimButton } from './trim.js';

type Partition = TableHealth['partitions'][number];

const MOST_PARTITIONS = 10_000;
const MOST_BARS = 40;
const SMALL_FILE = 32 * 1024 * 1024;

const columns: Column<Partition>[] = [
  ['Partition', ({ partition }) => partition, 'code'],
  ['Data files', ({ dataFiles }) => number(dataFiles), 'number'],
  ['Small files', ({ smallFiles }) => number(smallFiles), 'number'],
  ['Delete files', (each) => number(each.positionDeleteFiles + each.equalityDeleteFiles), 'number'],
  ['Rows', ({ rows }) => number(rows), 'number'],
  ['Size', (each) => bytes(each.bytes), 'number'],
];

function remedyOf(needed: boolean, policy: string | undefined, obstacle: string | undefined): string {
  if (!needed) return policy ? `It has the policy ${policy}.` : '';
  if (policy)
    return obstacle ? `The policy ${policy} starts no run now: ${obstacle}.` : `The policy ${policy} sees to it.`;
  return obstacle ? `It cannot run: ${obstacle}.` : 'No policy sees to it.';
}

function Remedy({ type, table }: { type: TableHealth['advice'][number]['type']; table: ShownTable }): VNode | null {
  if (type === 'compaction') return <CompactButton table={table} />;
  if (type === 'expiry') return <ExpireButton table={table} />;
  return type === 'retention' ? <TrimButton table={table} /> : null;
}

function Advice({ table, advice }: { table: ShownTable; advice: TableHealth['advice'] }): VNode {
  return (
    <Card title="Maintenance">
      {advice.map(({ type, needed, reason, policy, obstacle }) => (
        <Notice key={type} tone={needed ? 'warn' : 'good'} action={<Remedy type={type} table={table} />}>
          <strong>
            {capitalize(type)} is {needed ? 'due' : 'not due'}:
          </strong>{' '}
          {readableTimes(reason)}. {remedyOf(needed, policy, obstacle)}
        </Notice>
      ))}
    </Card>
  );
}

function FileSizes({ name }: { name: string }): VNode {
  const sizes = useLoad((options) => client.getFileSizes({ name }, options), [name]);
  const short = (size: number): string => bytes(size).replace(/ (.)iB/, '$1');
  return (
    <Card title="File sizes">
      <Await of={sizes}>
        {({ ranges }) => {
          const bars = ranges.map(({ fromBytes, files }, i): Bar => {
            const to = ranges[i + 1]?.fromBytes;
            return { label: to ? short(to) : 'more', value: files, warn: fromBytes < SMALL_FILE };
          });
          const caption = `Data files up to each size. Those below ${bytes(SMALL_FILE)} count as small`;
          return <BarChart label="Data files by size" bars={bars} unit="count" format={number} caption={caption} />;
        }}
      </Await>
    </Card>
  );
}

function PartitionSizes({ partitions }: { partitions: readonly Partition[] }): VNode {
  const largest = partitions.toSorted((a, b) => b.bytes - a.bytes).slice(0, MOST_BARS);
  const bars = largest.map((each) => ({
    label: each.partition,
    value: each.bytes,
    detail: plural(each.dataFiles, 'file'),
  }));
  const caption = partitions.length > MOST_BARS ? `The ${MOST_BARS} largest` : 'Largest first';
  return (
    <Card title="Size by partition">
      <BarChart label="Size by partition" bars={bars} unit="bytes" format={bytes} caption={caption} />
    </Card>
  );
}

function PartitionList({ health, filter }: { health: TableHealth; filter: string }): VNode {
  const { partitions, partitionCount } = health;
  const listed = partitionCount > partitions.length ? `${number(partitions.length)} of ` : '';
  return (
    <Card
      title="Partitions"
      note={`${listed}${number(partitionCount)}, those with the most files first`}
      actions={
        <input
          type="search"
          aria-label="Filter partitions"
          placeholder="Filter"
          value={filter}
          onInput={(event) => replace(hrefWith({ q: event.currentTarget.value }))}
        />
      }
    >
      <Grid
        rows={partitions.filter(({ partition }) => partition.toLowerCase().includes(filter.trim().toLowerCase()))}
        columns={columns}
        first={25}
        empty={<Empty title="No partition matches" />}
      />
    </Card>
  );
}

export function Files({ table, query }: TabProps): VNode {
  const { name } = table;
  const loaded = useLoad((options) => client.getTableHealth({ name, limit: MOST_PARTITIONS }, options), [name]);
  const show = (health: TableHealth): VNode => {
    const { total, partitions } = health;
    if (health.snapshots.count === 0) {
      return <Empty title="This table has no files yet">They show here after an engine's first commit.</Empty>;
    }
    return (
      <>
        <div class="card">
          <Facts
            look="figures"
            of={[
              ['Size', bytes(total.bytes)],
              ['Rows', number(total.rows)],
              ['Data files', number(total.dataFiles)],
              ['Small files', number(total.smallFiles)],
              ['Delete files', number(total.positionDeleteFiles + total.equalityDeleteFiles)],
              ['Manifests', number(health.manifests)],
            ]}
          />
        </div>
        <div class="halves">
          <FileSizes name={name} />
          {partitions.length > 0 && <PartitionSizes partitions={partitions} />}
        </div>
        <Advice table={table} advice={health.advice} />
        {partitions.length > 0 && <PartitionList health={health} filter={query.q ?? ''} />}
      </>
    );
  };
  return <Await of={loaded}>{show}</Await>;
}
