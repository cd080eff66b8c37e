import type { VNode } from 'preact';
import { figureOf } from '../../lib/dry-run.js';
import { bytes, number, shortName } from '../../lib/format.js';
import { client } from '../../lib/session.js';
import { DialogButton } from '../../ui/dialog-button.js';
import { Offered } from '../../ui/feedback.js';
import { PreviewedDialog } from './previewed.js';
import type { DialogProps, ShownTable } from './shown.js';

function ConvertDialog({ table, onClose }: DialogProps): VNode {
  const { name, id } = table;
  return (
    <PreviewedDialog
      table={table}
      title={`Convert ${shortName(name)} to Iceberg?`}
      verb="Convert"
      harmless
      inputs={[]}
      submit={(dryRun) => client.convertTable({ name, id, dryRun })}
      figures={(preview) => [
        ['Files', number(figureOf(preview, 'files'))],
        ['Rows', number(figureOf(preview, 'rows'))],
        ['Size', bytes(figureOf(preview, 'bytes'))],
        ['Files left out', number(figureOf(preview, 'filesLeft'))],
      ]}
      terms={({ run }) => run.result}
      offer={({ actions }) => actions.convert}
      onClose={onClose}
    >
      <p>
        Iceberg metadata is written beside the files, and none of them is rewritten. Stop its writers first: a file that
        is put in its folders afterwards is no part of the table.
      </p>
    </PreviewedDialog>
  );
}

export function ConvertButton({ table }: { table: ShownTable }): VNode {
  return (
    <Offered offer={table.actions.convert} to="convert">
      <DialogButton label="Convert…" dialog={(onClose) => <ConvertDialog table={table} onClose={onClose} />} />
    </Offered>
  );
}
