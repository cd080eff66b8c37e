import type { VNode } from 'preact';
import type { CallOptions } from '../../../src/client/index.js';
import { plural } from '../../../src/support/plural.js';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { client } from '../../lib/session.js';
import { Await, Badge } from '../../ui/feedback.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty } from '../../ui/layout.js';
import { TableLink } from '../../ui/text.js';

interface Mirror {
  readonly name: string;
  readonly format?: string;
  readonly source: string;
}

const columns: Column<Mirror>[] = [
  ['Table', ({ name }) => <TableLink name={name} />, 'text'],
  ['Format', ({ format }) => <Badge>{format}</Badge>],
  ['Owned by', ({ source }) => source, 'code'],
];

async function loadMirrors(catalog: string, options: CallOptions): Promise<Mirror[]> {
  const mirrors: Mirror[] = [];
  for await (const mirror of client.streamMirrors({ catalog }, options)) mirrors.push(mirror);
  return mirrors;
}

export function Mirrors({ catalog }: { catalog: string }): VNode {
  const mirrors = useLoad((options) => loadMirrors(catalog, options), [catalog], { costly: true });
  const count = mirrors.data?.length ?? 0;
  const empty = (
    <Empty title={`No table in ${shortName(catalog)} is a mirror`}>
      A table that <code>lakewarden import</code> brings from another catalog is one until it is taken over.
    </Empty>
  );
  return (
    <Card
      title="Mirrors"
      note={count > 0 && `${plural(count, 'table')}, read-only until the import is repeated with --apply --take-over`}
    >
      <Await of={mirrors}>{(rows) => <Grid rows={rows} columns={columns} first={25} empty={empty} />}</Await>
    </Card>
  );
}
