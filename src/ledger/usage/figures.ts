// What a measurement holds, and how measurements add up.
import { DAY } from '../../support/duration.js';
import type { LedgerRow } from '../rows.js';

/** What a location's files count as. `gone` is final: they are deleted, or another table has taken the path. */
export type Standing = 'live' | 'dropped' | 'kept' | 'gone';

export function standingOf(row: Pick<LedgerRow, 'state' | 'data_deleted'>): Standing {
  if (row.state === 'live' || row.state === 'pending') return 'live';
  if (row.state === 'kept') return 'kept';
  return row.state !== 'released' && row.data_deleted === 0 ? 'dropped' : 'gone';
}

export interface Measurement {
  readonly files: number;
  readonly bytes: number;
  /** The part of `bytes` that the table's current version does not need. */
  readonly history_bytes: number;
}

export interface Amounts {
  bytes: number;
  liveBytes: number;
  historyBytes: number;
  droppedBytes: number;
  keptBytes: number;
  files: number;
}

export interface Figures extends Amounts {
  locations: number;
  unmeasured: number;
  stale: number;
  /** Of the oldest measurement. */
  measuredAt: number | undefined;
}

/** A location with its last measurement. The numbers are 0 while `measured_at` is null. */
export interface Measured extends Measurement {
  readonly standing: Standing;
  readonly measured_at: number | null;
  readonly stale: boolean;
}

export function noAmounts(): Amounts {
  return { bytes: 0, liveBytes: 0, historyBytes: 0, droppedBytes: 0, keptBytes: 0, files: 0 };
}

export function noFigures(): Figures {
  return { ...noAmounts(), locations: 0, unmeasured: 0, stale: 0, measuredAt: undefined };
}

export function bytesOf({ standing, bytes }: Pick<Measured, 'standing' | 'bytes'>): number {
  return standing === 'gone' ? 0 : bytes;
}

export function addAmounts(sum: Amounts, part: Measurement & Pick<Measured, 'standing'>): void {
  if (part.standing === 'gone') return;
  sum.bytes += part.bytes;
  sum.files += part.files;
  if (part.standing === 'dropped') sum.droppedBytes += part.bytes;
  else if (part.standing === 'kept') sum.keptBytes += part.bytes;
  else {
    sum.liveBytes += part.bytes - part.history_bytes;
    sum.historyBytes += part.history_bytes;
  }
}

export function addFigures(sum: Figures, location: Measured): void {
  if (location.standing === 'gone') return;
  addAmounts(sum, location);
  sum.locations++;
  if (location.stale) sum.stale++;
  if (location.measured_at === null) sum.unmeasured++;
  else sum.measuredAt = Math.min(sum.measuredAt ?? Infinity, location.measured_at);
}

/** Days are numbered from 1970, in UTC. */
export function dayOf(time: number): number {
  return Math.floor(time / DAY);
}
