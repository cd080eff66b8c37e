import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { describeBorrowers } from '../../../src/client/borrowers.js';
import type { DropReply, TableActions } from '../../../src/client/endpoints/catalog.js';
import { conflict } from '../../../src/model/errors.js';
import { leafOf, parseName } from '../../../src/model/names.js';
import { formatDuration } from '../../../src/support/duration.js';
import { shortName } from '../../lib/format.js';
import { go, href } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { Confirm, type Outcome } from '../../ui/dialog.js';
import { Notice, Offered } from '../../ui/feedback.js';
import type { ShownTable } from './shown.js';

const OUTCOMES: Record<DropReply['locations'][number]['files'], string> = {
  kept: 'Its files are kept.',
  deleted: 'Its files are deleted.',
  deleting: 'Its files are being deleted.',
  scheduled: 'Its files are deleted once it can no longer be restored.',
};

function Consequence({
  terms: { retentionMs, paused },
  deletes,
}: {
  terms: TableActions['drop'];
  deletes: boolean;
}): VNode {
  if (retentionMs === 0) {
    const when = paused ? 'Deletions are paused, so the files go when they resume.' : 'The files are deleted at once.';
    return (
      <Notice tone="warn">
        This cannot be undone, since the catalog has no drop-retention. {deletes ? when : 'No file is deleted.'}
      </Notice>
    );
  }
  return (
    <Notice tone={deletes ? 'warn' : 'info'}>
      It can be restored for {formatDuration(retentionMs)}.{' '}
      {deletes ? 'Then its files are deleted for good.' : 'Its files stay after that too.'}
    </Notice>
  );
}

function DropDialog({ table, onClose }: { table: ShownTable; onClose(): void }): VNode {
  const [{ actions, drop: terms }, setShown] = useState<TableActions>(table);
  const [chosen, setChosen] = useState(terms.deletesByDefault);
  const { obstacle } = actions.dropWithFiles;
  const deletes = chosen && obstacle === undefined;
  const drop = async (): Promise<Outcome> => {
    const target = { name: table.name, id: table.id };
    const now = await client.getTableActions(target);
    if (JSON.stringify([now.drop, now.actions.dropWithFiles]) !== JSON.stringify([terms, actions.dropWithFiles])) {
      setShown(now);
      throw conflict('What this drop would do has changed, so nothing was dropped. Read it again');
    }
    const mode = !deletes ? 'keep' : terms.deletesByDefault ? 'auto' : 'purge';
    const { locations } = await client.dropTable({ ...target, files: mode });
    go(locations.some((each) => each.restorableUntil) ? href(['storage']) : href(['tables']));
    const waits = terms.paused && locations.some(({ files }) => files === 'deleting');
    const outcomes = locations.flatMap(({ files, neededBy }) => [
      waits && files === 'deleting' ? 'Deletions are paused, so its files stay until they resume.' : OUTCOMES[files],
      ...(neededBy ? [`Those that are needed by ${describeBorrowers(neededBy)} stay.`] : []),
    ]);
    return {
      text: [`Dropped ${shortName(table.name)}.`, ...new Set(outcomes)].join(' '),
      tone: waits ? 'warn' : 'good',
    };
  };
  const choice = (value: boolean, label: string, detail: string, obstacle?: string): VNode => (
    <label class="choice">
      <input
        type="radio"
        name="files"
        checked={deletes === value}
        disabled={obstacle !== undefined}
        onChange={() => setChosen(value)}
      />
      <span>
        {label}
        <small>{obstacle ? `Not possible: ${obstacle}` : detail}</small>
      </span>
    </label>
  );
  const doomed = table.owned ? 'Everything at its location' : "Only what the table's own metadata proves to be its own";
  return (
    <Confirm
      title={`Drop ${shortName(table.name)}?`}
      verb={deletes ? 'Drop and delete files' : 'Drop'}
      typed={deletes || terms.retentionMs === 0 ? leafOf(parseName('table', table.name)) : undefined}
      change={drop}
      onClose={onClose}
    >
      <code>{table.location}</code>
      {choice(false, 'Keep the files', 'They stay where they are, and show under Storage')}
      {choice(true, 'Delete the files', doomed, obstacle)}
      <Consequence terms={terms} deletes={deletes} />
    </Confirm>
  );
}

export function DropButton({ table }: { table: ShownTable }): VNode {
  // The dialog keeps the table that it was opened for, even if the page loads another of that name behind it.
  const [chosen, setChosen] = useState<ShownTable>();
  return (
    <>
      <Offered offer={table.actions.drop} to="drop">
        <button type="button" class="danger" onClick={() => setChosen(table)}>
          Drop…
        </button>
      </Offered>
      {chosen && <DropDialog table={chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}
