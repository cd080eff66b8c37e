// The feed and a webhook, while servers die and the receiver misbehaves. FAULT_KILLS makes a long run: docs/faults.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startReceiver } from '../../support/receiver.js';
import { icebergPath, outcomeOf, type Request, until, WARDEN } from './client.js';
import { createCluster, type Member, send } from './cluster.js';
import { ICEBERG_SCHEMA } from './iceberg-files.js';
import { seeded } from './random.js';
import { wholeNumber } from './variables.js';

const WRITERS = 16;
const seed = wholeNumber('FAULT_SEED', 1);
const kills = wholeNumber('FAULT_KILLS', 3);
const CHANGES_BETWEEN_KILLS = 60;

/** Writers share tables, so that their commits race. */
const [ICEBERG, PARQUET] = [
  ['i0', 'i1', 'i2', 'i3'],
  ['p0', 'p1'],
];
const partitionsOf = (table: string) => `/paimon/v1/default.lake/databases/s/tables/${table}/partitions`;

/** A change that carries a mark, by which its event is known. With `bad`, the server must refuse it. */
function changeFor(mark: string, table: string, bad: boolean): Request {
  if (ICEBERG.includes(table)) {
    const requirements = [{ type: 'assert-current-schema-id', 'current-schema-id': Number(bad) }];
    return [
      'POST',
      icebergPath(`lake.s.${table}`),
      { requirements, updates: [{ action: 'set-properties', updates: { mark } }] },
    ];
  }
  // This refusal comes inside the transaction, once the partition `taken` is found to exist.
  return [
    'POST',
    partitionsOf(table),
    { partitionSpecs: [{ mark }, ...(bad ? [{ mark: 'taken' }] : [])], ignoreIfExists: false },
  ];
}

const markOf = ({ data: { detail } }) => detail.properties?.after.mark ?? detail.partitions?.[0]?.slice('mark='.length);
const about = (events, table: string) => events.filter(({ subject }) => subject === `default.lake.s.${table}`);

/** On a loaded machine a start can miss the time limit of the database. */
const start = (member: Member) =>
  until('a server to start', () =>
    member.start().catch((error) => {
      if (!/database|may or may not/i.test(error.message)) throw error;
    }),
  );

