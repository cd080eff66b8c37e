import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { shortName } from '../../lib/format.js';
import { useLoad, usePaging } from '../../lib/load.js';
import { go, tableHref } from '../../lib/router.js';
import { client, type Reply } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Await, Notice } from '../../ui/feedback.js';
import { Field } from '../../ui/form.js';
import { type Column, Grid, Pager } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';

type Dropped = Reply<'listDroppedTables'>['items'][number];

const PAGE_SIZE = 200;

function RestoreButton({ table: { id, name } }: { table: Dropped }): VNode {
  const [newName, setNewName] = useState('');
  const restore = async (): Promise<string> => {
    const restored = await client.undropTable({ id, name, as: newName.trim() || undefined });
    go(tableHref(restored.name));
    return `Restored ${shortName(restored.name)}`;
  };
  return (
    <ConfirmButton label="Restore…" title={`Restore ${shortName(name)}?`} verb="Restore" harmless change={restore}>
      <Field label="New name" hint="Only if the old name has been taken since" value={newName} onInput={setNewName} />
    </ConfirmButton>
  );
}

const columns: Column<Dropped>[] = [
  ['Table', ({ name }) => <span class="name">{shortName(name)}</span>],
  ['Location', ({ location }) => location, 'code'],
  ['Dropped', ({ droppedAt }) => <Time at={droppedAt} />],
  ['By', ({ droppedBy }) => droppedBy],
  ['Restoring ends', ({ restorableUntil }) => <Time at={restorableUntil} />],
  ['Actions', (table) => <RestoreButton table={table} />, 'actions'],
];

/** For a link to a table that is not there: the latest drop of that name, if it can be restored, or else `children`. */
export function IfDropped({ name, children }: { name: string; children: VNode }): VNode | null {
  const { data, loading } = useLoad(
    async (options) => (await client.listDroppedTables({ name, limit: 1 }, options)).items[0],
    [name],
  );
  if (!data) return loading ? null : children;
  return (
    <Notice tone="warn" action={<RestoreButton table={data} />}>
      This table was dropped <Time at={data.droppedAt} /> by {data.droppedBy}. The time to restore it ends{' '}
      <Time at={data.restorableUntil} />.
    </Notice>
  );
}

export function DroppedTables({ catalog }: { catalog?: string }): VNode {
  const paging = usePaging([catalog]);
  const request = { catalog, limit: PAGE_SIZE, pageToken: paging.token };
  const dropped = useLoad((options) => client.listDroppedTables(request, options), [request]);
  const empty = (
    <Empty title="No dropped table can be restored">
      A table stays here for as long as its catalog's property <code>drop-retention</code> says.
    </Empty>
  );
  return (
    <Card title="Dropped tables">
      <Await of={dropped}>
        {({ items, nextPageToken }) => (
          <>
            <Grid rows={items} columns={columns} keyOf={({ id }) => id} first={5} empty={empty} />
            <Pager paging={paging} next={nextPageToken} />
          </>
        )}
      </Await>
    </Card>
  );
}
