import type { VNode } from 'preact';
import type { LockReply } from '../../src/client/endpoints/locks.js';
import { shortName } from '../lib/format.js';
import { useLive, useLoad } from '../lib/load.js';
import { client } from '../lib/session.js';
import { ConfirmButton, type Outcome } from '../ui/dialog.js';
import { Await, Badge, Notice, Offered, Warnings } from '../ui/feedback.js';
import { type Column, Grid } from '../ui/grid.js';
import { Card, Empty, Page } from '../ui/layout.js';
import { TableLink, Time } from '../ui/text.js';

function Subject({ table, isPath, keys }: LockReply): VNode {
  return table && !isPath ? <TableLink name={table} /> : <code>{table ?? keys.join(', ')}</code>;
}

function Holder({ holder, purpose }: LockReply): VNode {
  return purpose ? (
    <>
      {purpose} <small>{holder}</small>
    </>
  ) : (
    <span>{holder}</span>
  );
}

function ReleaseButton({ table, keys, holder, purpose, actions }: LockReply): VNode {
  const what = table ? shortName(table) : keys.join(', ');
  // A holder is a user and a random id. The user is enough here.
  const who = purpose ? `“${purpose}” (${holder.replace(/\/[^/]*$/, '')})` : holder;
  const release = async (): Promise<Outcome> => {
    const { released } = await client.forceReleaseLock({ holder });
    if (released.length > 0) return `Released the lock of ${what}`;
    return { text: `${who} no longer holds the lock, so nothing was released`, tone: 'info' };
  };
  return (
    <Offered offer={actions?.forceRelease} to="release">
      <ConfirmButton label="Force release…" title={`Take the lock of ${what}?`} verb="Force release" change={release}>
        <Notice tone="warn">
          If {who} is still at work, it may go on writing beside the next holder until it notices. A holder that has
          died loses the lock by itself when its lease ends.
        </Notice>
      </ConfirmButton>
    </Offered>
  );
}

const columns: Column<LockReply>[] = [
  ['Table', (lock) => <Subject {...lock} />, 'text'],
  ['Holder', (lock) => <Holder {...lock} />, 'text'],
  ['Provider', ({ provider }) => <Badge>{provider}</Badge>],
  ['Acquired', ({ acquiredAt }) => <Time at={acquiredAt} />],
  ['Lease ends', ({ expiresAt }) => <Time at={expiresAt} />],
  ['Actions', (lock) => <ReleaseButton {...lock} />, 'actions'],
];

export function Locks(): VNode {
  useLive(2000);
  const loaded = useLoad((options) => client.listLocks({ actions: true }, options), []);
  const empty = <Empty title="No lock is held">Repairs, maintenance and jobs show here while they hold a table.</Empty>;
  const keyOf = ({ table, keys, holder, fencingToken }: LockReply): string =>
    JSON.stringify([table, keys, holder, fencingToken]);
  return (
    <Page title="Locks" about="Who holds which table right now.">
      <Card title="Held locks" actions={<span class="live">Live</span>}>
        <Await of={loaded}>
          {({ items, warnings }) => (
            <>
              <Warnings of={warnings} />
              <Grid rows={items} columns={columns} keyOf={keyOf} empty={empty} />
            </>
          )}
        </Await>
      </Card>
    </Page>
  );
}
