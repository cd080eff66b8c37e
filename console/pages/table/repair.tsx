import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RepairEvent } from '../../../src/client/endpoints/partitions.js';
import { hasType, unavailable } from '../../../src/model/errors.js';
import { plural } from '../../../src/support/plural.js';
import { number } from '../../lib/format.js';
import { refresh, useRevision } from '../../lib/load.js';
import { go, hrefWith, tableHref, useDraft } from '../../lib/router.js';
import { client, type Reply, signOutIfRefused } from '../../lib/session.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Badge, Failure, Notice, Offered, type Tone, Warnings } from '../../ui/feedback.js';
import { Form, Select } from '../../ui/form.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts } from '../../ui/layout.js';
import type { ShownTable, TabProps } from './shown.js';

type Result = Reply<'repairPartitions'>;
type Row = Result['rows'][number];

interface Request {
  readonly mode: 'SYNC' | 'ADD' | 'DROP';
  readonly scope: string;
  readonly dryRun: boolean;
  readonly plan?: string;
}

interface State {
  readonly request: Request;
  readonly progress?: Extract<RepairEvent, { event: 'progress' }>;
  readonly result?: Result;
  readonly error?: unknown;
  /** Why the last Apply was refused. */
  readonly refusal?: string;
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
  ['Detail', ({ detail }) => detail, 'text'],
];

/**
 * Once `asked`, compares whenever the request changes or the page refreshes, and gives a function that applies a
 * preview's plan. Leaving the page ends a comparison, and lets a real repair finish.
 */
function useRepair(
  { name, id }: ShownTable,
  { mode, scope }: Omit<Request, 'dryRun'>,
  asked: boolean,
): [State, (preview: Result) => void] {
  const comparison = { mode, scope, dryRun: true };
  const [state, setState] = useState<State>({ request: comparison });
  const running = useRef<AbortController | 'applying'>(null);
  const stopComparing = (): void => {
    if (running.current !== 'applying') running.current?.abort();
  };
  const start = async (request: Request, refusal?: string): Promise<void> => {
    if (running.current === 'applying') return;
    stopComparing();
    const controller = request.dryRun ? new AbortController() : undefined;
    const signal = controller?.signal;
    running.current = controller ?? 'applying';
    const show = (news: Omit<State, 'request'>): void => {
      if (!signal?.aborted) setState({ request, refusal, ...news });
    };
    show({});
    let error: unknown = unavailable('The server went away before the repair ended. Compare again to see what is left');
    try {
      const input = { name, id, ...request, scope: request.scope || undefined };
      for await (const event of client.streamPartitionRepair(input, { signal })) {
        if (event.event === 'progress') show({ progress: event });
        if (event.event !== 'result') continue;
        error = undefined;
        show({ result: event });
      }
    } catch (failure) {
      error = failure;
    }
    if (!controller) running.current = null;
    signOutIfRefused(error);
    // The plan no longer holds, so the user is shown the new one.
    if (!controller && hasType(error, 'conflict')) await start(comparison, error.message);
    else if (error) show({ error });
  };
  // At once, so that the refresh which follows a confirmed Apply finds it still running and leaves its result alone.
  useLayoutEffect(() => {
    if (asked) void start(comparison);
    return stopComparing;
  }, [mode, scope, asked, useRevision()]);
  // A folder that has gone since a preview which unregistered nothing is no reason to refuse.
  const apply = ({ plan, totals }: Result): void =>
    void start({ ...state.request, mode: totals.dropped > 0 ? state.request.mode : 'ADD', plan, dryRun: false });
  return [state, apply];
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

function Apply({
  totals: { added, dropped, updated },
  scope,
  apply,
}: Pick<Result, 'totals'> & { scope: string; apply(): void }): VNode {
  const label = `Apply ${plural(added + dropped + updated, 'change')}`;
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
      title={`Unregister ${plural(dropped, 'partition')}${scope && ` in ${scope}`}?`}
      verb="Apply"
      change={async () => void apply()}
    >
      <p>Their folders are gone from storage. The catalog forgets them, with their statistics. No file is deleted.</p>
    </ConfirmButton>
  );
}

function Outcome({ name, result, action }: { name: string; result: Result; action: VNode }): VNode {
  const { dryRun, totals, rows, warnings } = result;
  const changes = totals.added + totals.dropped + totals.updated;
  return (
    <Card
      title={dryRun ? 'Difference' : 'Result'}
      note={dryRun && changes > 0 && 'Nothing has changed yet'}
      actions={dryRun && changes > 0 && action}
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

export function Repair({ table, query }: TabProps): VNode {
  const mode = MODES.find(([each]) => each === query.mode)?.[0] ?? 'SYNC';
  const scope = query.scope ?? '';
  // Comparing lists storage, so the bare tab waits for its button.
  const asked = Boolean(query.list || query.scope || query.mode);
  const [state, apply] = useRepair(table, { mode, scope }, asked);
  const [draft, setDraft] = useDraft(scope);
  const { request, result, error, refusal } = state;
  const running = asked && !result && !error;
  const compare = (chosen: Request['mode']): void => {
    if (asked && chosen === mode && draft.trim() === scope) refresh();
    else go(hrefWith({ mode: chosen === 'SYNC' ? undefined : chosen, scope: draft.trim(), list: 'yes' }));
  };
  const action = (preview: Result): VNode =>
    draft.trim() === request.scope ? (
      <Offered offer={table.actions.changePartitions} to="apply">
        <Apply totals={preview.totals} scope={request.scope} apply={() => apply(preview)} />
      </Offered>
    ) : (
      <small class="obstacle">The scope has been edited. Compare again before you apply</small>
    );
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
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
          />
          <button type="submit" class={asked ? undefined : 'primary'}>
            {asked ? 'Compare again' : 'Compare'}
          </button>
        </fieldset>
      </Form>
      {refusal && <Notice tone="warn">{refusal}. Below is the difference as it is now.</Notice>}
      <Failure error={error} />
      {running && <Progress {...state} />}
      {!asked && (
        <Empty title="Compare the catalog with storage">
          It lists the table's folders, or those of the part that you name, and changes nothing.
        </Empty>
      )}
      {asked && result && <Outcome name={table.name} result={result} action={action(result)} />}
    </>
  );
}
