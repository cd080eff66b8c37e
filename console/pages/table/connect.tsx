import type { VNode } from 'preact';
import { useLoad } from '../../lib/load.js';
import { hrefKeepingPlace, replace } from '../../lib/router.js';
import { client, me, serverUrl } from '../../lib/session.js';
import { snippetsOf } from '../../lib/snippets.js';
import { Await, Notice } from '../../ui/feedback.js';
import { Card, Empty } from '../../ui/layout.js';
import { Copyable } from '../../ui/text.js';
import type { TabProps } from './shown.js';

/** The server writes this one, since it takes a look at the files. */
function DirectQuery({ name }: { name: string }): VNode {
  const query = useLoad((options) => client.getTableQuery({ name }, options), [name]);
  return (
    <Card title="DuckDB" note="Reads the files directly">
      <Await of={query}>
        {({ duckdb }) => (duckdb ? <Copyable text={duckdb} /> : <Empty title="DuckDB cannot read this format" />)}
      </Await>
    </Card>
  );
}

function AskForQuery(): VNode {
  const ask = (
    <button type="button" onClick={() => replace(hrefKeepingPlace({ list: 'yes' }))}>
      Write the query
    </button>
  );
  return <Card title="DuckDB" note="Reads the files directly. The server lists and samples them first" actions={ask} />;
}

export function Connect({ table, query }: TabProps): VNode {
  const { authentication, hive } = me();
  return (
    <>
      {authentication && (
        <Notice tone="info">
          These take your token from the environment variable <code>LAKEWARDEN_TOKEN</code>.
        </Notice>
      )}
      {!['iceberg', 'hive', 'hudi', 'orc'].includes(table.format) &&
        (query.list ? <DirectQuery name={table.name} /> : <AskForQuery />)}
      {snippetsOf(table, { url: serverUrl, authentication, hive }).map(({ engine, code }) => (
        <Card key={engine} title={engine}>
          <Copyable text={code} />
        </Card>
      ))}
    </>
  );
}
