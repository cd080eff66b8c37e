import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CommitReply } from '../../../src/client/endpoints/maintenance.js';
import { plural } from '../../../src/support/plural.js';
import { number } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { usePages } from '../../lib/pages.js';
import { go, hrefWith, useDraft } from '../../lib/router.js';
import { client, type Reply } from '../../lib/session.js';
import { Await, Badge, Offered } from '../../ui/feedback.js';
import { Form } from '../../ui/form.js';
import { type Column, Grid, PagedGrid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';
import { Detail } from '../activity/activity.js';
import { RollbackDialog } from './rollback.js';
import { isIceberg, type ShownTable, type TabProps } from './shown.js';

const MOST_COMMITS = 1000;
const PAGE_SIZE = 25;

function difference(added: number | undefined, removed: number | undefined): string | undefined {
  return [added && `+${number(added)}`, removed && `−${number(removed)}`].filter(Boolean).join(' ') || undefined;
}

function SnapshotOf({ snapshotId, state }: CommitReply): VNode {
  return (
    <span class="row">
      <code class="whole">{snapshotId}</code>
      {state !== 'kept' && <Badge tone={state === 'current' ? 'info' : 'plain'}>{state}</Badge>}
    </span>
  );
}

const commitColumns: Column<CommitReply>[] = [
  ['When', ({ at }) => <Time at={at} />],
  ['Who', ({ user }) => user ?? <span class="muted">not recorded</span>, 'text'],
  ['Operation', ({ operation }) => operation],
  ['Snapshot', (commit) => commit.snapshotId && <SnapshotOf {...commit} />],
  ['Rows', (commit) => difference(commit.addedRows, commit.removedRows), 'number'],
  ['Files', (commit) => difference(commit.addedFiles, commit.removedFiles), 'number'],
];

function Commits({ table, query }: TabProps): VNode {
  const { name, actions } = table;
  const until = query.until?.trim() || undefined;
  const [draft, setDraft] = useDraft(until);
  const [target, setTarget] = useState<string>();
  const history = useLoad(
    (options) => client.getTableHistory({ name, until, limit: MOST_COMMITS }, options),
    [name, until],
  );
  const count = history.data?.items.length ?? 0;
  const rollBack = ({ state, snapshotId }: CommitReply): VNode | undefined =>
    state === 'kept' && !actions.write.obstacle ? (
      <button type="button" onClick={() => setTarget(snapshotId)}>
        Roll back…
      </button>
    ) : undefined;
  return (
    <Card
      title="Commits"
      note={
        count === MOST_COMMITS
          ? `The latest ${number(count)}. Give a time for earlier ones`
          : count > 0 && plural(count, 'commit')
      }
      actions={
        <>
          <Offered offer={actions.write} to="roll back" />
          <Form look="row" onSubmit={() => go(hrefWith({ until: draft }))}>
            <input
              type="search"
              aria-label="Before"
              placeholder="Before, such as 7d"
              value={draft}
              onInput={(event) => setDraft(event.currentTarget.value)}
            />
            <button type="submit">Filter</button>
          </Form>
        </>
      }
    >
      <Await of={history}>
        {({ items }) => (
          <Grid
            rows={items}
            columns={[...commitColumns, ['Actions', rollBack, 'actions']]}
            first={PAGE_SIZE}
            empty={<Empty title={until ? 'No commit is that old' : 'No commit is on record'} />}
          />
        )}
      </Await>
      {target && <RollbackDialog table={table} to={target} onClose={() => setTarget(undefined)} />}
    </Card>
  );
}

type AuditEvent = Reply<'searchAudit'>['items'][number];

const eventColumns: Column<AuditEvent>[] = [
  ['When', ({ at }) => <Time at={at} />],
  ['Who', ({ user }) => <span class="who">{user}</span>],
  [
    'What',
    ({ action, detail }) => (
      <>
        {action}
        {detail && <Detail of={JSON.parse(detail)} />}
      </>
    ),
    'text',
  ],
];

function Changes({ table: { name } }: { table: ShownTable }): VNode {
  const pages = usePages(
    (pageToken, options) => client.searchAudit({ table: name, limit: PAGE_SIZE, pageToken }, options),
    [name],
  );
  return <PagedGrid pages={pages} columns={eventColumns} empty={<Empty title="No change is on record" />} />;
}

export function History({ table, query }: TabProps): VNode {
  return (
    <>
      {isIceberg(table) && <Commits table={table} query={query} />}
      <Card title="Audit trail" note="Every change that went through the catalog">
        <div class="offered">
          <Offered offer={table.actions.administer} to="show it">
            <Changes table={table} />
          </Offered>
        </div>
      </Card>
    </>
  );
}
