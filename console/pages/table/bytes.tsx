import type { VNode } from 'preact';
import type { TableHealth } from '../../../src/client/endpoints/maintenance.js';
import { unavailable } from '../../../src/model/errors.js';
import { bytes, number, sum } from '../../lib/format.js';
import { refresh, useLoad } from '../../lib/load.js';
import { hrefKeepingPlace, replace } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { ActionButton } from '../../ui/dialog.js';
import { Await, Notice, Offered } from '../../ui/feedback.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';
import { isIceberg, type ShownTable, type TabProps } from './shown.js';

type Uses = NonNullable<TableHealth['storage']>;

/** Each use of a file, with its name and meaning. The last three show only where there is some. */
const USES: readonly (readonly [keyof Uses, string, string])[] = [
  ['live', 'Live', 'Needed by the current snapshot'],
  ['history', 'History', 'Needed only by other snapshots or earlier metadata. Expire frees it'],
  ['orphans', 'Orphans', 'Reached by nothing. Clean deletes them'],
  ['recentOrphans', 'Recent orphans', 'Reached by nothing, but a writer may still commit them'],
  ['borrowed', 'Borrowed', 'Needed only by another table'],
  ['other', 'Other', 'Hidden files and links, which are never cleaned'],
];
const ALWAYS_SHOWN = 3;

function Breakdown({ uses }: { uses: Uses }): VNode {
  const rows = USES.filter(([use], i) => i < ALWAYS_SHOWN || uses[use].files > 0);
  const total = sum(rows, ([use]) => uses[use].bytes);
  const columns: Column<(typeof USES)[number]>[] = [
    [
      'Use',
      ([use, label, meaning]) => (
        <>
          <span class={`swatch bytes-${use}`} />
          <strong>{label}</strong>
          <small>{meaning}</small>
        </>
      ),
    ],
    ['Files', ([use]) => number(uses[use].files), 'number'],
    ['Size', ([use]) => bytes(uses[use].bytes), 'number'],
  ];
  return (
    <>
      <div class="shares" aria-hidden="true">
        {rows.map(
          ([use, label]) =>
            uses[use].bytes > 0 && (
              <span
                key={use}
                class={`bytes-${use}`}
                title={label}
                style={{ width: `${(100 * uses[use].bytes) / total}%` }}
              />
            ),
        )}
      </div>
      <Grid rows={rows} columns={columns} />
    </>
  );
}

function Survey({ name }: { name: string }): VNode {
  const health = useLoad((options) => client.getTableHealth({ name, limit: 0, storage: true }, options), [name], {
    costly: true,
  });
  return (
    <Await of={health}>
      {({ storage, advice }) =>
        storage ? (
          <Breakdown uses={storage} />
        ) : (
          <Notice tone="warn">
            Its files cannot be told apart: {advice.find(({ type }) => type === 'orphans')?.reason}
          </Notice>
        )
      }
    </Await>
  );
}

function LastMeasured({ table }: { table: ShownTable }): VNode {
  const { size } = table;
  const failure = size?.error && <Notice tone="warn">The last measurement failed: {size.error}</Notice>;
  if (size?.bytes === undefined) return failure || <Empty title="It has not been measured yet" />;
  const history = isIceberg(table) ? size.historyBytes : undefined;
  return (
    <>
      <Facts
        look="figures"
        of={[
          ['Size', bytes(size.bytes)],
          ['Live', history !== undefined && bytes(size.bytes - history)],
          ['History and orphans', history !== undefined && bytes(history)],
          ['Files', number(size.files)],
          ['Measured', <Time key="measured" at={size.measuredAt} />],
        ]}
      />
      {failure}
    </>
  );
}

async function measure(table: string): Promise<undefined> {
  for await (const { failures } of client.refreshUsage({ table })) {
    if (failures[0]) throw unavailable(`${failures[0].location} could not be measured: ${failures[0].error}`);
  }
}

/** It shows the last measurement, and lists storage only when asked to. */
export function Bytes({ table, query }: TabProps): VNode {
  const { name } = table;
  const listing = isIceberg(table) && query.list !== undefined;
  const action = isIceberg(table) ? (
    <button type="button" onClick={() => (listing ? refresh() : replace(hrefKeepingPlace({ list: 'yes' })))}>
      {listing ? 'List again' : 'List its files'}
    </button>
  ) : (
    <Offered offer={table.actions.write} to="measure">
      <ActionButton label="Measure" working="Measuring…" change={() => measure(name)} />
    </Offered>
  );
  const note = listing ? 'From a listing of its locations' : isIceberg(table) && 'Only a listing finds orphans';
  return (
    <Card title="Bytes" note={note} actions={action}>
      {listing ? <Survey name={name} /> : <LastMeasured table={table} />}
    </Card>
  );
}
