import type { VNode } from 'preact';
import type { LockReply } from '../../src/client/endpoints/locks.js';
import { shortName } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { client } from '../lib/session.js';
import { ConfirmButton } from '../ui/dialog.js';
import { Await, Badge, Notice, Warnings } from '../ui/feedback.js';
import { type Column, Grid } from '../ui/grid.js';
import { Card, Empty, Page } from '../ui/layout.js';
import { TableLink, Time } from '../ui/text.js';

const isPath = (subject: string): boolean => /^(\/|[a-z][a-z0-9]*:\/)/i.test(subject);

function Subject({ table, keys }: LockReply): VNode {
  return table && !isPath(table) ? <TableLink name={table} /> : <code>{table ?? keys.join(', ')}</code>;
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

function ReleaseButton({ table, keys, holder, purpose }: LockReply): VNode {
  const what = table ? shortName(table) : keys.join(', ');
  // A holder is a user and a random id. The user is enough here.
  const who = purpose ? `“${purpose}” (${holder.replace(/\/[^/]*$/, '')})` : holder;
  const release = async (): Promise<string> => {
    const { released } = await client.forceReleaseLock({ holder });
    return released.length > 0
      ? `Released the lock of ${what}`
      : `${who} no longer holds the lock, so nothing was released`;
  };
  return (
    <ConfirmButton label="Force release…" title={`Take the lock of ${what}?`} verb="Force release" change={release}>
      <Notice tone="warn">
        If {who} is still at work, it may go on writing beside the next holder until it notices. A holder that has died
        loses the lock by itself when its lease ends.
      </Notice>
    </ConfirmButton>
  );
}

const columns: Column<LockReply>[] = [
  ['Table', (lock) => <Subject {...lock} />],
  ['Holder', (lock) => <Holder {...lock} />],

  ['Provider', ({ provider }) => <Badge>{provider}</Badge>],
  ['Acquired', ({ acquiredAt }) => <Time at={acquiredAt} />],
  ['Lease ends', ({ expiresAt }) => <Time at={expiresAt} />],
  ['Actions', (lock) => <ReleaseButton {...lock} />, 'actions'],
];

export function Locks(): VNode {
  const loaded = useLoad((options) => client.listLocks({}, options), [], 2000);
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
