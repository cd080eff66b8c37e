import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { bytes, number, shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { Confirm } from '../../ui/dialog.js';
import { DialogButton } from '../../ui/dialog-button.js';
import { Await, Notice, Offered } from '../../ui/feedback.js';
import { Field, SelectField } from '../../ui/form.js';
import { Facts } from '../../ui/layout.js';
import { showRun } from '../jobs/run-parts.js';
import type { DialogProps, ShownTable } from './shown.js';

const ENGINES = [
  ['auto', 'The server where it can, and otherwise Spark'],
  ['server', 'The server'],
  ['spark', 'Spark'],
] as const;

/** A compaction has no dry run and loses no row, so its preview is the files that it starts from. */
function CompactDialog({ table: { name, id }, onClose }: DialogProps): VNode {
  const [engine, setEngine] = useState<(typeof ENGINES)[number][0]>('auto');
  const [size, setSize] = useState('');
  const health = useLoad((options) => client.getTableHealth({ name, limit: 0 }, options), [name]);
  return (
    <Confirm
      title={`Compact ${shortName(name)}?`}
      verb="Start the run"
      harmless
      waiting={!health.data}
      change={async () =>
        showRun(await client.compactTable({ name, id, engine, targetSize: size.trim() || undefined }))
      }
      onClose={onClose}
    >
      <p>
        A run rewrites small files into large ones, under the table's lock. The old files stay until their snapshots
        expire.
      </p>
      <Await of={health}>
        {({ total }) => (
          <div class="preview">
            <Facts
              look="figures"
              of={[
                ['Data files', number(total.dataFiles)],
                ['Small files', number(total.smallFiles)],
                ['Delete files', number(total.positionDeleteFiles + total.equalityDeleteFiles)],
                ['Size', bytes(total.bytes)],
              ]}
            />
            {total.dataFiles === 0 && <Notice tone="info">It has no data to compact.</Notice>}
          </div>
        )}
      </Await>
      <SelectField
        label="Engine"
        flag="--engine"
        value={engine}
        options={ENGINES}
        onChange={(next) => setEngine(next)}
      />
      <Field
        label="Target size"
        flag="--target-size"
        placeholder="Its policy's, or the table's own"
        hint="Such as 256MB"
        value={size}
        onInput={setSize}
      />
    </Confirm>
  );
}

export function CompactButton({ table }: { table: ShownTable }): VNode {
  return (
    <Offered offer={table.actions.write} to="compact">
      <DialogButton label="Compact…" dialog={(onClose) => <CompactDialog table={table} onClose={onClose} />} />
    </Offered>
  );
}
