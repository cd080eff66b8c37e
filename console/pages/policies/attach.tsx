import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { conflict } from '../../../src/model/errors.js';
import { parseName } from '../../../src/model/names.js';
import { shortName } from '../../lib/format.js';
import { refresh } from '../../lib/load.js';
import { client, type Reply } from '../../lib/session.js';
import { Confirm } from '../../ui/dialog.js';
import { Notice } from '../../ui/feedback.js';
import { Field, SelectField } from '../../ui/form.js';
import { describeSettings, POLICY_TYPES } from './types.js';

export interface PolicyTarget {
  readonly kind: 'catalog' | 'schema' | 'table';
  readonly name: string;
  readonly id?: string;
}

interface AttachProps {
  readonly target: PolicyTarget;
  readonly choices: Reply<'getPolicyChoices'>;
  onClose(): void;
}

/** Attaches a policy that exists, or creates one first. */
export function AttachDialog({ target, choices: { policies, types, actions }, onClose }: AttachProps): VNode {
  const entries = [
    ...policies.map((policy) => ({
      ...policy,
      key: `policy ${policy.name}`,
      label: `${policy.name} (${policy.type})`,
      policy,
    })),
    ...types.map((each) => ({
      ...each,
      key: `new ${each.type}`,
      label: `A new ${each.type} policy`,
      attach: each.attach.obstacle ? each.attach : actions.createPolicy,
      policy: undefined,
    })),
  ];
  const [key, setKey] = useState((entries.find(({ attach }) => !attach.obstacle) ?? entries[0])?.key);
  const [name, setName] = useState('');
  const [values, setValues] = useState<Record<string, string>>({});
  const chosen = entries.find((each) => each.key === key);
  const form = chosen && chosen.type !== 'custom' ? POLICY_TYPES[chosen.type] : undefined;
  const obstacle = chosen ? chosen.attach.obstacle : 'That policy has been deleted';
  const [metalake] = parseName(target.kind, target.name).path;

  const create = async (type: string): Promise<string> => {
    const given = Object.entries(values).flatMap(([setting, value]) => (value.trim() ? [[setting, value.trim()]] : []));
    const made = await client.createPolicy({
      metalake,
      name: name.trim() || type,
      type,
      content: Object.fromEntries(given),
    });
    return made.name;
  };
  const checkUnchanged = async (shown: (typeof policies)[number]): Promise<string> => {
    const now = await client.getPolicy({ metalake, name: shown.name });
    if (
      JSON.stringify([now.type, now.enabled, now.content]) ===
      JSON.stringify([shown.type, shown.enabled, shown.content])
    ) {
      return shown.name;
    }
    refresh();
    throw conflict(`${shown.name} has been changed. Look at its settings again`);
  };
  const attach = async (): Promise<string | undefined> => {
    if (!chosen) return undefined;
    const policy = await (chosen.policy ? checkUnchanged(chosen.policy) : create(chosen.type));
    await client.changeAttachments({ ...target, attach: [policy] }).catch((error: unknown) => {
      // A policy that was just created is now one of those that exist, and a second try must not create it again.
      setKey(`policy ${policy}`);
      refresh();
      throw error;
    });
    return `Attached ${policy} to ${shortName(target.name)}`;
  };
  const choose = (next: string): void => {
    setKey(next);
    setValues({});
  };
  return (
    <Confirm
      title={`Attach a policy to ${shortName(target.name)}`}
      verb={chosen?.policy ? 'Attach' : 'Create and attach'}
      harmless={!chosen?.deletes}
      waiting={obstacle !== undefined}
      change={attach}
      onClose={onClose}
    >
      <SelectField
        label="Policy"
        value={key ?? ''}
        options={entries.map((each) => [each.key, each.label])}
        onChange={choose}
      />
      <p>
        {form?.does}
        {chosen?.policy && <small>{describeSettings(chosen.policy)}</small>}
      </p>
      {obstacle && <Notice tone="info">Not possible: {obstacle}</Notice>}
      {!obstacle && chosen && !chosen.policy && (
        <>
          <Field label="Name" placeholder={chosen.type} value={name} onInput={setName} />
          {form?.settings.map(({ key: setting, ...field }) => (
            <Field
              key={setting}
              {...field}
              flag={setting}
              value={values[setting] ?? ''}
              onInput={(value) => setValues((before) => ({ ...before, [setting]: value }))}
            />
          ))}
        </>
      )}
      {!obstacle && chosen?.policy?.enabled === false && (
        <Notice tone="info">It is disabled, so it does nothing here until it is enabled.</Notice>
      )}
      {!obstacle && chosen?.deletes && (
        <Notice tone="warn">
          It deletes files for good, without asking again
          {target.kind === 'table' ? '' : `, in every table of this ${target.kind} that it fits, also in future ones`}.
        </Notice>
      )}
    </Confirm>
  );
}
