import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../src/support/plural.js';
import { bytes, number, shortName } from '../../lib/format.js';
import { loadSnapshots, type Snapshot } from '../../lib/iceberg.js';
import { useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Await, Badge, Offered } from '../../ui/feedback.js';
import { Check, Field } from '../../ui/form.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';
import { showRun } from '../jobs/run-parts.js';
import type { ShownTable, TabProps } from './shown.js';

/** Writers need not record any of a summary's figures. */
export function figure({ summary }: Snapshot, key: string): number | undefined {
  return /^\d+$/.test(summary[key] ?? '') ? Number(summary[key]) : undefined;
}

function fileChanges(snapshot: Snapshot): string {
  const [added, deleted] = [figure(snapshot, 'added-data-files'), figure(snapshot, 'deleted-data-files')];
  return [added && `+${number(added)}`, deleted && `−${number(deleted)}`].filter(Boolean).join(' ') || '–';
}

const columns: Column<Snapshot>[] = [
  [
    'Snapshot',
    ({ id, refs }) => (
      <span class="row">
        <code class="whole">{id}</code>
        {refs.map((ref) => (
          <Badge key={ref} tone={ref === 'main' ? 'info' : 'plain'}>
            {ref}
          </Badge>
        ))}
      </span>
    ),
  ],
  ['Committed', ({ at }) => <Time at={at} />],
  ['Operation', ({ summary }) => summary.operation],
  ['Files changed', fileChanges, 'number'],
  ['Files', (snapshot) => number(figure(snapshot, 'total-data-files')), 'number'],
  ['Rows', (snapshot) => number(figure(snapshot, 'total-records')), 'number'],
  ['Size', (snapshot) => bytes(figure(snapshot, 'total-files-size')), 'number'],
];

export function ExpireButton({ table: { name, id, actions } }: { table: ShownTable }): VNode {
  const [olderThan, setOlderThan] = useState('');
  const [onlyShow, setOnlyShow] = useState(true);
  const { obstacle } = actions.deleteData;
  const dryRun = onlyShow || obstacle !== undefined;
  const expire = async (): Promise<string> =>
    showRun(await client.expireSnapshots({ name, id, dryRun, olderThan: olderThan.trim() || undefined }));
  return (
    <Offered offer={actions.expire} to="expire">
      <ConfirmButton
        label="Expire…"
        title={`Expire snapshots of ${shortName(name)}?`}
        verb={dryRun ? 'Start a dry run' : 'Expire and delete files'}
        harmless={dryRun}
        change={expire}
      >
        <p>Old snapshots are removed for good, with the files that only they use.</p>
        <Field
          label="Older than"
          placeholder="The table's own retention"
          hint="Such as 7d, or 2026-01-31 12:00:00 in UTC"
          value={olderThan}
          onInput={setOlderThan}
        />
        <Check checked={dryRun} disabled={obstacle !== undefined} onChange={setOnlyShow}>
          Only show what would go
          {obstacle && <small>Nothing can be deleted: {obstacle}</small>}
        </Check>
      </ConfirmButton>
    </Offered>
  );
}

export function Snapshots({ table }: TabProps): VNode {
  const { name } = table;
  const snapshots = useLoad((options) => loadSnapshots(name, options), [name]);
  const count = snapshots.data?.length ?? 0;
  const empty = <Empty title="This table has no snapshots yet">Each commit of data adds one.</Empty>;
  return (
    <Card
      title="Snapshots"
      note={count > 0 && plural(count, 'snapshot')}
      actions={count > 0 && <ExpireButton table={table} />}
    >
      <Await of={snapshots}>{(rows) => <Grid rows={rows} columns={columns} first={50} empty={empty} />}</Await>
    </Card>
  );
}
