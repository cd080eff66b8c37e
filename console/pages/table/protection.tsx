import type { VNode } from 'preact';
import { shortName } from '../../lib/format.js';
import { client } from '../../lib/session.js';
import { ActionButton, ConfirmButton } from '../../ui/dialog.js';
import { Offered } from '../../ui/feedback.js';
import type { ShownTable } from './shown.js';

export function Protection({ table }: { table: ShownTable }): VNode {
  const { name, id } = table;
  const protect = async (): Promise<string> => {
    await client.protectTable({ name, id });
    return `${shortName(name)} is protected`;
  };
  const unprotect = async (): Promise<string> => {
    await client.unprotectTable({ name, id });
    return `${shortName(name)} is no longer protected`;
  };
  return (
    <div class="row protection">
      {table.protected ? 'It cannot be dropped or replaced' : 'None against drops'}
      <Offered offer={table.actions.administer} to={table.protected ? 'unprotect' : 'protect'}>
        {table.protected ? (
          <ConfirmButton label="Unprotect…" title={`Unprotect ${shortName(name)}?`} verb="Unprotect" change={unprotect}>
            <p>Anyone who may write it can then drop or replace it, and a drop of its schema takes it along.</p>
          </ConfirmButton>
        ) : (
          <ActionButton label="Protect" change={protect} />
        )}
      </Offered>
    </div>
  );
}
