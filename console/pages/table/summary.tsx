import type { VNode } from 'preact';
import type { TableReply } from '../../../src/client/endpoints/catalog.js';
import { identifierOf, parseName } from '../../../src/model/names.js';
import { plural } from '../../../src/support/plural.js';
import { useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { Badge } from '../../ui/feedback.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts, Properties } from '../../ui/layout.js';
import { Copyable, Time } from '../../ui/text.js';
import { runColumns } from '../jobs/run-parts.js';
import { Policies } from '../policies/policies.js';
import { Protection } from './protection.js';
import type { TabProps } from './shown.js';

export function Columns({ columns, keys }: { columns: TableReply['columns']; keys: readonly string[] }): VNode {
  const shown: Column<TableReply['columns'][number]>[] = [
    [
      'Column',
      ({ name }) => (
        <>
          <span class="name">{name}</span> {keys.includes(name) && <Badge tone="info">partition key</Badge>}
        </>
      ),
      'text',
    ],
    ['Type', ({ type, nullable }) => (nullable ? type : `${type} not null`), 'code'],
  ];
  if (columns.some(({ comment }) => comment)) shown.push(['Comment', ({ comment }) => comment]);
  return <Grid rows={columns} columns={shown} empty={<Empty title="The catalog knows no columns of this table" />} />;
}

function Change({ at, by }: { at: string; by?: string }): VNode {
  return (
    <>
      <Time at={at} /> {by && by !== 'anonymous' && `by ${by}`}
    </>
  );
}

export function Summary({ table }: TabProps): VNode {
  const { name, columns, partitionedBy, properties, modifiedAt } = table;
  const { metalake } = identifierOf(parseName('table', name));
  // A user who may not see runs gets the page without.
  const runs = useLoad((options) => client.listJobs({ metalake, table: name, limit: 5 }, options), [name]).data?.items;
  return (
    <>
      <div class="halves">
        <Card title="Columns" note={plural(columns.length, 'column')}>
          <Columns columns={columns} keys={partitionedBy} />
        </Card>
        <div class="stack">
          <Card title="Details">
            <Facts
              of={[
                ['Full name', <Copyable key="name" inline text={name} />],
                ['Location', <Copyable key="location" inline text={table.location} />],
                [
                  'Files',
                  table.owned
                    ? 'Owned: the location was empty when it was claimed'
                    : 'Adopted: they were there before the table',
                ],
                ['Mirror of', table.mirrorOf && `${table.mirrorOf}, which owns it until it is taken over`],
                ['Partitioned by', partitionedBy.join(', ') || undefined],
                ['Created', <Change key="created" at={table.createdAt} by={table.createdBy} />],
                ['Changed', modifiedAt && <Change at={modifiedAt} by={table.modifiedBy} />],
                ['Protection', <Protection key="protection" table={table} />],
              ]}
            />
          </Card>
          {Object.keys(properties).length > 0 && (
            <Card title="Properties">
              <Properties of={properties} />
            </Card>
          )}
        </div>
      </div>
      {table.kind === 'table' && <Policies kind="table" name={name} id={table.id} />}
      {runs && runs.length > 0 && (
        <Card title="Latest runs">
          <Grid rows={runs} columns={runColumns.filter(([heading]) => heading !== 'Table')} />
        </Card>
      )}
    </>
  );
}
