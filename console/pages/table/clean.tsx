import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Offer } from '../../../src/model/offer.js';
import { cutoffOf, figureOf } from '../../lib/dry-run.js';
import { bytes, number, shortName } from '../../lib/format.js';
import { client } from '../../lib/session.js';
import { DialogButton } from '../../ui/dialog-button.js';
import { Offered } from '../../ui/feedback.js';
import { Check, Field } from '../../ui/form.js';
import { type Preview, PreviewedDialog } from './previewed.js';
import type { DialogProps, ShownTable } from './shown.js';

export function AdoptedCheck(props: { checked: boolean; onChange(checked: boolean): void }): VNode {
  return (
    <Check {...props}>
      Every file in its location is this table's <code class="muted whole">--include-adopted</code>
      <small>Without this, no file is deleted from an adopted location or an external table</small>
    </Check>
  );
}

function offerOf(preview: Preview): Offer | undefined {
  const { deleteData, cleanOwn } = preview.actions;
  if (figureOf(preview, 'orphanFiles') === 0) return { obstacle: 'there are none of that age' };
  return deleteData.obstacle || preview.run.jobConf.include_adopted === 'true' ? deleteData : cleanOwn;
}

function CleanDialog({ table, onClose }: DialogProps): VNode {
  const { name, id } = table;
  const [olderThan, setOlderThan] = useState('');
  const [includeAdopted, setIncludeAdopted] = useState(false);
  return (
    <PreviewedDialog
      table={table}
      title={`Clean ${shortName(name)}?`}
      verb="Delete the orphans"
      inputs={[olderThan, includeAdopted]}
      submit={(dryRun, like) => {
        const age = like ? cutoffOf(like, 'older_than') : olderThan.trim() || undefined;
        return client.cleanTable({ name, id, olderThan: age, includeAdopted, dryRun });
      }}
      figures={(preview) => [
        ['Orphan files', number(figureOf(preview, 'orphanFiles'))],
        ['Size', bytes(figureOf(preview, 'orphanBytes'))],
      ]}
      terms={({ run }) => [run.result, run.jobConf.include_adopted]}
      offer={offerOf}
      onClose={onClose}
    >
      <p>Files in the table's locations that no snapshot reaches are deleted for good. The preview lists storage.</p>
      <Field
        label="Older than"
        flag="--older-than"
        placeholder="Its policy's age, or 3d"
        hint="Such as 7d. A newer file may belong to a commit that is under way"
        value={olderThan}
        onInput={setOlderThan}
      />
      {table.actions.cleanOwn?.obstacle && <AdoptedCheck checked={includeAdopted} onChange={setIncludeAdopted} />}
    </PreviewedDialog>
  );
}

export function CleanButton({ table }: { table: ShownTable }): VNode {
  return (
    <Offered offer={table.actions.write} to="clean">
      <DialogButton label="Clean…" dialog={(onClose) => <CleanDialog table={table} onClose={onClose} />} />
    </Offered>
  );
}
