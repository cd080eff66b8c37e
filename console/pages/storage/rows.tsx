// How ledger rows and findings are shown and acted on, here and on the overview.

import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { describeBorrowers } from '../../../src/client/borrowers.js';
import type { FindingReply, LocationReply } from '../../../src/client/endpoints/locations.js';
import { capitalize } from '../../../src/model/errors.js';
import { leafOf, parseName } from '../../../src/model/names.js';
import { plural } from '../../../src/support/plural.js';
import { number, readableTimes, shortName, size } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { href } from '../../lib/router.js';
import { client, me } from '../../lib/session.js';
import { ActionButton, ConfirmButton, type Outcome } from '../../ui/dialog.js';
import { Badge, Notice, Offered } from '../../ui/feedback.js';
import { Check } from '../../ui/form.js';
import type { Column } from '../../ui/grid.js';
import { TableLink } from '../../ui/text.js';

const LOOK_AGAIN_MS = 500;
const LONGEST_RETRY_MS = 60_000;

function outcomeOf({ state, phase, activity, lastError, dataDeleted }: LocationReply): Outcome {
  const deleting = phase === 'delete';
  if (activity === 'paused') {
    return {
      text: `Deletions are paused, so ${deleting ? 'the files stay' : 'this waits'} until they resume`,
      tone: 'warn',
    };
  }
  if (activity === 'failed') return { text: `It is still failing: ${lastError}`, tone: 'bad' };
  if (activity === 'trying')
    return { text: deleting ? 'The files are being deleted' : 'The provider is being told', tone: 'info' };
  if (state === 'released') return dataDeleted ? 'The files are deleted' : 'The location is released';
  return `The location is ${state}`;
}

/** The server answers after a moment, and an attempt may take longer. This waits for its end. */
async function retry({ id }: LocationReply): Promise<Outcome> {
  const until = Date.now() + LONGEST_RETRY_MS;
  let row = await client.retryLocation({ id });
  while (row.activity === 'trying' && Date.now() < until) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_AGAIN_MS));
    row = await client.getLocation({ id });
  }
  return outcomeOf(row);
}

function Contents({ row }: { row: LocationReply }): VNode {
  const measured = useLoad((options) => client.measureLocation({ id: row.id }, options), [row.id], { costly: true });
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

function ReclaimTerms({ row }: { row: LocationReply }): VNode {
  const paused = useLoad((options) => client.getDeletions({}, options), []).data?.paused;
  return (
    <>
      <Contents row={row} />
      {row.neededBy && (
        <Notice tone="info">The files that are needed by {describeBorrowers(row.neededBy)} stay.</Notice>
      )}
      <Notice tone="warn">
        This cannot be undone, and the table can no longer be restored.
        {paused && ' Deletions are paused, so the files go when they resume.'}
      </Notice>
    </>
  );
}

export function RowActions({ row }: { row: LocationReply }): VNode {
  const { id, state, table, actions } = row;
  return (
    <>
      <Offered offer={actions?.retry} to="retry">
        <ActionButton label="Retry" working="Trying…" change={() => retry(row)} />
      </Offered>
      <Offered offer={actions?.abandon} to="give up">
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
      </Offered>
      <Offered offer={actions?.reclaim} to="reclaim">
        <ConfirmButton
          label="Reclaim…"
          title={`Delete the files of ${shortName(table)}?`}
          verb="Delete the files"
          typed={leafOf(parseName('table', table))}
          change={async () => outcomeOf(await client.reclaimLocation({ id }))}
        >
          <ReclaimTerms row={row} />
        </ConfirmButton>
      </Offered>
    </>
  );
}

export function Trouble({ row: { phase, activity, attempts, lastError } }: { row: LocationReply }): VNode | null {
  if (activity === 'paused') return <small>Waits until deletions resume</small>;
  if (activity === 'trying' && attempts > 0) return <small>Trying again, after {plural(attempts, 'failure')}</small>;
  if (attempts === 0) return null;
  return (
    <small class="trouble">
      {phase === 'delete' ? 'Deleting' : 'Telling the provider'} failed {plural(attempts, 'time')}: {lastError}
    </small>
  );
}

export const stuckColumns: Column<LocationReply>[] = [
  ['Table', ({ table }) => <span class="name">{shortName(table)}</span>, 'text'],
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
  ['What it is', (finding) => <Explanation {...finding} />, 'text'],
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

function ResumeButton(): VNode {
  const [force, setForce] = useState(false);
  return (
    <ConfirmButton
      label="Resume…"
      title="Resume deletions?"
      verb="Resume"
      change={() => client.setDeletions({ paused: false, force }).then((now) => now.reason ?? 'Deletions are resumed')}
    >
      <p>Every deletion that has come due during the pause starts at once.</p>
      <Check checked={force} onChange={setForce}>
        Even if the catalog is behind an Iceberg table's files <code class="muted">--force</code>
        <small>Upkeep could then delete files that the later commits use</small>
      </Check>
    </ConfirmButton>
  );
}

export function PausedNotice(): VNode | null {
  const { data } = useLoad((options) => client.getDeletions({}, options), []);
  if (!data?.paused) return null;
  return (
    <Notice tone="warn" action={me().admin && <ResumeButton />}>
      <strong>Deletions are paused.</strong> {readableTimes(capitalize(data.reason ?? ''))}
    </Notice>
  );
}
