import type { VNode } from 'preact';
import type { TableReply } from '../../../src/client/endpoints/catalog.js';
import { useLoad } from '../../lib/load.js';
import { client, me, serverUrl } from '../../lib/session.js';
import { snippetsOf } from '../../lib/snippets.js';
import { Await, Notice } from '../../ui/feedback.js';
import { Card } from '../../ui/layout.js';
import { Copyable } from '../../ui/text.js';

/** The server writes this one, since it takes a look at the files. */
function DirectQuery({ name }: { name: string }): VNode | null {
  const query = useLoad((options) => client.getTableQuery({ name }, options), [name]);
  if (query.data && !query.data.duckdb) return null;
  return (
    <Card title="DuckDB" note="Reads the files directly">
      <Await of={query}>{({ duckdb = '' }) => <Copyable text={duckdb} />}</Await>
    </Card>
  );
}

export function Connect({ table }: { table: TableReply }): VNode {
  const { authentication, hive } = me();
  return (
    <>
      {authentication && (
        <Notice tone="info">
          These take your token from the environment variable <code>LAKEWARDEN_TOKEN</code>.
        </Notice>
      )}
      {!['iceberg', 'hive'].includes(table.format) && <DirectQuery name={table.name} />}
      {snippetsOf(table, { url: serverUrl, authentication, hive }).map(({ engine, code }) => (
        <Card key={engine} title={engine}>
          <Copyable text={code} />
        </Card>
      ))}
    </>
  );
}
