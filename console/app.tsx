import { render, type VNode } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { type Route, route } from './lib/router.js';
import { session, startSession } from './lib/session.js';
import { useStore } from './lib/store.js';
import { Activity } from './pages/activity/activity.js';
import { AddTable } from './pages/add-table.js';
import { ImportPage } from './pages/import/import.js';
import { NewRun } from './pages/jobs/new-run.js';
import { RunPage } from './pages/jobs/run.js';
import { Runs } from './pages/jobs/runs.js';
import { Locks } from './pages/locks.js';
import { Overview } from './pages/overview.js';
import { SchedulePage } from './pages/schedules/schedule.js';
import { Schedules } from './pages/schedules/schedules.js';
import { SignIn, Unreachable } from './pages/sign-in.js';
import { Sql } from './pages/sql.js';
import { StoragePage } from './pages/storage/storage.js';
import { TablePage } from './pages/table/table.js';
import { Tables } from './pages/tables.js';
import { UsagePage } from './pages/usage/usage.js';
import { Shell } from './shell.js';
import { Failure } from './ui/feedback.js';
import { Empty, Page } from './ui/layout.js';

function CurrentPage({ path: [section, item, tab], query }: Route): VNode {
  const [error] = useErrorBoundary();
  if (error) return <Failure error={error} />;
  switch (section) {
    case undefined:
      return <Overview />;
    case 'tables':
      return item ? <TablePage name={item} tab={tab} query={query} /> : <Tables query={query} />;
    case 'add':
      return <AddTable query={query} />;
    case 'import':
      return <ImportPage query={query} />;
    case 'storage':
      return <StoragePage query={query} />;
    case 'jobs':
      if (item === 'new') return <NewRun query={query} />;
      return item ? <RunPage id={item} metalake={query.metalake} /> : <Runs query={query} />;
    case 'usage':
      return <UsagePage query={query} />;
    case 'schedules':
      return item ? <SchedulePage name={item} metalake={query.metalake} /> : <Schedules query={query} />;
    case 'activity':
      return <Activity query={query} />;
    case 'locks':
      return <Locks />;
    case 'sql':
      return <Sql query={query} />;
    default:
      return (
        <Page title="Not found">
          <Empty title="The console has no such page">
            <a href="#/">Go to the overview</a>
          </Empty>
        </Page>
      );
  }
}

function App(): VNode | null {
  const current = useStore(session);
  const { path, query } = useStore(route);
  if (current.state === 'starting') return null;
  if (current.state === 'signed-out') return <SignIn why={current.why} />;
  if (current.state === 'failed') return <Unreachable why={current.why} />;
  // A page keeps its state while only its tab or its filters change.
  const page = JSON.stringify([path[0], path[1], query.metalake]);
  return (
    <Shell section={path[0] === 'add' || path[0] === 'import' ? 'tables' : path[0]} page={page}>
      <CurrentPage key={page} path={path} query={query} />
    </Shell>
  );
}

render(<App />, document.getElementById('app') ?? document.body);
void startSession();
