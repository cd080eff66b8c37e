import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { describeBorrowers } from '../../../src/client/borrowers.js';
import type { DropReply, TableReply } from '../../../src/client/endpoints/catalog.js';
import type { CallOptions } from '../../../src/client/index.js';
import { containerName, formatName, leafOf, parseName } from '../../../src/model/names.js';
import { formatDuration, parseDuration } from '../../../src/support/duration.js';
import { type DropChoices, dropChoices } from '../../lib/drop-choices.js';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { go, href } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { Confirm } from '../../ui/dialog.js';
import { Await, Notice } from '../../ui/feedback.js';

const OUTCOMES: Record<DropReply['locations'][number]['files'], string> = {
  kept: 'Its files are kept.',
  deleted: 'Its files are deleted.',
  deleting: 'Its files are being deleted.',
  scheduled: 'Its files are deleted once it can no longer be restored.',
};

interface Terms extends DropChoices {
  /** In milliseconds. */
  readonly retention: number;
}

async function loadTerms(table: TableReply, options: CallOptions): Promise<Terms> {
  const { path } = parseName('table', table.name);
  const above = await Promise.all(
    path.slice(0, -1).map(async (_, i) => {
      const get = [client.getMetalake, client.getCatalog][i] ?? client.getSchema;
      return (await get({ name: formatName(containerName(path.slice(0, i + 1))) }, options)).properties;
    }),
  );
  const retention = parseDuration(above[1]?.['drop-retention']?.trim() || '0', 'The property drop-retention');
  return { ...dropChoices(table, above), retention };
}

function Consequence({ retention, deletes }: { retention: number; deletes: boolean }): VNode {
  if (retention === 0) {
    return (
      <Notice tone="warn">
        This cannot be undone, since the catalog has no drop-retention.{' '}
        {deletes ? 'The files are deleted at once.' : 'No file is deleted.'}
      </Notice>
    );
  }
  return (
    <Notice tone={deletes ? 'warn' : 'info'}>
      It can be restored for {formatDuration(retention)}.{' '}
      {deletes ? 'Then its files are deleted for good.' : 'Its files stay after that too.'}
    </Notice>
  );
}

function DropDialog({ table, onClose }: { table: TableReply; onClose(): void }): VNode {
  const [chosen, setChosen] = useState<boolean>();
  const terms = useLoad((options) => loadTerms(table, options), []);
  const deletes = chosen ?? terms.data?.deletesByDefault ?? false;
  const drop = async (): Promise<string> => {
    const files = !deletes ? 'keep' : terms.data?.deletesByDefault ? 'auto' : 'purge';
    const { locations } = await client.dropTable({ name: table.name, id: table.id, files });
    go(locations.some((each) => each.restorableUntil) ? href(['storage']) : href(['tables']));
    const outcomes = locations.flatMap(({ files, neededBy }) => [
      OUTCOMES[files],
      ...(neededBy ? [`Those that are needed by ${describeBorrowers(neededBy)} stay.`] : []),
    ]);
    return [`Dropped ${shortName(table.name)}.`, ...new Set(outcomes)].join(' ');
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
      typed={deletes || terms.data?.retention === 0 ? leafOf(parseName('table', table.name)) : undefined}
      waiting={!terms.data}
      change={drop}
      onClose={onClose}
    >
      <code>{table.location}</code>
      <Await of={terms}>
        {({ obstacle, retention }) => (
          <>
            {choice(false, 'Keep the files', 'They stay where they are, and show under Storage')}
            {choice(true, 'Delete the files', doomed, obstacle)}
            <Consequence retention={retention} deletes={deletes} />
          </>
        )}
      </Await>
    </Confirm>
  );
}

export function DropButton({ table }: { table: TableReply }): VNode {
  // The dialog keeps the table that it was opened for, even if the page loads another of that name behind it.
  const [chosen, setChosen] = useState<TableReply>();
  return (
    <>
      <button type="button" class="danger" onClick={() => setChosen(table)}>
        Drop…
      </button>
      {chosen && <DropDialog table={chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}
