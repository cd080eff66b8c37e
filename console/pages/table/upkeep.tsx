import type { VNode } from 'preact';
import { Card } from '../../ui/layout.js';
import { Borrowers } from './borrowers.js';
import { Bytes } from './bytes.js';
import { CleanButton } from './clean.js';
import { CompactButton } from './compact.js';
import { ConvertButton } from './convert.js';
import { isIceberg, type ShownTable, type TabProps } from './shown.js';
import { ExpireButton } from './snapshots.js';
import { TrimButton } from './trim.js';

interface Chore {
  readonly label: string;
  readonly effect: string;
  readonly Button: (props: { table: ShownTable }) => VNode;
  applies(table: ShownTable): boolean;
}

const CHORES: readonly Chore[] = [
  { label: 'Compact', effect: 'Merges small files, and applies deletes', Button: CompactButton, applies: isIceberg },
  { label: 'Expire', effect: 'Removes old snapshots, and frees their files', Button: ExpireButton, applies: isIceberg },
  { label: 'Clean', effect: 'Deletes the files that nothing reaches', Button: CleanButton, applies: isIceberg },
  {
    label: 'Trim',
    effect: 'Removes the data that is past an age',
    Button: TrimButton,
    applies: ({ actions }) => actions.trim !== undefined,
  },
  {
    label: 'Convert',
    effect: 'Makes it an Iceberg table, in place',
    Button: ConvertButton,
    applies: ({ actions }) => actions.convert !== undefined,
  },
];

export function Upkeep({ table, query }: TabProps): VNode {
  const chores = CHORES.filter(({ applies }) => applies(table));
  return (
    <>
      <div class="halves">
        <Bytes table={table} query={query} />
        {chores.length > 0 && (
          <Card title="Actions" note="Each shows a preview first">
            {chores.map(({ label, effect, Button }) => (
              <div key={label} class="chore">
                <div>
                  <strong>{label}</strong>
                  <small>{effect}</small>
                </div>
                <Button table={table} />
              </div>
            ))}
          </Card>
        )}
      </div>
      <Borrowers table={table} />
    </>
  );
}
