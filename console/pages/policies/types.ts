import type { PolicyReply } from '../../../src/client/endpoints/policies.js';
import type { PolicyKind } from '../../../src/client/policy-content.js';
import { describeSetting } from '../../../src/client/policy-settings.js';

export interface Setting {
  readonly key: string;
  readonly label: string;
  readonly hint: string;
  readonly required?: boolean;
}

const interval: Setting = { key: 'interval', label: 'Interval', hint: 'Between two runs on a table, such as 6h' };

/** The settings that the form asks for. The server has the defaults, and checks the values. */
export const POLICY_TYPES: Record<PolicyKind, { readonly does: string; readonly settings: readonly Setting[] }> = {
  compaction: {
    does: 'Rewrites small files of Iceberg tables into large ones.',
    settings: [{ key: 'targetSize', label: 'Target size', hint: "Such as 256MB. Without it, each table's own" }],
  },
  expiry: {
    does: 'Removes old snapshots of Iceberg tables, with the files that only they use.',
    settings: [
      { key: 'olderThan', label: 'Older than', hint: "Such as 7d. Without it, each table's own retention" },
      { key: 'retainLast', label: 'Retain last', hint: 'This many snapshots stay, however old' },
      interval,
    ],
  },
  orphans: {
    does: "Deletes the files in an Iceberg table's location that nothing refers to.",
    settings: [{ key: 'olderThan', label: 'Older than', hint: 'Such as 7d. A younger file stays' }, interval],
  },
  retention: {
    does: 'Removes the partitions that are past an age, with their data.',
    settings: [
      { key: 'column', label: 'Column', hint: 'A date or time partition column', required: true },
      { key: 'keep', label: 'Keep', hint: 'Such as 90d', required: true },
      interval,
    ],
  },
  'partition-sync': {
    does: 'Registers the partition folders that appear in tables of plain files.',
    settings: [{ key: 'mode', label: 'Mode', hint: 'ADD, or SYNC to also unregister those that are gone' }, interval],
  },
};

/** The form's settings, and the one that widens what a policy may delete. */
export function describeSettings({ type, content }: Pick<PolicyReply, 'type' | 'content'>): string {
  const settings = type === 'custom' ? [] : POLICY_TYPES[type].settings.filter(({ key }) => content[key] !== undefined);
  const parts = settings.map(({ key, label }) => `${label.toLowerCase()} ${describeSetting(key, content[key])}`);
  return [...parts, ...(content.includeAdopted ? ['also in adopted folders'] : [])].join(', ');
}
