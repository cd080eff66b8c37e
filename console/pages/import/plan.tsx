import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { ImportItem } from '../../../src/client/endpoints/import.js';
import { messageOf } from '../../../src/model/errors.js';
import { plural } from '../../../src/support/plural.js';
import { number, shortName } from '../../lib/format.js';
import { hrefWith, replace } from '../../lib/router.js';
import { announce, Badge, Failure, Notice, type Tone } from '../../ui/feedback.js';
import { Select } from '../../ui/form.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Facts } from '../../ui/layout.js';
import { TableLink } from '../../ui/text.js';
import { type FolderRequest, type Pass, useFolderImport } from './folder-import.js';

/** What a folder's import can do with an item: its word in a plan, its word afterwards, and its tone. */
const ACTIONS = {
  add: ['To add', 'Added', 'good'],
  update: ['To update', 'Updated', 'info'],
  unchanged: ['Unchanged', 'Unchanged', 'plain'],
  skip: ['Skipped', 'Skipped', 'warn'],
  fail: ['Would fail', 'Failed', 'bad'],
} as const satisfies Partial<Record<ImportItem['action'], readonly [string, string, Tone]>>;
type Action = keyof typeof ACTIONS;
const ACTION_NAMES = Object.keys(ACTIONS) as Action[];

const TITLES = { planning: 'Searching the folder', checking: 'Checking the plan again', importing: 'Importing' };

const wordFor = (action: Action, applied: boolean): string => ACTIONS[action][applied ? 1 : 0];
const isChange = ({ action }: ImportItem): boolean => action === 'add' || action === 'update';
const tablesAmong = (items: readonly ImportItem[]): ImportItem[] => items.filter(({ kind }) => kind !== 'schema');

function ItemCell({ item, applied }: { item: ImportItem; applied: boolean }): VNode {
  const { action, kind, name, format, location } = item;
  const exists = kind !== 'schema' && (action === 'unchanged' || action === 'update' || (applied && action === 'add'));
  return (
    <>
      {exists ? <TableLink name={name} /> : <span class="name">{shortName(name)}</span>}{' '}
      {(format || kind === 'schema') && <Badge>{format ?? kind}</Badge>}
      <small>{location}</small>
    </>
  );
}

function columnsOf(applied: boolean): Column<ImportItem>[] {
  return [
    ['Name', (item) => <ItemCell item={item} applied={applied} />, 'text'],
    [
      'Outcome',
      ({ action, detail, warnings = [] }) => (
        <>
          <Badge tone={ACTIONS[action as Action][2]}>{wordFor(action as Action, applied)}</Badge> {detail}
          {warnings.map((warning) => (
            <small key={warning} class="caution">
              {warning}
            </small>
          ))}
        </>
      ),
      'text',
    ],
  ];
}

function Progress({ step, progress }: Pass): VNode {
  const counted = progress?.phase === 'import' ? progress : undefined;
  const note = counted
    ? `${number(counted.done)} of ${plural(counted.total, 'dataset')}`
    : progress && `${plural(progress.done, 'dataset')} found so far`;
  // Closing the tab ends the request, and with it the import.
  useEffect(() => {
    if (step === 'planning') return;
    const warn = (event: Event): void => event.preventDefault();
    addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [step]);
  return (
    <Card title={TITLES[step]} note={note}>
      <progress aria-label={TITLES[step]} {...(counted && { value: counted.done, max: counted.total })} />
    </Card>
  );
}

/** The user may be on another page by now. */
function report({ step, items, error }: Pass): void {
  const imported = plural(tablesAmong(items).filter(isChange).length, 'table');
  const failed = items.filter(({ action }) => action === 'fail').length;
  if (step !== 'importing') announce('Nothing was imported', 'warn');
  else if (error) announce(`The import stopped after ${imported}: ${messageOf(error)}`, 'bad');
  else if (failed > 0) announce(`Imported ${imported}, and ${number(failed)} failed`, 'warn');
  else announce(`Imported ${imported}`);
}

export function Plan({ request, only }: { request: FolderRequest; only?: string }): VNode {
  const [pass, apply] = useFolderImport(request, report);
  const { step, items, error } = pass;
  if (!pass.ended) return <Progress {...pass} />;
  const applied = step === 'importing';
  if (error && (!applied || items.length === 0)) return <Failure error={error} />;
  const tables = tablesAmong(items);
  const changes = tables.filter(isChange).length;
  const shown = ACTION_NAMES.find((action) => action === only);
  const actions = (
    <>
      <Select<string>
        label="Show"
        value={shown ?? ''}
        options={[['', 'All'], ...ACTION_NAMES.map((action) => [action, wordFor(action, applied)] as const)]}
        onChange={(show) => replace(hrefWith({ show }))}
      />
      {!applied && changes > 0 && (
        <button type="button" class="primary" onClick={apply}>
          Import {plural(changes, 'table')}
        </button>
      )}
    </>
  );
  return (
    <>
      {pass.changed && (
        <Notice tone="warn">
          The folder or the catalog has changed since the plan, so nothing was imported. Below is the plan as it is now.
        </Notice>
      )}
      {error && <Notice tone="bad">The import stopped: {messageOf(error)}. Plan again to bring in the rest.</Notice>}
      <Card
        title={applied ? 'Result' : 'Plan'}
        note={!applied && 'Nothing has been imported yet'}
        actions={items.length > 0 && actions}
      >
        {items.length > 0 && (
          <Facts
            look="figures"
            of={ACTION_NAMES.map((action) => [
              wordFor(action, applied),
              number(tables.filter((item) => item.action === action).length),
            ])}
          />
        )}
        <Grid
          rows={items.filter(({ action }) => !shown || action === shown)}
          columns={columnsOf(applied)}
          first={50}
          empty={<Empty title={items.length > 0 ? 'There is none of that kind' : 'No dataset was found there'} />}
        />
      </Card>
    </>
  );
}
