import type { VNode } from 'preact';
import type { ScheduleRunReply, ShownScheduleReply } from '../../../src/client/endpoints/schedules.js';
import { plural } from '../../../src/support/plural.js';
import { readableTimes } from '../../lib/format.js';
import { useLive, useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { Await, Badge, Notice } from '../../ui/feedback.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts, Page, Properties } from '../../ui/layout.js';
import { TableLink, Time } from '../../ui/text.js';
import { RunStatus, ScheduleActions, schedulesHref, Trigger, versionOf } from './parts.js';

const EVERY = 2000;
const MOST_RUNS = 100;
const CAUSES = { time: 'By the clock', event: 'After a change', manual: 'By hand' } as const;

/** Such as `2026-01-31 02:00:00`, as the clocks of a time zone show it. */
function wallClock(time: string, timeZone: string): string {
  // Sweden writes dates and times as ISO 8601 does.
  return new Date(time).toLocaleString('sv-SE', { timeZone });
}

function Details({ schedule }: { schedule: ShownScheduleReply }): VNode {
  const { metalake, template, table, timezone, watch, events, retries, jobConf, nextTimes, problem, paused } = schedule;
  const timeColumns: Column<string>[] = [
    ['Time', (time) => wallClock(time, timezone)],
    ['From now', (time) => <Time at={time} />],
  ];
  const runColumns: Column<ScheduleRunReply>[] = [
    ['Scheduled for', ({ scheduledAt }) => wallClock(scheduledAt, timezone)],
    ['Status', (run) => <RunStatus metalake={metalake} run={run} />],
    [
      'Why',
      ({ cause, attempt, reason }) => (
        <>
          {CAUSES[cause]}
          {attempt > 1 && `, attempt ${attempt}`}
          {reason && <small>{readableTimes(reason)}</small>}
        </>
      ),
      'text',
    ],
  ];
  const noTime = paused ? 'None while it is paused' : watch ? 'It waits for a change' : 'It has no time left';
  return (
    <>
      {problem && <Notice tone="bad">It cannot run: {problem}</Notice>}
      <div class="halves">
        <Card title="Settings">
          <Facts
            of={[
              ['Template', template],
              ['Table', table && <TableLink name={table} />],
              ['When', <Trigger key="when" schedule={schedule} />],
              ['Events', events?.length ? events.join(', ') : undefined],
              ['Quiet period', schedule.quiet],
              ['Missed times', schedule.missed],
              [
                'After a failure',
                retries > 0 ? `${plural(retries, 'more attempt')}, ${schedule.retryDelay} apart` : 'No retry',
              ],
              ['Time limit', schedule.timeout],
              ['Runs as', schedule.owner],
            ]}
          />
        </Card>
        <Card title="Next runs" note={`In ${timezone}`}>
          <Grid rows={nextTimes} columns={timeColumns} empty={<Empty title={noTime} />} />
        </Card>
      </div>
      {Object.keys(jobConf).length > 0 && (
        <Card title="Parameters">
          <Properties of={jobConf} />
        </Card>
      )}
      <Card title="Last runs" note={`In ${timezone}`} actions={<span class="live">Live</span>}>
        <Grid rows={schedule.runs} columns={runColumns} first={10} empty={<Empty title="It has not run yet" />} />
      </Card>
    </>
  );
}

export function SchedulePage({ name, metalake }: { name: string; metalake?: string }): VNode {
  useLive(EVERY);
  const loaded = useLoad(
    (options) => client.getSchedule({ metalake, name, runs: MOST_RUNS, actions: true, quick: true }, options),
    [],
  );
  const { data } = loaded;
  return (
    <Page
      title={name}
      above={<a href={schedulesHref(metalake)}>Schedules</a>}
      beside={data?.paused && <Badge tone="warn">paused</Badge>}
      about={data?.comment}
      actions={data && <ScheduleActions key={versionOf(data)} schedule={data} leave />}
    >
      <Await of={loaded}>{(schedule) => <Details schedule={schedule} />}</Await>
    </Page>
  );
}
