// How quotas are shown, here and on the overview.
import type { QuotaReply } from '../../../src/client/endpoints/usage.js';
import { bytes, number, shortName } from '../../lib/format.js';
import { href } from '../../lib/router.js';
import { Meter } from '../../ui/chart.js';
import { Badge } from '../../ui/feedback.js';
import type { Column } from '../../ui/grid.js';

const TONES = { ok: 'good', warning: 'warn', exceeded: 'bad' } as const;

/** The usage of what lies one level below a catalog or a schema. */
export function usageHref(kind: 'catalog' | 'schema', name: string, since?: string): string {
  return href(['usage'], { by: kind === 'catalog' ? 'schema' : 'table', [kind]: name, since });
}

export const quotaColumns: Column<QuotaReply>[] = [
  [
    'Quota of',
    ({ kind, name }) => (
      <>
        <a class="name" href={usageHref(kind, name)}>
          {shortName(name)}
        </a>
        <small>{kind}</small>
      </>
    ),
    'text',
  ],
  [
    'Used',
    ({ usedBytes, quotaBytes, state }) => (
      <div class="gauge">
        <Meter of={quotaBytes} parts={[{ look: TONES[state], value: usedBytes }]} />
        <div class="row">
          <span class="grow">
            {bytes(usedBytes)} of {bytes(quotaBytes)}
          </span>
          <Badge tone={TONES[state]}>
            {number(Math.floor((100 * usedBytes) / quotaBytes))}%{state === 'exceeded' && ', exceeded'}
          </Badge>
        </div>
      </div>
    ),
  ],
];
