import type { VNode } from 'preact';
import type { RunReply } from '../../../src/client/endpoints/jobs.js';
import { DEFAULT_METALAKE } from '../../../src/model/names.js';
import { formatDuration } from '../../../src/support/duration.js';
import { go, href, type Query } from '../../lib/router.js';
import { Badge, type Tone } from '../../ui/feedback.js';
import type { Column } from '../../ui/grid.js';
import { TableLink, Time } from '../../ui/text.js';

export const STATUS_TONES: Record<RunReply['status'], Tone> = {
  queued: 'plain',
  started: 'info',
  cancelling: 'warn',
  succeeded: 'good',
  failed: 'bad',
  cancelled: 'plain',
};

export function jobsHref(metalake: string | undefined, item?: string, query: Query = {}): string {
  return href(item ? ['jobs', item] : ['jobs'], {
    metalake: metalake === DEFAULT_METALAKE ? undefined : metalake,
    ...query,
  });
}

/** Opens a run that was just queued, and returns what to tell the user. */
export function showRun({ run, warnings }: { run: RunReply; warnings: readonly string[] }): string {
  go(jobsHref(run.metalake, run.id));
  return [`Queued ${run.id}.`, ...warnings].join(' ');
}

export function RunLink({ run }: { run: RunReply }): VNode {
  return (
    <a class="name whole" href={jobsHref(run.metalake, run.id)}>
      {run.id}
    </a>
  );
}

export function Status({ run: { status } }: { run: RunReply }): VNode {
  return <Badge tone={STATUS_TONES[status]}>{status}</Badge>;
}

export function durationOf({ startedAt, finishedAt }: RunReply): string | undefined {
  return startedAt && formatDuration((finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt));
}

export const runColumns: Column<RunReply>[] = [
  ['Run', (run) => <RunLink run={run} />],
  ['Status', (run) => <Status run={run} />],
  ['Template', ({ template }) => template, 'text'],
  ['Table', ({ table }) => table && <TableLink name={table} />, 'text'],
  ['By', ({ createdBy }) => createdBy],
  ['Queued', ({ queuedAt }) => <Time at={queuedAt} />],
  ['Took', durationOf, 'number'],
];
