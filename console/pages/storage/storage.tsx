import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { LocationReply } from '../../../src/client/endpoints/locations.js';
import type { Size } from '../../../src/client/fields.js';
import { capitalize, messageOf } from '../../../src/model/errors.js';
import { plural } from '../../../src/support/plural.js';
import { shortName, size } from '../../lib/format.js';
import { type Loaded, useLive, useLoad, useRevision } from '../../lib/load.js';
import { usePages } from '../../lib/pages.js';
import { go, hrefWith, type Query, useDraft } from '../../lib/router.js';
import { administeredCatalogs } from '../../lib/scopes.js';
import { client, me, type Reply } from '../../lib/session.js';
import { ActionButton } from '../../ui/dialog.js';
import { Await, announce, Badge, Failure, type Tone } from '../../ui/feedback.js';
import { Form, Select } from '../../ui/form.js';
import { type Column, PagedGrid } from '../../ui/grid.js';
import { Card, Empty, Page } from '../../ui/layout.js';
import { LastSize, TableLink } from '../../ui/text.js';
import { MeasureButton } from '../usage/measure.js';
import { DroppedTables } from './dropped.js';
import { PausedNotice, RowActions, Trouble } from './rows.js';

type State = LocationReply['state'];
type Totals = Loaded<Reply<'measureLedger'>>;

const PAGE_SIZE = 50;
const EVERY = 3000;

const STATES: Record<State, { readonly tone: Tone; readonly means: string }> = {
  live: { tone: 'good', means: 'A table uses them' },
  restorable: { tone: 'info', means: "Their files are deleted when the drop's retention ends" },
  kept: { tone: 'info', means: 'The table was dropped, and its files were left' },
  reclaiming: { tone: 'bad', means: 'Their files are being deleted, or their provider told' },
  pending: { tone: 'plain', means: 'Reserved for a table that is being created' },
  released: { tone: 'plain', means: 'History: Lakewarden is done with them' },
};
const ALL_STATES = Object.keys(STATES) as State[];

function StateTiles({ totals, current }: { totals: Totals; current?: State }): VNode {
  return (
    <nav class="tiles small" aria-label="States">
      {ALL_STATES.map((state) => {
        const total = totals.data?.states.find((each) => each.state === state);
        return (
          <a
            key={state}
            class={`tile ${total?.count ? STATES[state].tone : 'plain'}`}
            href={hrefWith({ state: state === current ? undefined : state })}
            title={STATES[state].means}
            aria-current={state === current ? 'true' : undefined}
          >
            <span>{capitalize(state)}</span>
            <strong>{total?.count && state !== 'released' ? size(total.size) : '–'}</strong>
            <small>{total ? plural(total.count, 'location') : totals.error ? 'Unknown' : 'Counting…'}</small>
          </a>
        );
      })}
    </nav>
  );
}

/** A location that has no measurement yet is listed on request. */
function RowSize({ row: { id, state, dataDeleted, size: last } }: { row: LocationReply }): VNode {
  const [measured, setMeasured] = useState<Size | 'measuring'>();
  useLayoutEffect(() => setMeasured(undefined), [useRevision(), state]);
  if (last || dataDeleted || state === 'released') return <LastSize of={last} />;
  if (measured === 'measuring') return <span class="muted">Measuring…</span>;
  if (measured) return <span title={plural(measured.files, 'file')}>{size(measured)}</span>;
  const measure = async (): Promise<void> => {
    setMeasured('measuring');
    setMeasured(await client.measureLocation({ id }).catch((error) => void announce(messageOf(error), 'bad')));
  };
  return (
    <button type="button" onClick={measure}>
      Measure
    </button>
  );
}

const columns: Column<LocationReply>[] = [
  ['State', ({ state }) => <Badge tone={STATES[state].tone}>{state}</Badge>],
  ['Table', ({ state, table }) => (state === 'live' ? <TableLink name={table} /> : shortName(table)), 'text'],
  [
    'Location',
    (row) => (
      <>
        <code>{row.location ?? 'Not issued yet'}</code> {row.location && !row.owned && <Badge>adopted</Badge>}
        <Trouble row={row} />
      </>
    ),
  ],
  ['Size', (row) => <RowSize row={row} />, 'number'],
  ['Actions', (row) => <RowActions row={row} />, 'actions'],
];

function Ledger({ catalog, query }: { catalog?: string; query: Query }): VNode {
  const state = ALL_STATES.find((each) => each === query.state);
  const [path, setPath] = useDraft(query.path);
  const filter = { catalog, state, path: query.path };
  const rows = usePages(
    (pageToken, options) =>
      client.listLocations({ ...filter, actions: true, sizes: true, limit: PAGE_SIZE, pageToken }, options),
    [filter],
  );
  const totals = useLoad((options) => client.measureLedger({ catalog, stored: true }, options), [catalog], {
    costly: true,
  });
  const empty = (
    <Empty title={state || query.path ? 'No location matches' : 'The ledger is empty'}>
      {state || query.path ? (
        <a href={hrefWith({ state: undefined, path: undefined })}>Show all locations</a>
      ) : (
        'Every table gets a row here, from its creation until its files are gone.'
      )}
    </Empty>
  );
  return (
    <>
      <StateTiles totals={totals} current={state} />
      <Failure error={totals.error} />
      <DroppedTables catalog={catalog} />
      <Card
        title={state ? `${capitalize(state)} locations` : 'Ledger'}
        note={state ? STATES[state].means : 'Oldest first'}
        actions={
          <Form look="row" onSubmit={() => go(hrefWith({ path: path.trim() }))}>
            <input
              type="search"
              aria-label="Find a path"
              placeholder="Whose is this path?"
              value={path}
              onInput={(event) => setPath(event.currentTarget.value)}
            />
          </Form>
        }
      >
        <PagedGrid pages={rows} columns={columns} keyOf={({ id }) => id} empty={empty} />
      </Card>
    </>
  );
}

export function StoragePage({ query }: { query: Query }): VNode {
  const { admin } = me();
  useLive(EVERY);
  const catalogs = useLoad(administeredCatalogs, [], { costly: true });
  const paused = useLoad((options) => client.getDeletions({}, options), []).data?.paused;
  const catalog = query.catalog ?? (admin ? undefined : catalogs.data?.[0]);
  const options = [...(admin ? [''] : []), ...(catalogs.data ?? [])].map(
    (name) => [name, shortName(name) || 'All catalogs'] as const,
  );
  const pause = (): Promise<undefined> => client.setDeletions({ paused: true }).then(() => undefined);
  return (
    <Page
      title="Storage"
      about="Every location that a table has claimed, and what has become of it."
      actions={
        <>
          {options.length > 1 && (
            <Select
              label="Catalog"
              value={catalog ?? ''}
              options={options}
              onChange={(name) => go(hrefWith({ catalog: name }))}
            />
          )}
          {(admin || catalogs.data?.includes(catalog ?? '')) && <MeasureButton catalog={catalog} />}
          {admin && paused === false && <ActionButton label="Pause deletions" change={pause} />}
        </>
      }
    >
      <PausedNotice />
      {admin || catalog ? (
        <Ledger catalog={catalog} query={query} />
      ) : (
        <Await of={catalogs}>
          {() => (
            <>
              <DroppedTables />
              <Card title="Ledger">
                <Empty title="You do not have access to this">The ledger needs the role admin on a catalog.</Empty>
              </Card>
            </>
          )}
        </Await>
      )}
    </Page>
  );
}
