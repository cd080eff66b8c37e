import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { SqlResult } from '../../src/client/endpoints/partitions.js';
import { isFileFormat } from '../../src/formats/hive/scheme.js';
import { splitScript } from '../../src/sql/script.js';
import { formatDuration } from '../../src/support/duration.js';
import { plural } from '../../src/support/plural.js';
import { shortName, sqlText } from '../lib/format.js';
import { useAction, useLoad } from '../lib/load.js';
import { type Query, setQuery } from '../lib/router.js';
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

/** Errs towards asking: the server's parser is not here. */
function mayUnregister(statement: string): boolean {
  const isDryRun = /^\s*call\b/i.test(statement) && !/false/i.test(statement);
  return /\b(drop|sync)\b/i.test(statement) && !isDryRun;
}

function statementsOf(script: string): string[] {
  const { statements, unfinished } = splitScript(script);
  return [...statements, ...(unfinished ? [unfinished] : [])].map(({ text }) => text);
}

function examplesFor(table: string): [string, string][] {
  return [
    ['Show partitions', `SHOW PARTITIONS ${table}`],
    ['List with sizes', `CALL sys.list_format_table_partitions(table => ${sqlText(table)}, limit => 100)`],
    ['Preview a repair', `CALL sys.sync_format_table_metadata(table => ${sqlText(table)}, mode => 'SYNC')`],
    ['Add new partitions', `MSCK REPAIR TABLE ${table}`],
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
  const [script, setScript] = useState(query.q ?? '');
  const [outcomes, setOutcomes] = useState<Outcome[]>([]);
  const [asking, setAsking] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  const action = useAction();
  useLayoutEffect(() => setScript(query.q ?? ''), [query.q]);
  const tables = useLoad((options) => client.listTables({ limit: 200 }, options), []).data?.items;
  const example = shortName(tables?.find(({ format }) => isFileFormat(format))?.name ?? 'orders');
  const statements = statementsOf(script);

  const run = (): void =>
    action.run(async () => {
      setQuery({ q: script });
      setOutcomes([]);
      for (const statement of statements) {
        const start = performance.now();
        const result = await client.runSql({ statement });
        const took = performance.now() - start;
        setOutcomes((before) => [...before, { ...result, statement, took }]);
      }
    });
  const submit = (): void => (statements.some(mayUnregister) ? setAsking(true) : run());
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    submit();
  };
  const fill = (statement: string): void => {
    setScript(statement);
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
          placeholder={`SHOW PARTITIONS ${example}`}
          value={script}
          onInput={(event) => setScript(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="row">
          <button type="submit" class="primary" disabled={action.busy || statements.length === 0}>
            Run
          </button>
          <span class="grow">
            <kbd>Ctrl+Enter</kbd>
          </span>
          {examplesFor(example).map(([label, statement]) => (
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
          change={async () => void run()}
          onClose={() => setAsking(false)}
        >
          <p>This may remove partitions from the catalog. No file is deleted.</p>
          <code class="lines">
            {statements
              .filter(mayUnregister)
              .map((each) => each.trim())
              .join(';\n')}
          </code>
        </Confirm>
      )}
    </Page>
  );
}
