import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PolicyReply } from '../../../src/client/endpoints/policies.js';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Await, Badge, Offered } from '../../ui/feedback.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { AttachDialog, type PolicyTarget } from './attach.js';
import { describeSettings } from './types.js';

function DetachButton({ target, policy }: { target: PolicyTarget; policy: string }): VNode {
  const detach = async (): Promise<string> => {
    await client.changeAttachments({ ...target, detach: [policy] });
    return `Detached ${policy}`;
  };
  return (
    <ConfirmButton
      label="Detach…"
      title={`Detach ${policy} from ${shortName(target.name)}?`}
      verb="Detach"
      change={detach}
    >
      <p>The policy itself stays. If one of the same type is attached further up, that one applies here from now on.</p>
    </ConfirmButton>
  );
}

const columns: Column<PolicyReply>[] = [
  [
    'Policy',
    ({ name, enabled, inherited }) => (
      <>
        <span class="name">{name}</span> {inherited && <Badge>inherited</Badge>}{' '}
        {!enabled && <Badge tone="warn">disabled</Badge>}
      </>
    ),
    'text',
  ],
  ['Type', ({ type }) => type],
  ['Settings', describeSettings, 'text'],
];

/** The policies that a catalog, schema or table has and inherits. `id` is that of the table on the page. */
export function Policies({ kind, name, id }: PolicyTarget): VNode {
  const [attaching, setAttaching] = useState(false);
  const loaded = useLoad(
    (options) =>
      Promise.all([client.listPolicies({ kind, name }, options), client.getPolicyChoices({ kind, name }, options)]),
    [kind, name],
  );
  const choices = loaded.data?.[1];
  const target = { kind, name, id: id ?? choices?.id };
  const offer = choices?.actions.changePolicies;
  const actions: Column<PolicyReply>[] = offer?.obstacle
    ? []
    : [['Actions', (policy) => !policy.inherited && <DetachButton target={target} policy={policy.name} />, 'actions']];
  const empty = (
    <Empty title="No policy applies here">
      A policy has the server compact, expire, clean, trim or repair by itself.
    </Empty>
  );
  return (
    <Card
      title="Policies"
      actions={
        <Offered offer={offer} to="attach a policy">
          <button type="button" onClick={() => setAttaching(true)}>
            Attach a policy…
          </button>
        </Offered>
      }
    >
      <Await of={loaded}>
        {([{ items }]) => (
          <Grid rows={items} columns={[...columns, ...actions]} keyOf={(policy) => policy.name} empty={empty} />
        )}
      </Await>
      {attaching && choices && <AttachDialog target={target} choices={choices} onClose={() => setAttaching(false)} />}
    </Card>
  );
}
