import type { VNode } from 'preact';
import { hasType } from '../../../src/model/errors.js';
import { containerName, formatName, leafOf, parseName } from '../../../src/model/names.js';
import { shortName } from '../../lib/format.js';
import { useLoad } from '../../lib/load.js';
import { href, type Query, tableHref } from '../../lib/router.js';
import { Await, Badge } from '../../ui/feedback.js';
import { Page, Tabs } from '../../ui/layout.js';
import { IfDropped } from '../storage/dropped.js';
import { Connect } from './connect.js';
import { DropButton } from './drop.js';
import { Files } from './files.js';
import { History } from './history.js';
import { Partitions } from './partitions.js';
import { Repair } from './repair.js';
import { isIceberg, loadTable, type ShownTable, type TabProps } from './shown.js';
import { Snapshots } from './snapshots.js';
import { Summary } from './summary.js';
import { Upkeep } from './upkeep.js';

interface TableTab {
  readonly id: string | undefined;
  readonly label: string;
  readonly View: (props: TabProps) => VNode;
  readonly applies?: (table: ShownTable) => boolean;
}

const hasPartitions = ({ actions }: ShownTable): boolean => actions.changePartitions !== undefined;

const TABS: readonly TableTab[] = [
  { id: undefined, label: 'Summary', View: Summary },
  { id: 'partitions', label: 'Partitions', View: Partitions, applies: hasPartitions },
  { id: 'repair', label: 'Repair', View: Repair, applies: hasPartitions },
  { id: 'files', label: 'Files', View: Files, applies: isIceberg },
  { id: 'snapshots', label: 'Snapshots', View: Snapshots, applies: isIceberg },
  { id: 'history', label: 'History', View: History },
  { id: 'upkeep', label: 'Upkeep', View: Upkeep, applies: ({ kind }) => kind === 'table' },
  { id: 'connect', label: 'Connect', View: Connect },
];

function Crumbs({ path }: { path: readonly string[] }): VNode {
  const parents = path.slice(1, -1).map((_, i) => containerName(path.slice(0, i + 2)));
  return (
    <>
      <a href="#/tables">Tables</a>
      {parents.map((parent) => (
        <a key={parent.path.length} href={href(['tables'], { [parent.kind]: formatName(parent) })}>
          {parent.kind === 'catalog' ? shortName(formatName(parent)) : leafOf(parent)}
        </a>
      ))}
    </>
  );
}

export function TablePage({ name, tab, query }: { name: string; tab?: string; query: Query }): VNode {
  const loaded = useLoad((options) => loadTable(name, options), [name]);
  const table = loaded.data;
  if (!table) {
    const state = <Await of={loaded}>{() => null}</Await>;
    return (
      <Page title={shortName(name)} above={<a href="#/tables">Tables</a>}>
        {hasType(loaded.error, 'not-found') ? <IfDropped name={name}>{state}</IfDropped> : state}
      </Page>
    );
  }
  const parsed = parseName('table', table.name);
  const tabs = TABS.filter(({ applies }) => applies?.(table) ?? true);
  const current = tabs.find(({ id }) => id === tab);
  const View = current?.View ?? Summary;
  return (
    <Page
      title={leafOf(parsed)}
      above={<Crumbs path={parsed.path} />}
      beside={
        <>
          <Badge tone="info">{table.kind === 'view' ? `${table.format} view` : table.format}</Badge>
          {table.protected && <Badge tone="good">protected</Badge>}
          {table.mirrorOf && <Badge tone="warn">mirror</Badge>}
        </>
      }
      about={table.comment}
      actions={<DropButton table={table} />}
    >
      <Tabs
        label="Table"
        tabs={tabs.map(({ id, label }) => ({ label, href: tableHref(table.name, id), current: id === current?.id }))}
      />
      <View key={table.id} table={table} query={query} />
    </Page>
  );
}
