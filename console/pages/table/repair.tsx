import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { TableReply } from '../../../src/client/endpoints/catalog.js';
import type { RepairEvent } from '../../../src/client/endpoints/partitions.js';
import { unavailable } from '../../../src/model/errors.js';
import { plural } from '../../../src/support/plural.js';
import { number } from '../../lib/format.js';
import { tableHref } from '../../lib/router.js';
import { client, type Reply, signOutIfRefused } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Badge, Failure, Notice, type Tone, Warnings } from '../../ui/feedback.js';
import { Form, Select } from '../../ui/form.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts } from '../../ui/layout.js';

type Result = Reply<'repairPartitions'>;
type Row = Result['rows'][number];

interface Request {
  readonly mode: 'SYNC' | 'ADD' | 'DROP';
  readonly scope: string;
  readonly dryRun: boolean;
}

interface State {
  readonly request: Request;
  readonly progress?: Extract<RepairEvent, { event: 'progress' }>;
  readonly result?: Result;
  readonly error?: unknown;
}

const MODES = [
  ['SYNC', 'New and missing partitions'],
  ['ADD', 'Only new partitions'],
  ['DROP', 'Only missing partitions'],
] as const;

const ACTIONS: Record<Row['action'], readonly [Tone, string, string]> = {
  ADD: ['good', '+ register', '+ registered'],
  DROP: ['bad', '− unregister', '− unregistered'],
  UPDATE: ['info', 'update', 'updated'],
  SKIP: ['warn', 'skip', 'skipped'],
};

const columns: Column<Row>[] = [
  [
    'Change',
    ({ action, status }) => <Badge tone={ACTIONS[action][0]}>{ACTIONS[action][status === 'DRY_RUN' ? 1 : 2]}</Badge>,
  ],
  ['Partition', ({ partition }) => partition, 'code'],
  ['Detail', ({ detail }) => detail],
];

const FIRST: Request = { mode: 'SYNC', scope: '', dryRun: true };

/** Starts with a dry run. Leaving the page ends a dry run, and lets a real one finish. */
function useRepair(name: string): [State, (request: Request) => void] {
  const [state, setState] = useState<State>({ request: FIRST });
  const preview = useRef<AbortController>(null);
  const start = async (request: Request): Promise<void> => {
    preview.current?.abort();
    preview.current = request.dryRun ? new AbortController() : null;
    const signal = preview.current?.signal;
    setState({ request });
    try {
      const input = { name, ...request, scope: request.scope.trim() || undefined };
      for await (const event of client.streamPartitionRepair(input, { signal })) {
        if (event.event === 'progress') setState({ request, progress: event });
        if (event.event === 'result') return setState({ request, result: event });
      }
      throw unavailable('The server went away before the repair ended. Compare again to see what is left');
    } catch (error) {
      signOutIfRefused(error);
      if (!signal?.aborted) setState({ request, error });
    }
  };
  useEffect(() => {
    void start(FIRST);
    return () => preview.current?.abort();
  }, []);
  return [state, start];
}

function Progress({ request, progress }: State): VNode {
  const title = request.dryRun ? 'Comparing the catalog with storage' : 'Applying';
  const counted = progress?.phase === 'scan' ? 'folders listed' : 'partitions done';
  return (
    <Card title={title} note={progress && `${number(progress.done)} of ${number(progress.total)} ${counted}`}>
      <progress aria-label={title} {...(progress && { value: progress.done, max: progress.total })} />
    </Card>
  );
}

function Apply({ totals: { added, dropped }, apply }: Pick<Result, 'totals'> & { apply(): void }): VNode {
  const label = `Apply ${plural(added + dropped, 'change')}`;
  if (dropped === 0) {
    return (
      <button type="button" class="primary" onClick={apply}>
        {label}
      </button>
    );
  }
  return (
    <ConfirmButton
      label={`${label}…`}
      title={`Unregister ${plural(dropped, 'partition')}?`}
      verb="Apply"
      change={async () => void apply()}
    >
      <p>Their folders are gone from storage. The catalog forgets them, with their statistics. No file is deleted.</p>
    </ConfirmButton>
  );
}

function Outcome({ name, result, apply }: { name: string; result: Result; apply(): void }): VNode {
  const { dryRun, totals, rows, warnings } = result;
  const changes = totals.added + totals.dropped;
  return (
    <Card
      title={dryRun ? 'Difference' : 'Result'}
      note={dryRun && changes > 0 && 'Nothing has changed yet'}
      actions={dryRun && changes > 0 && <Apply totals={totals} apply={apply} />}
    >
      {!dryRun && (
        <Notice tone="good" action={<a href={tableHref(name, 'partitions')}>See the partitions</a>}>
          Registered {plural(totals.added, 'partition')} and unregistered {number(totals.dropped)}.
        </Notice>
      )}
      <Facts
        look="figures"
        of={[
          ['On storage', number(totals.found)],
          ['New', number(totals.added)],
          ['Missing', number(totals.dropped)],
          ['Skipped', number(totals.skipped)],
        ]}
      />
      <Warnings of={warnings} />
      <Grid rows={rows} columns={columns} first={50} empty={<Empty title="There is nothing to repair" />} />
    </Card>
  );
}

export function Repair({ table }: { table: TableReply }): VNode {
  const [state, start] = useRepair(table.name);
  const [scope, setScope] = useState('');
  const [mode, setMode] = useState(FIRST.mode);
  const { request, result, error } = state;
  const running = !result && !error;
  const compare = (chosen: Request['mode']): void => {
    setMode(chosen);
    start({ mode: chosen, scope, dryRun: true });
  };
  // Applying lists storage again. It may unregister only if the user has agreed to that.
  const apply = (): void => start({ ...request, mode: result?.totals.dropped ? request.mode : 'ADD', dryRun: false });
  return (
    <>
      <Form look="" onSubmit={() => compare(mode)}>
        <fieldset class="row" disabled={running && !request.dryRun}>
          <Select label="What to look for" value={mode} options={MODES} onChange={compare} />
          <input
            type="text"
            class="grow code"
            aria-label="Scope"
            placeholder={`The whole table, or a part such as ${table.partitionedBy[0]}=value`}
            value={scope}
            onInput={(event) => setScope(event.currentTarget.value)}
          />
          <button type="submit">Compare again</button>
        </fieldset>
      </Form>
      <Failure error={error} />
      {running && <Progress {...state} />}
      {result && <Outcome name={table.name} result={result} apply={apply} />}
    </>
  );
}
