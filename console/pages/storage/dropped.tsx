import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { usePages } from '../../lib/pages.js';
import { go, tableHref } from '../../lib/router.js';
import { client, type Reply } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Notice, Offered } from '../../ui/feedback.js';
import { Field } from '../../ui/form.js';
import { type Column, PagedGrid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';

type Dropped = Reply<'listDroppedTables'>['items'][number];

const PAGE_SIZE = 10;

function RestoreButton({ table: { id, name, nameTaken, actions } }: { table: Dropped }): VNode {
  const [newName, setNewName] = useState('');
  const restore = async (): Promise<string> => {
    const restored = await client.undropTable({ id, name, as: newName.trim() || undefined });
    go(tableHref(restored.name));
    return `Restored ${shortName(restored.name)}`;
  };
  return (
    <Offered offer={actions?.restore} to="restore">
      <ConfirmButton label="Restore…" title={`Restore ${shortName(name)}?`} verb="Restore" harmless change={restore}>
        <Field
          label="New name"
          flag="--as"
          required={nameTaken}
          hint={nameTaken ? 'Another table has its old name now' : 'Without one, it gets its old name back'}
          value={newName}
          onInput={setNewName}
        />
      </ConfirmButton>
    </Offered>
  );
}

function RestoreEnd({ table: { actions, paused, restorableUntil } }: { table: Dropped }): VNode {
  if (actions?.restore.obstacle && Date.parse(restorableUntil) <= Date.now()) return <Time at={undefined} />;
  return paused && Date.parse(restorableUntil) <= Date.now() ? (
    <>when deletions resume</>
  ) : (
    <Time at={restorableUntil} />
  );
}

const columns: Column<Dropped>[] = [
  ['Table', ({ name }) => <span class="name">{shortName(name)}</span>, 'text'],
  ['Location', ({ location }) => location, 'code'],
  ['Dropped', ({ droppedAt }) => <Time at={droppedAt} />],
  ['By', ({ droppedBy }) => droppedBy],
  ['Restoring ends', (table) => <RestoreEnd table={table} />],
  ['Actions', (table) => <RestoreButton table={table} />, 'actions'],
];

/** For a link to a table that is not there: the latest drop of that name, if it can be restored, or else `children`. */
export function IfDropped({ name, children }: { name: string; children: VNode }): VNode | null {
  const { data, loading } = useLoad(
    async (options) => (await client.listDroppedTables({ name, actions: true, limit: 1 }, options)).items[0],
    [name],
  );
  if (!data) return loading ? null : children;
  return (
    <Notice tone="warn" action={<RestoreButton table={data} />}>
      This table was dropped <Time at={data.droppedAt} /> by {data.droppedBy}.
      {!data.actions?.restore.obstacle && (
        <>
          {' '}
          The time to restore it ends <RestoreEnd table={data} />.
        </>
      )}
    </Notice>
  );
}

export function DroppedTables({ catalog }: { catalog?: string }): VNode {
  const dropped = usePages(
    (pageToken, options) => client.listDroppedTables({ catalog, actions: true, limit: PAGE_SIZE, pageToken }, options),
    [catalog],
    'dropped',
  );
  const empty = (
    <Empty title="No dropped table can be restored">
      A table stays here for as long as its catalog's property <code>drop-retention</code> says.
    </Empty>
  );
  return (
    <Card title="Dropped tables">
      <PagedGrid pages={dropped} columns={columns} keyOf={({ id }) => id} empty={empty} />
    </Card>
  );
}
