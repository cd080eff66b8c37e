import type { VNode } from 'preact';
import type { LocationReply } from '../../../src/client/endpoints/locations.js';
import type { CallOptions } from '../../../src/client/index.js';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { ActionButton, type Outcome } from '../../ui/dialog.js';
import { Await, Badge, Offered } from '../../ui/feedback.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { TableLink } from '../../ui/text.js';
import type { ShownTable } from './shown.js';

type Borrower = NonNullable<LocationReply['neededBy']>[number] & { readonly location?: string };

function BorrowerName({ name, dropped }: Borrower): VNode {
  if (!name) return <span class="muted">A table that you may not read</span>;
  if (!dropped) return <TableLink name={name} />;
  return (
    <>
      {shortName(name)} <Badge>dropped, but restorable</Badge>
    </>
  );
}

const columns: Column<Borrower>[] = [
  ['Table', (borrower) => <BorrowerName {...borrower} />, 'text'],
  ['Needs files in', ({ location }) => location, 'code'],
];

async function locationsOf(table: string, options?: CallOptions): Promise<LocationReply[]> {
  return (await client.listLocations({ table, state: 'live' }, options)).items;
}

/** Showing a location makes the server read the tables that have changed. Listing locations does not. */
async function catchUp(table: string): Promise<Outcome> {
  const [first] = await locationsOf(table);
  const unsure = first && (await client.getLocation({ id: first.id })).neededByUnsure;
  return unsure ? { text: `The list may lack some. ${unsure}`, tone: 'warn' } : 'The list is up to date';
}

function BorrowerList({ name }: { name: string }): VNode {
  const locations = useLoad((options) => locationsOf(name, options), [name]);
  const empty = <Empty title="No other table is known to need its files" />;
  return (
    <Await of={locations}>
      {(found) => (
        <Grid
          rows={found.flatMap(({ location, neededBy = [] }) => neededBy.map((each) => ({ ...each, location })))}
          columns={columns}
          empty={empty}
        />
      )}
    </Await>
  );
}

export function Borrowers({ table: { name, actions } }: { table: ShownTable }): VNode {
  return (
    <Card
      title="Borrowed by"
      note="Files that other tables need are never deleted. Their latest commits may not have been read yet"
      actions={
        !actions.seeLocations.obstacle && (
          <ActionButton label="Check now" working="Checking…" change={() => catchUp(name)} />
        )
      }
    >
      <div class="offered">
        <Offered offer={actions.seeLocations} to="show them">
          <BorrowerList name={name} />
        </Offered>
      </div>
    </Card>
  );
}
