import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { formatDuration } from '../../../src/support/duration.js';
import { commandLine } from '../../lib/format.js';
import { type FollowedRun, plainText, useFollowedRun } from '../../lib/job-log.js';
import { client } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Await, Failure, Notice } from '../../ui/feedback.js';
import { Card, Empty, Facts, Page, Properties } from '../../ui/layout.js';
import { Copyable, TableLink, Time } from '../../ui/text.js';
import { durationOf, jobsHref, Status } from './run-parts.js';

/** Stays at the end as text arrives, unless the user has scrolled up. */
function Log({ run, text, cut }: FollowedRun): VNode {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  const shown = useMemo(() => plainText(text), [text]);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [shown]);
  const onScroll = ({
    currentTarget: { scrollHeight, scrollTop, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }): void => {
    atEnd.current = scrollHeight - scrollTop - clientHeight < 30;
  };
  const live = !run?.finishedAt;
  return (
    <Card
      title="Log"
      note={cut && `Only its end is shown. All of it: lakewarden job logs ${run?.id}`}
      actions={live && <span class="live">Live</span>}
    >
      {shown ? (
        <pre ref={box} class="log" role="log" onScroll={onScroll}>
          {shown}
        </pre>
      ) : (
        <Empty title={live ? 'Waiting for output' : 'The run wrote nothing'} />
      )}
    </Card>
  );
}

export function RunPage({ id, metalake }: { id: string; metalake?: string }): VNode {
  const followed = useFollowedRun(metalake, id);
  const { run, error } = followed;
  const above = <a href={jobsHref(metalake)}>Jobs</a>;
  if (!run) {
    return (
      <Page title={id} above={above}>
        <Await of={{ error, loading: true }}>{() => null}</Await>
      </Page>
    );
  }
  const { template, table, reason, result = {}, jobConf, command } = run;
  const cancel = async (): Promise<string> => `${id} is ${(await client.cancelJob({ metalake, id })).status}`;
  const actions = run.finishedAt ? (
    <a class="button" href={jobsHref(metalake, 'new', { template, from: id })}>
      Run again
    </a>
  ) : (
    <ConfirmButton label="Cancel run…" title={`Cancel ${id}?`} verb="Cancel the run" change={cancel}>
      <p>Its processes are stopped. What it has done so far is not undone.</p>
    </ConfirmButton>
  );
  return (
    <Page title={id} above={above} beside={<Status run={run} />} about={template} actions={actions}>
      <Failure error={error} />
      {reason && <Notice tone={run.status === 'failed' ? 'bad' : 'info'}>{reason}</Notice>}
      <Log {...followed} />
      <div class="halves">
        <Card title="Details">
          <Facts
            of={[
              ['Table', table && <TableLink name={table} />],
              ['Started by', run.labels.policy ? `the policy ${run.labels.policy}` : run.createdBy],
              ['Queued', <Time key="queued" at={run.queuedAt} />],
              [run.finishedAt ? 'Took' : 'Running for', durationOf(run)],
              ['Time limit', run.timeoutMs && formatDuration(run.timeoutMs)],
              ['Exit code', run.exitCode],
              ['Command', command && <Copyable inline text={commandLine(command)} />],
            ]}
          />
        </Card>
        {Object.keys(result).length > 0 && (
          <Card title="Result">
            <Properties of={result} />
          </Card>
        )}
        {Object.keys(jobConf).length > 0 && (
          <Card title="Parameters">
            <Properties of={jobConf} />
          </Card>
        )}
      </div>
    </Page>
  );
}
