import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatName, parseName } from '../../../src/model/names.js';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { go, tableHref } from '../../lib/router.js';
import { client, type Reply } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Await, Notice } from '../../ui/feedback.js';
import { Field } from '../../ui/form.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { Time } from '../../ui/text.js';

type Dropped = Reply<'listDroppedTables'>['items'][number];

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
    async (options) => {
      const full = formatName(parseName('table', name));
      return (await client.listDroppedTables({}, options)).items.find((each) => each.name === full);
    },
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
  const dropped = useLoad((options) => client.listDroppedTables({ catalog }, options), [catalog]);
  const empty = (
    <Empty title="No dropped table can be restored">
      A table stays here for as long as its catalog's property <code>drop-retention</code> says.
    </Empty>
  );
  return (
    <Card title="Dropped tables">
      <Await of={dropped}>
        {({ items }) => <Grid rows={items} columns={columns} keyOf={({ id }) => id} first={5} empty={empty} />}
      </Await>
    </Card>
  );
}
