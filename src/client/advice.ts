import { shellWord } from '../support/shell-word.js';
import type { TableHealth } from './endpoints/maintenance.js';

const COMMANDS = { compaction: 'compact', expiry: 'expire', orphans: 'clean', retention: 'trim' } as const;

/** One piece of a table's health advice, as a sentence. */
export function describeAdvice(table: string, advice: TableHealth['advice'][number]): string {
  const { type, needed, reason, policy, obstacle } = advice;
  if (!needed) return obstacle ? `unknown: ${obstacle}` : `nothing to run: ${reason}`;
  if (policy) {
    return `needed: ${reason}. The policy ${policy} ${obstacle ? `starts no run now: ${obstacle}` : 'sees to it'}`;
  }
  if (obstacle) return `needed: ${reason}. It cannot run: ${obstacle}`;
  return `needed: ${reason}. Run: lakewarden table ${COMMANDS[type]} ${shellWord(table)}${type === 'orphans' ? ' --apply' : ''}`;
}
