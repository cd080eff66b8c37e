import type { VNode } from 'preact';
import { number, shortName } from '../../lib/format.js';
import { loadSnapshots, type Snapshot } from '../../lib/iceberg.js';
import { useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { Confirm } from '../../ui/dialog.js';
import { Await, Notice } from '../../ui/feedback.js';
import { Facts } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';
import { showRun } from '../jobs/run-parts.js';
import type { DialogProps } from './shown.js';
import { figure } from './snapshots.js';

function Described({ snapshot }: { snapshot: Snapshot }): VNode {
  const rows = figure(snapshot, 'total-records');
  return (
    <>
      <code>{snapshot.id}</code>
      <small>
        {snapshot.summary.operation} <Time at={snapshot.at} />
        {rows !== undefined && `. Rows: ${number(rows)}`}
      </small>
    </>
  );
}

/** The run refuses unless the snapshot that this shows as the current one still is. */
export function RollbackDialog({ table: { name, id }, to, onClose }: DialogProps & { to: string }): VNode {
  const snapshots = useLoad((options) => loadSnapshots(name, options), [name]);
  const current = snapshots.data?.find(({ refs }) => refs.includes('main'));
  const target = snapshots.data?.find((each) => each.id === to);
  return (
    <Confirm
      title={`Roll back ${shortName(name)}?`}
      verb="Roll back"
      waiting={!target || target === current}
      change={async () => showRun(await client.rollBackTable({ name, id, to, from: current?.id }))}
      onClose={onClose}
    >
      <p>
        Readers will see the table as it was then. No snapshot or file is removed, so you can come back until the
        current snapshot expires.
      </p>
      <Await of={snapshots}>
        {() =>
          target && target !== current ? (
            <div class="preview">
              <Facts
                of={[
                  ['From', current && <Described snapshot={current} />],
                  ['To', <Described key="to" snapshot={target} />],
                ]}
              />
            </div>
          ) : (
            <Notice tone="warn">That snapshot {target ? 'is the current one by now' : 'has expired'}.</Notice>
          )
        }
      </Await>
    </Confirm>
  );
}