test('the feed and a webhook give every acknowledged change and no refused one', {
  timeout: (10 + kills) * 60_000,
}, async () => {
  const cluster = await createCluster();
  const receiver = await startReceiver();
  const extra = { webhooks: { w: { ...receiver.settings, timeout: '500ms' } } };
  const members = await Promise.all(
    [1, 2].map(async () => start(await cluster.addMember({ timeLimit: '10s', extra }))),
  );
  const succeed = async (...request: Request) => {
    const reply = await send(members[0], ...request);
    expect(reply.status, JSON.stringify(reply)).toBe(200);
    return reply.body;
  };
  await succeed('POST', `${WARDEN}/catalogs`, {
    name: 'lake',
    properties: { location: `${cluster.store.roots[0]}/lake` },
  });
  await succeed('POST', `${WARDEN}/schemas`, { name: 'lake.s' });
  for (const name of ICEBERG) await succeed('POST', icebergPath('lake.s'), { name, schema: ICEBERG_SCHEMA });
  for (const name of PARQUET) {
    const table = { name: `lake.s.${name}`, format: 'parquet', columns: 'id long, mark string', partitionBy: 'mark' };
    await succeed('POST', `${WARDEN}/tables`, table);
    await succeed(...changeFor('taken', name, false));
  }

  // Some commits are slow, as on a busy disk, so their events become visible after others with higher ids.
  await cluster.query(`
    create function dawdle() returns trigger language plpgsql as 'begin perform pg_sleep(0.4); return null; end';
    create constraint trigger dawdling after insert on audit initially deferred
    for each row when (new.id % 25 = 0) execute function dawdle()`);

  let [isWriting, isReading] = [true, true];
  onTestFinished(() => {
    isWriting = isReading = false;
  });
  const faults = seeded(seed, 'faults');
  let victim: Member | undefined;
  for (const member of members) {
    member.interceptor.decide = ({ service, kind }) => {
      if (!isWriting || !member.url || service !== 'database' || kind !== 'commit') return undefined;
      if (member === victim) {
        member.process.child.kill('SIGKILL');
        member.url = victim = undefined;
        return faults.pick([undefined, 'fail', 'late']);
      }
      return faults.chance(0.02) ? faults.pick(['fail', 'lose', 'late']) : undefined;
    };
  }
  const misbehaviour = [500, 'hang', 'reset'];
  let answers = 0;
  receiver.answer = () => (isWriting && ++answers % 15 === 0 ? misbehaviour[(answers / 15) % 3] : 204);

  const marks = { acknowledged: [], refused: [], unknown: [] };
  const serving = (random) => until('a server', () => random.pick(members.filter(({ url }) => url)));
  const writers = Array.from({ length: WRITERS }, async (_, writer) => {
    const random = seeded(seed, `writer ${writer}`);
    for (let n = 0; isWriting; n++) {
      const [mark, bad] = [`w${writer}-${n}`, random.chance(0.15)];
      const reply = await send(await serving(random), ...changeFor(mark, random.pick([...ICEBERG, ...PARQUET]), bad));
      marks[outcomeOf(reply)].push(mark);
      await sleep(random.between(0, 200));
    }
  });

  const feed = [];
  const refusedReads = [];
  const reading = (async () => {
    const random = seeded(seed, 'reader');
    for (let after = ''; isReading; ) {
      const reply = await send(await serving(random), 'GET', `${WARDEN}/events?waitMs=200&limit=20${after}`);
      if (outcomeOf(reply) === 'refused') return void refusedReads.push(reply);
      if (reply.status !== 200) continue;
      feed.push(...reply.body.items);
      after = `&after=${reply.body.next}`;
    }
  })();

  for (let kill = 0; kill < kills; kill++) {
    const [changes, requests] = [marks.acknowledged.length + CHANGES_BETWEEN_KILLS, receiver.requests.length + 15];
    await until(
      'changes and deliveries',
      () => marks.acknowledged.length > changes && receiver.requests.length > requests,
    );
    // Each is killed twice in a row and then the other, so that whichever delivers is among them.
    const member = members[(kill >> 1) % 2];
    victim = member;
    await until('a commit to interrupt', () => victim === undefined, 5);
    await start(member);
  }
  isWriting = false;
  await Promise.all(writers);
  await until('late commits to end', async () => (await cluster.database.openTransactions()).length === 0);
  const last = (await succeed('GET', `${WARDEN}/events?after=now`)).next;
  await until('the reader to reach the end', () => feed.some(({ id }) => id === last) || refusedReads.length > 0);
  await until(
    'the webhook to catch up',
    async () => (await succeed('GET', `${WARDEN}/events/receivers`)).items[0].behind === 0,
  );
  isReading = false;
  await reading;

  expect([refusedReads, receiver.refusals]).toEqual([[], []]);
  expect(feed.map(({ sequence }) => Number(sequence))).toEqual(feed.map((_, i) => i + 1));
  // A map keeps each event at the place of its first arrival.
  const delivered = [...new Map(receiver.accepted.map((event) => [event.id, event])).values()];
  for (const events of [feed, delivered]) {
    const seen = new Set(events.map(markOf));
    expect(marks.acknowledged.filter((mark) => !seen.has(mark))).toEqual([]);
    expect(marks.refused.filter((mark) => seen.has(mark))).toEqual([]);
  }
  // A change whose answer was lost has an event exactly if it happened, as the tables themselves show.
  for (const table of ICEBERG) {
    const commits = about(feed, table).slice(1);
    const { properties } = (await succeed('GET', icebergPath(`lake.s.${table}`))).metadata;
    expect([...commits.map(({ data }) => data.detail.properties?.before.mark), properties.mark]).toEqual([
      undefined,
      ...commits.map(markOf),
    ]);
  }
  for (const table of PARQUET) {
    const stored = await cluster.query(
      'select directory as name from partitions p join entities e on e.id = table_id where e.name = $1',
      [table],
    );
    expect(
      about(feed, table)
        .slice(1)
        .map((event) => `mark=${markOf(event)}`)
        .sort(),
    ).toEqual(stored.map(({ name }) => name).sort());
  }
  for (const table of [...ICEBERG, ...PARQUET]) expect(about(delivered, table)).toEqual(about(feed, table));

  // The run proves nothing unless the hard cases came up.
  const [{ count }] = await cluster.query(
    'select count(*) from audit a join audit b on b.position = a.position + 1 and b.id < a.id',
  );
  const counts = {
    ...Object.fromEntries(Object.entries(marks).map(([outcome, { length }]) => [outcome, length])),
    'visible before a lower id': Number(count),
    ...Object.fromEntries(
      misbehaviour.map((each) => [each, receiver.requests.filter(({ answer }) => answer === each).length]),
    ),
  };
  process.stdout.write(
    `${kills} kills, ${receiver.accepted.length - delivered.length} repeats, ${JSON.stringify(counts)}\n`,
  );
  expect(Object.keys(counts).filter((what) => counts[what] === 0)).toEqual([]);
});
