import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Offer } from '../../../src/model/offer.js';
import { formatDuration } from '../../../src/support/duration.js';
import { cutoffOf, figureOf } from '../../lib/dry-run.js';
import { bytes, number, shortName } from '../../lib/format.js';
import { client } from '../../lib/session.js';
import { DialogButton } from '../../ui/dialog-button.js';
import { Offered } from '../../ui/feedback.js';
import { Field } from '../../ui/form.js';
import { AdoptedCheck } from './clean.js';
import { type Preview, PreviewedDialog } from './previewed.js';
import { type DialogProps, isIceberg, type ShownTable } from './shown.js';

function offerOf(preview: Preview): Offer | undefined {
  const found = figureOf(preview, 'partitions') ?? figureOf(preview, 'files');
  return found === 0 ? { obstacle: 'nothing is that old' } : preview.actions.applyTrim;
}

/** The retention says whether the trim of plain files can be undone. What is left may change without harm. */
function termsOf(preview: Preview): unknown {
  const removed = ['partitions', 'files', 'bytes', 'rows'].map((key) => figureOf(preview, key));
  return [removed, preview.run.jobConf.include_adopted, preview.drop.retentionMs];
}

function fateOfFiles(preview: Preview): string | undefined {
  if (!figureOf(preview, 'files')) return undefined;
  const { retentionMs } = preview.drop;
  return retentionMs === 0
    ? 'This cannot be undone, since the catalog has no drop-retention. The files are deleted at once.'
    : `It can be undone for ${formatDuration(retentionMs)}, with the command in the run's log. Then the files are deleted for good.`;
}

function TrimDialog({ table, onClose }: DialogProps): VNode {
  const { name, id } = table;
  const iceberg = isIceberg(table);
  const [column, setColumn] = useState('');
  const [keep, setKeep] = useState('');
  const [includeAdopted, setIncludeAdopted] = useState(false);
  return (
    <PreviewedDialog
      table={table}
      title={`Trim ${shortName(name)}?`}
      verb="Remove the data"
      inputs={[column, keep, includeAdopted]}
      submit={(dryRun, like) => {
        const rule = like
          ? { column: like.run.jobConf.column, keep: cutoffOf(like, 'keep') }
          : { column: column.trim() || undefined, keep: keep.trim() || undefined };
        return client.trimTable({ name, id, ...rule, includeAdopted, dryRun });
      }}
      figures={(preview) => [
        iceberg ? ['Rows', number(figureOf(preview, 'rows'))] : ['Partitions', number(figureOf(preview, 'partitions'))],
        [iceberg ? 'Data files' : 'Files to delete', number(figureOf(preview, 'files'))],
        ['Size', bytes(figureOf(preview, 'bytes'))],
      ]}
      warning={iceberg ? undefined : fateOfFiles}
      terms={termsOf}
      offer={offerOf}
      onClose={onClose}
    >
      <p>
        {iceberg
          ? 'A commit removes the data that is past an age. A rollback undoes it, until the snapshots before it expire.'
          : 'Partitions that are past an age are unregistered. The preview says whether their files go, and when.'}
      </p>
      <Field
        label="Column"
        flag="--column"
        placeholder="That of its retention policy"
        hint={`One with dates or times. It is partitioned by ${table.partitionedBy.join(', ')}`}
        value={column}
        onInput={setColumn}
      />
      <Field
        label="Keep"
        flag="--keep"
        placeholder="That of its retention policy"
        hint="Such as 90d, or 2026-01-31 for everything from that day on"
        value={keep}
        onInput={setKeep}
      />
      {!iceberg && <AdoptedCheck checked={includeAdopted} onChange={setIncludeAdopted} />}
    </PreviewedDialog>
  );
}

export function TrimButton({ table }: { table: ShownTable }): VNode {
  return (
    <Offered offer={table.actions.trim} to="trim">
      <DialogButton label="Trim…" dialog={(onClose) => <TrimDialog table={table} onClose={onClose} />} />
    </Offered>
  );
}
