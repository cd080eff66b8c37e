import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CloudEvent } from '../../../src/client/endpoints/events.js';
import { capitalize } from '../../../src/model/errors.js';
import { bytes, number, readableTimes, shortName } from '../../lib/format.js';
import { go, href, hrefWith, type Query, useDraft } from '../../lib/router.js';
import { Await, Badge, type Tone } from '../../ui/feedback.js';
import { Form, Select, withValue } from '../../ui/form.js';
import { type Column, Grid } from '../../ui/grid.js';
import { Card, Empty, Page } from '../../ui/layout.js';
import { TableLink, Time } from '../../ui/text.js';
import { jobsHref } from '../jobs/run-parts.js';
import { MOST_EVENTS, useFeed } from './feed.js';

const SCOPES = ['table', 'schema', 'catalog'] as const;
const PERIODS = [
  ['1h', 'Last hour'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
] as const;
const TROUBLE = ['job.fail', 'schedule.refuse', 'location.stuck', 'quota.warn', 'quota.exceed'];
const TYPES = [
  ['', 'Any event'],
  [TROUBLE.join(), 'Trouble'],
  ['table.commit', 'Commits'],
  ['table.*,view.*', 'Tables and views'],
  ['partition.*', 'Partitions'],
  ['catalog.*,schema.*', 'Catalogs and schemas'],
  ['job.*,schedule.*,template.*', 'Jobs and schedules'],
  ['files.*,location.*,deletions.*', 'Deletions'],
  ['role.*,token.*', 'Access'],
] as const;
const LONGEST_SUMMARY = 140;

/** Without the prefix that all types share. */
const actionOf = ({ type }: CloudEvent): string => type.slice(type.indexOf('.') + 1);

function toneOf(action: string): Tone {
  if (TROUBLE.includes(action)) return action === 'quota.warn' ? 'warn' : 'bad';
  return /\.(drop|delete|revoke|trim)$/.test(action) ? 'warn' : 'plain';
}

function Subject({ event }: { event: CloudEvent }): VNode {
  const { subject, data } = event;
  const action = actionOf(event);
  if (/^(table|view|partition)\./.test(action)) return <TableLink name={subject} />;
  const { metalake, run } = data.detail;
  if (typeof metalake !== 'string' || typeof run !== 'string') return <span class="name">{shortName(subject)}</span>;
  return (
    <a class="name" href={jobsHref(metalake, run)}>
      {shortName(subject)}
    </a>
  );
}

/** Such as `properties.after.team: web`, for each value at any depth. */
function describe(value: unknown, key = ''): string[] {
  if (typeof value === 'number' && /bytes$/i.test(key)) return [`${key}: ${bytes(value)}`];
  const time = typeof value === 'number' && key.endsWith('At') && new Date(value).toJSON();
  if (time) return [`${key}: ${readableTimes(time)}`];
  if (typeof value !== 'object' || value === null) return [`${key}: ${value}`];
  if (Array.isArray(value) && value.every((each) => typeof each !== 'object')) {
    return value.length > 0 ? [`${key}: ${value.join(' ')}`] : [];
  }
  return Object.entries(value).flatMap(([inner, each]) => describe(each, key ? `${key}.${inner}` : inner));
}

export function Detail({ of }: { of: CloudEvent['data']['detail'] }): VNode {
  const text = describe(of).join(', ');
  if (text.length <= LONGEST_SUMMARY) return <small>{text}</small>;
  return (
    <details>
      <summary>{text.slice(0, LONGEST_SUMMARY)}…</summary>
      <pre class="lines">{JSON.stringify(of, null, 2)}</pre>
    </details>
  );
}

const columns: Column<CloudEvent>[] = [
  [
    'When',
    ({ time, data }) => (
      <>
        <Time at={time} />
        <small>{data.user}</small>
      </>
    ),
    'text',
  ],
  [
    'What',
    (event) => (
      <>
        <Badge tone={toneOf(actionOf(event))}>{actionOf(event)}</Badge> <Subject event={event} />
        <Detail of={event.data.detail} />
      </>
    ),
    'text',
  ],
];

function Filters({ query, since }: { query: Query; since: string }): VNode {
  const { types = '' } = query;
  const scope = SCOPES.find((each) => query[each]);
  const [kind, setKind] = useDraft(scope ?? 'table');
  const [name, setName] = useDraft(scope && query[scope]);
  const narrow = (to: string): void =>
    go(hrefWith({ table: undefined, schema: undefined, catalog: undefined, [to]: name.trim() }));
  return (
    <Form look="toolbar" onSubmit={() => narrow(kind)}>
      <Select
        label="Type"
        value={types}
        options={withValue(TYPES, types, types)}
        onChange={(each) => go(hrefWith({ types: each }))}
      />
      <Select
        label="Period"
        value={since}
        options={withValue(PERIODS, since, `Since ${since}`)}
        onChange={(each) => go(hrefWith({ since: each }))}
      />
      <Select
        label="Kind of name"
        value={kind}
        options={SCOPES.map((each) => [each, capitalize(each)])}
        onChange={(each) => (name.trim() ? narrow(each) : setKind(each))}
      />
      <input
        type="search"
        class="grow"
        aria-label="Name"
        placeholder={`Only this ${kind}`}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
      />
    </Form>
  );
}

export function Activity({ query }: { query: Query }): VNode {
  const { since = '7d', types, table, schema, catalog } = query;
  const [paused, setPaused] = useState(false);
  const feed = useFeed({ types: types ? types.split(',') : undefined, table, schema, catalog }, since, paused);
  const empty =
    types || table || schema || catalog ? (
      <Empty title="No event matches">
        <a href={href(['activity'], { since: query.since })}>Show all events</a>
      </Empty>
    ) : (
      <Empty title="Nothing has happened in this period">Changes show here as they are made.</Empty>
    );
  return (
    <Page title="Activity" about="Every change that you may see, newest first.">
      <Card
        title="Events"
        note={feed.data?.length === MOST_EVENTS && `The latest ${number(MOST_EVENTS)}`}
        actions={
          <>
            {!paused &&
              !feed.error &&
              (feed.away ? <Badge tone="warn">Reconnecting…</Badge> : <span class="live">Live</span>)}
            <button type="button" onClick={() => setPaused(!paused)}>
              {paused ? 'Resume' : 'Pause'}
            </button>
          </>
        }
      >
        <Filters query={query} since={since} />
        <div class="events" aria-busy={feed.loading}>
          <Await of={feed}>
            {(events) => <Grid rows={events} columns={columns} keyOf={({ id }) => id} first={50} empty={empty} />}
          </Await>
        </div>
      </Card>
    </Page>
  );
}
