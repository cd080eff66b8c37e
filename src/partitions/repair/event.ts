import { type EventDetails, MAX_LISTED } from '../../events/record.js';
import type { Change } from './change.js';

declare module '../../events/record.js' {
  interface EventDetails {
    /** `partitions` names every change that the event counts, other than what was skipped. */
    'partition.repair': Record<'added' | 'dropped' | 'updated' | 'skipped', number> & {
      first?: string;
      last?: string;
      partitions: Partial<Record<'added' | 'dropped' | 'updated', string[]>>;
    };
  }
}

type Detail = EventDetails['partition.repair'];

export const TOTALS = { ADD: 'added', DROP: 'dropped', UPDATE: 'updated', SKIP: 'skipped' } as const;

/**
 * The events of one batch of a repair. Nobody asked for these partitions by name, so the events are the only way to
 * learn them, and a batch makes as many events as it takes to name them all.
 */
export function eventsOf(changes: readonly Change[]): Detail[] {
  const details: Detail[] = [];
  for (const { action, name } of changes) {
    const kind = TOTALS[action];
    let detail = details.at(-1);
    if (!detail || (kind !== 'skipped' && detail.added + detail.dropped + detail.updated === MAX_LISTED)) {
      detail = { added: 0, dropped: 0, updated: 0, skipped: 0, first: name, last: name, partitions: {} };
      details.push(detail);
    }
    detail[kind]++;
    detail.last = name;
    if (kind === 'skipped') continue;
    detail.partitions[kind] ??= [];
    detail.partitions[kind].push(name);
  }
  return details;
}
