import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { SqlResult } from '../../src/client/endpoints/partitions.js';
import type { CallOptions } from '../../src/client/index.js';
import { splitScript } from '../../src/sql/script.js';
import { formatDuration } from '../../src/support/duration.js';
import { plural } from '../../src/support/plural.js';
import { shortName, sqlName, sqlText } from '../lib/format.js';
import { useAction, useLoad } from '../lib/load.js';
import { hrefWith, type Query, replace, useDraft } from '../lib/router.js';
import { client } from '../lib/session.js';
import { Confirm } from '../ui/dialog.js';
import { Failure, Warnings } from '../ui/feedback.js';
import { Form } from '../ui/form.js';
import { type Column, Grid } from '../ui/grid.js';
import { Card, Empty, Page } from '../ui/layout.js';

interface Outcome extends SqlResult {
  readonly statement: string;
  readonly took: number;
}

function statementsOf(script: string): string[] {
  const { statements, unfinished } = splitScript(script);
  return [...statements, ...(unfinished ? [unfinished] : [])].map(({ text }) => text);
}

/** A table that the examples work on, and whether the user may change it. */
async function findExample(options: CallOptions): Promise<{ name?: string; mayChange?: boolean }> {
  const [table] = (await client.listTables({ managedPartitions: true, limit: 1 }, options)).items;
  if (!table) return {};
  const { actions } = await client.getTableActions({ name: table.name }, options);
  return { name: table.name, mayChange: actions.write.obstacle === undefined };
}

function examplesFor(name: string, mayChange = false): (readonly [string, string])[] {
  const argument = sqlText(shortName(name));
  return [
    ['Show partitions', `SHOW PARTITIONS ${sqlName(name)}`],
    ['List with sizes', `CALL sys.list_format_table_partitions(table => ${argument}, limit => 100)`],
    ['Preview a repair', `CALL sys.sync_format_table_metadata(table => ${argument}, mode => 'SYNC')`],
    ...(mayChange ? [['Add new partitions', `MSCK REPAIR TABLE ${sqlName(name)}`] as const] : []),
  ];
}

function Result({ statement, columns, rows, warnings, took }: Outcome): VNode {
  const shown = columns.map(
    (heading, i): Column<SqlResult['rows'][number]> => [
      heading,
      (row) => (
        <span class={row[i] === null ? 'muted' : heading.endsWith('_token') ? 'clipped' : undefined}>
          {row[i] ?? 'NULL'}
        </span>
      ),
      rows.some((row) => typeof row[i] === 'number') ? 'number' : 'line',
    ],
  );
  return (
    <Card
      title="Result"
      note={<code>{statement.trim()}</code>}
      actions={<span class="muted whole">{`${plural(rows.length, 'row')} in ${formatDuration(took)}`}</span>}
    >
      <Warnings of={warnings} />
      <Grid rows={rows} columns={shown} first={100} empty={<Empty title="Done, with no rows to show" />} />
    </Card>
  );
}

/** A link fills the box, and never runs anything. */
export function Sql({ query }: { query: Query }): VNode {
  const [script, setScript] = useDraft(query.q);
  const [outcomes, setOutcomes] = useState<Outcome[]>([]);
  /** The script as it was checked, and those of its statements that the question is about. */
  const [asking, setAsking] = useState<{ all: string[]; unregistering: string[] }>();
  const box = useRef<HTMLTextAreaElement>(null);
  const action = useAction();
  const example = useLoad(findExample, []).data;
  const statements = statementsOf(script);
  const remember = (text: string): void => replace(hrefWith({ q: text }));

  const run = async (all: readonly string[]): Promise<void> => {
    for (const statement of all) {
      const start = performance.now();
      const result = await client.runSql({ statement });
      const took = performance.now() - start;
      setOutcomes((before) => [...before, { ...result, statement, took }]);
    }
  };
  const submit = (): void =>
    action.run(async () => {
      remember(script);
      setOutcomes([]);
      const unregistering = [];
      for (const statement of statements) {
        if ((await client.checkSql({ statement })).unregisters) unregistering.push(statement.trim());
      }
      if (unregistering.length > 0) setAsking({ all: statements, unregistering });
      else await run(statements);
    });
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    submit();
  };
  const fill = (statement: string): void => {
    setScript(statement);
    remember(statement);
    box.current?.focus();
  };
  return (
    <Page title="SQL" about="Statements that list and repair partitions. To query the data, use an engine.">
      <Form look="form card" onSubmit={submit}>
        <textarea
          ref={box}
          class="code"
          aria-label="SQL"
          rows={6}
          spellcheck={false}
          placeholder={`SHOW PARTITIONS ${sqlName(example?.name ?? 'orders')}`}
          value={script}
          onInput={(event) => setScript(event.currentTarget.value)}
          onChange={(event) => remember(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="row">
          <button type="submit" class="primary" disabled={action.busy || statements.length === 0}>
            Run
          </button>
          <span class="grow">
            <kbd>Ctrl+Enter</kbd>
          </span>
          {example && !example.name && (
            <small>There are no examples, since no table has partitions in the catalog yet.</small>
          )}
          {example?.name &&
            examplesFor(example.name, example.mayChange).map(([label, statement]) => (
              <button key={label} type="button" class="quiet" onClick={() => fill(statement)}>
                {label}
              </button>
            ))}
        </div>
      </Form>
      <Failure error={action.error} />
      {outcomes.map((outcome) => (
        <Result key={outcome.statement} {...outcome} />
      ))}
      {asking && (
        <Confirm
          title="Unregister partitions?"
          verb="Run"
          change={async () => void action.run(() => run(asking.all))}
          onClose={() => setAsking(undefined)}
        >
          <p>This may remove partitions from the catalog. No file is deleted.</p>
          <code class="lines">{asking.unregistering.join(';\n')}</code>
        </Confirm>
      )}
    </Page>
  );
}
