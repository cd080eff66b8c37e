// How ledger rows and findings are shown and acted on, here and on the overview.
import type { VNode } from 'preact';
import type { FindingReply, LocationReply } from '../../../src/client/endpoints/locations.js';
import { leafOf, parseName } from '../../../src/model/names.js';
import { plural } from '../../../src/support/plural.js';
import { number, shortName, size } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { href } from '../../lib/router.js';
import { client, me } from '../../lib/session.js';
import { ActionButton, ConfirmButton } from '../../ui/dialog.js';
import { Badge, Notice } from '../../ui/feedback.js';
import type { Column } from '../../ui/grid.js';
import { TableLink } from '../../ui/text.js';

function outcomeOf({ state, lastError, dataDeleted }: LocationReply): string {
  if (lastError) throw new Error(`It is still failing: ${lastError}`);
  if (state === 'released') return dataDeleted ? 'The files are deleted' : 'The location is released';
  return state === 'reclaiming' ? 'The files are being deleted' : `The location is ${state}`;
}

function Contents({ row }: { row: LocationReply }): VNode {
  const measured = useLoad((options) => client.measureLocation({ id: row.id }, options), [row.id]);
  return (
    <p>
      <code>{row.location}</code>
      <small>
        {measured.data
          ? `${size(measured.data)} in ${plural(measured.data.files, 'file')}`
          : !measured.error && 'Measuring…'}
      </small>
    </p>
  );
}

export function RowActions({ row }: { row: LocationReply }): VNode {
  const { id, state, table, owned, attempts } = row;
  return (
    <>
      {attempts > 0 && (
        <ActionButton label="Retry" change={async () => outcomeOf(await client.retryLocation({ id }))} />
      )}
      {(state === 'pending' || attempts > 0) && (
        <ConfirmButton
          label="Give up…"
          title={`Give up the location of ${shortName(table)}?`}
          verb="Give up"
          change={async () => `The location is ${(await client.abandonLocation({ id })).state}`}
        >
          <code>{row.location}</code>
          <p>
            {state === 'pending'
              ? 'The create that reserved it will fail, and what it has written there may be deleted.'
              : 'Lakewarden stops trying. Files that are still there stay, and the provider may never be told.'}
          </p>
        </ConfirmButton>
      )}
      {state === 'kept' && !owned && attempts === 0 && <span class="muted">Yours, left alone</span>}
      {(state === 'restorable' || (state === 'kept' && owned)) && (
        <ConfirmButton
          label="Reclaim…"
          title={`Delete the files of ${shortName(table)}?`}
          verb="Delete the files"
          typed={leafOf(parseName('table', table))}
          change={async () => outcomeOf(await client.reclaimLocation({ id }))}
        >
          <Contents row={row} />
          <Notice tone="warn">This cannot be undone, and the table can no longer be restored.</Notice>
        </ConfirmButton>
      )}
    </>
  );
}

export function Trouble({ row: { phase, attempts, lastError } }: { row: LocationReply }): VNode | null {
  if (attempts === 0) return null;
  return (
    <small class="trouble">
      {phase === 'delete' ? 'Deleting' : 'Telling the provider'} failed {plural(attempts, 'time')}: {lastError}
    </small>
  );
}

export const stuckColumns: Column<LocationReply>[] = [
  ['Table', ({ table }) => <span class="name">{shortName(table)}</span>],
  [
    'Location',
    (row) => (
      <>
        <code>{row.location}</code>
        <Trouble row={row} />
      </>
    ),
  ],
  ['Actions', (row) => <RowActions row={row} />, 'actions'],
];

function Explanation({ problem, table = '', detail }: FindingReply): VNode {
  if (problem === 'unclaimed') return <>No table has claimed it</>;
  if (problem === 'kept') return <>Kept when {shortName(table)} was dropped</>;
  return (
    <>
      <Badge tone={problem === 'outdated' || problem === 'unfinished' ? 'warn' : 'bad'}>{problem}</Badge>{' '}
      {table && <TableLink name={table} />} {detail}
    </>
  );
}

export const findingColumns: Column<FindingReply>[] = [
  ['Location', ({ location }) => location, 'code'],
  ['What it is', (finding) => <Explanation {...finding} />],
  ['Files', (finding) => number(finding.size?.files), 'number'],
  ['Size', (finding) => size(finding.size), 'number'],
  [
    'Actions',
    ({ problem, location }) => (
      <>
        {problem === 'kept' && (
          <a class="button" href={href(['storage'], { state: 'kept', path: location })}>
            Review
          </a>
        )}
        {problem === 'unclaimed' && (
          <a class="button" href={href(['add'], { location })}>
            Adopt
          </a>
        )}
      </>
    ),
    'actions',
  ],
];

export function PausedNotice(): VNode | null {
  const { data } = useLoad((options) => client.getDeletions({}, options), [], 15_000);
  if (!data?.paused) return null;
  const resume = (
    <ConfirmButton
      label="Resume…"
      title="Resume deletions?"
      verb="Resume"
      change={() => client.setDeletions({ paused: false }).then((now) => now.reason ?? 'Deletions are resumed')}
    >
      <p>Every deletion that has come due during the pause starts at once.</p>
    </ConfirmButton>
  );
  return (
    <Notice tone="warn" action={me().admin && resume}>
      <strong>Deletions are paused.</strong> {data.reason}
    </Notice>
  );
}
