// How schedules are shown and acted on, in their list, on their own page and on the overview.
import type { VNode } from 'preact';
import type { ScheduleReply, ScheduleRunReply } from '../../../src/client/endpoints/schedules.js';
import { LakewardenError } from '../../../src/model/errors.js';
import { DEFAULT_METALAKE } from '../../../src/model/names.js';
import { shortName } from '../../lib/format.js';
import { refresh } from '../../lib/load.js';
import { go, href, type Query } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { ActionButton, ConfirmButton } from '../../ui/dialog.js';
import { Badge, Offered } from '../../ui/feedback.js';
import { TableLink, Time } from '../../ui/text.js';
import { jobsHref, STATUS_TONES } from '../jobs/run-parts.js';

type Props = { readonly schedule: ScheduleReply };

const TONES = { ...STATUS_TONES, skipped: 'plain', refused: 'bad' } as const;

export function schedulesHref(metalake: string | undefined, name?: string, query: Query = {}): string {
  return href(name ? ['schedules', name] : ['schedules'], {
    metalake: metalake === DEFAULT_METALAKE ? undefined : metalake,
    ...query,
  });
}

/** Differs once a schedule was altered, or deleted and made again. */
export function versionOf({ name, createdAt, modifiedAt }: ScheduleReply): string {
  return JSON.stringify([name, createdAt, modifiedAt]);
}

export function ScheduleLink({ schedule: { metalake, name } }: Props): VNode {
  return (
    <a class="name" href={schedulesHref(metalake, name)}>
      {name}
    </a>
  );
}

export function Trigger({ schedule: { cron, timezone, watch } }: Props): VNode {
  if (watch) {
    return (
      <>
        After changes to <TableLink name={watch} />
      </>
    );
  }
  return (
    <>
      <code>{cron}</code>
      <small>{timezone}</small>
    </>
  );
}

export function NextRun({ schedule: { paused, nextAt, retryAt, watch } }: Props): VNode {
  if (paused) return <Badge tone="warn">paused</Badge>;
  return (
    <>
      {watch && !nextAt ? <span class="muted">on a change</span> : <Time at={nextAt} />}
      {retryAt && (
        <small>
          Retry <Time at={retryAt} />
        </small>
      )}
    </>
  );
}

export function RunStatus({ metalake, run: { status, runId } }: { metalake: string; run: ScheduleRunReply }): VNode {
  const badge = <Badge tone={TONES[status]}>{status}</Badge>;
  return runId ? (
    <a href={jobsHref(metalake, runId)} title={runId}>
      {badge}
    </a>
  ) : (
    badge
  );
}

export function ScheduleActions({
  schedule,
  leave,
}: Props & { /** To the list, after a delete. */ leave?: boolean }): VNode {
  const { metalake, name, template, table, owner, actions } = schedule;
  const id = { metalake, name };
  const ifUnchanged = (change: () => Promise<string>) => async (): Promise<string> => {
    if (versionOf(await client.getSchedule({ ...id, runs: 1, quick: true })) === versionOf(schedule)) return change();
    refresh();
    throw new LakewardenError('conflict', `The schedule ${name} has changed since it was shown, so nothing was done`);
  };
  const pause = ifUnchanged(() => client.pauseSchedule(id).then(() => `Paused ${name}`));
  const resume = ifUnchanged(() => client.resumeSchedule(id).then(() => `Resumed ${name}`));
  const run = ifUnchanged(async () => {
    const queued = await client.runSchedule(id);
    return [`Queued ${queued.run.id}.`, ...queued.warnings].join(' ');
  });
  const remove = ifUnchanged(async () => {
    await client.deleteSchedule(id);
    if (leave) go(schedulesHref(metalake));
    return `Deleted ${name}`;
  });
  return (
    <>
      <Offered offer={actions?.pause} to="pause">
        <ActionButton label="Pause" change={pause} />
      </Offered>
      <Offered offer={actions?.resume} to="resume">
        <ActionButton label="Resume" change={resume} />
      </Offered>
      <Offered offer={actions?.run} to="run now">
        <ConfirmButton label="Run now…" title={`Run ${name} now?`} verb="Run" harmless change={run}>
          <p>
            This runs {template}
            {table && ` on ${shortName(table)}`} with the roles of {owner}. The schedule's times stay as they are.
          </p>
        </ConfirmButton>
      </Offered>
      <Offered offer={actions?.delete} to="delete">
        <ConfirmButton label="Delete…" title={`Delete the schedule ${name}?`} verb="Delete" change={remove}>
          <p>Its settings and its list of runs are gone for good. A run that is under way goes on.</p>
        </ConfirmButton>
      </Offered>
    </>
  );
}
