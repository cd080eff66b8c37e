import fc from 'fast-check';
import { expect, it } from 'vitest';
import { startPaimon, TABLES } from './support.js';

const PARTITIONS = `${TABLES}/t/partitions`;
const NULL = '__DEFAULT_PARTITION__';
const spec = (dt, region) => ({ dt, region });
const specsOf = ({ body }) => body.partitions.map((partition) => partition.spec);

async function startWith(partitionSpecs, schema = {}) {
  const server = await startPaimon();
  await server.create('t', { 'metastore.partitioned-table': 'true' }, schema);
  expect((await server.post(PARTITIONS, { partitionSpecs })).body).toEqual({ created: partitionSpecs, existed: [] });
  return server;
}

it('answers 501 on every route unless the client asked for managed partitions', async () => {
  const { get, post, create } = await startPaimon();
  await create('t');
  const body = { partitionSpecs: [], specs: [] };
  const posts = ['', '/drop', '/mark', '/list-by-names', '/list-by-filter'].map((path) =>
    post(PARTITIONS + path, body),
  );
  for (const reply of await Promise.all([get(PARTITIONS), ...posts])) expect(reply.body.code).toBe(501);
});

it('creates, marks and drops, all or nothing when strict', async () => {
  const [a, b, c] = [spec('20656', 'a/b'), spec('2026-07-23', NULL), spec('2026-07-24', 'c')];
  const { get, post } = await startWith([a, b]);
  const strict = await post(PARTITIONS, { partitionSpecs: [c, a], ignoreIfExists: false });
  expect(strict.body).toMatchObject({ code: 409, resourceType: 'PARTITION' });
  const missing = await post(`${PARTITIONS}/drop`, { partitionSpecs: [a, c], ignoreIfNotExists: false });
  expect(missing.body).toMatchObject({ code: 404, resourceType: 'PARTITION' });
  for (const bad of [{ dt: '20656' }, spec('soon', 'x'), { ...a, other: '1' }]) {
    expect((await post(PARTITIONS, { partitionSpecs: [c, bad] })).body.code).toBe(400);
  }
  expect((await post(`${PARTITIONS}/mark`, { specs: [b] })).status).toBe(200);
  expect((await get(PARTITIONS)).body).toMatchObject({
    partitions: [
      { spec: a, done: false, recordCount: -1, fileCount: -1 },
      { spec: b, done: true },
    ],
    nextPageToken: null,
  });
  expect(specsOf(await post(`${PARTITIONS}/list-by-names`, { specs: [c, { region: NULL, dt: b.dt }] }))).toEqual([b]);
  expect((await post(`${PARTITIONS}/drop`, { partitionSpecs: [a, c] })).body).toEqual({ dropped: [a], missing: [c] });
});

it('adds and replaces statistics, and leaves alone what is unknown', async () => {
  const { get, post } = await startWith([]);
  const a = spec('2026-01-01', 'a');
  const report = async (replaceStatistics, recordCount, lastFileCreationTime) => {
    const partitionStatistics = [
      { spec: a, recordCount, fileSizeInBytes: 100, fileCount: 1, lastFileCreationTime, totalBuckets: -1 },
    ];
    await post(PARTITIONS, { partitionSpecs: [a], partitionStatistics, replaceStatistics });
    return (await get(PARTITIONS)).body.partitions[0];
  };
  await report(false, 5, 2000);
  expect(await report(false, 2, 1000)).toMatchObject({
    recordCount: 7,
    fileSizeInBytes: 200,
    fileCount: 2,
    lastFileCreationTime: 2000,
  });
  expect(await report(true, -1, 1500)).toMatchObject({
    recordCount: 7,
    fileSizeInBytes: 100,
    fileCount: 1,
    lastFileCreationTime: 1500,
  });
});

it('pages by name pattern, and carries on when the page before has changed', async () => {
  const all = [spec(NULL, 'x'), ...['a', 'a:b', 'ab', 'b'].map((region) => spec('2026-01-01', region))];
  const { get, post } = await startWith(all);
  const list = (pattern, more = '') => get(`${PARTITIONS}?partitionNamePattern=${encodeURIComponent(pattern)}${more}`);
  expect(specsOf(await list(`dt=${NULL}/%`))).toEqual([all[0]]);
  expect(specsOf(await list('dt=2026-01-01/region=a'))).toEqual([all[1]]);
  expect(specsOf(await list('dt=2026-01-01/region=a%3Ab'))).toEqual([all[2]]);
  for (const pattern of ['dt=2026-01-01', 'nonsense', 'dt=2026-01-0_/%'])
    expect(specsOf(await list(pattern))).toEqual([]);

  const first = await list('dt=2026-01-01/region=a%', '&maxResults=2');
  expect(specsOf(first)).toEqual(all.slice(1, 3));
  await post(`${PARTITIONS}/drop`, { partitionSpecs: [all[1]] });
  const second = await list('dt=2026-01-01/region=a%', `&maxResults=2&pageToken=${first.body.nextPageToken}`);
  expect([specsOf(second), second.body.nextPageToken]).toEqual([[all[3]], null]);
});

const leaf = (name, operation, ...literals) => ({
  kind: 'LEAF',
  transform: { name: 'FIELD_REF', fieldRef: { index: 0, name, type: 'any' } },
  function: operation,
  literals,
});

it('filters by type, and passes over what it does not understand', async () => {
  const all = [spec('20656', "it's"), spec('2026-07-23', 'b')];
  const { post } = await startWith(all);
  const filtered = async (filter) =>
    specsOf(await post(`${PARTITIONS}/list-by-filter`, { filter, maxResults: null, pageToken: null }));
  expect(await filtered(JSON.stringify(leaf('dt', 'EQUAL', [2026, 7, 22])))).toEqual([all[0]]);
  expect(await filtered(JSON.stringify(leaf('region', 'NOT_IN', "it's")))).toEqual([all[1]]);
  for (const filter of ['{', 'null', JSON.stringify(leaf('id', 'EQUAL', 1))])
    expect(await filtered(filter)).toEqual(all);
});

it('never filters out a partition that the predicate keeps', async () => {
  const rows = ['1', '01', '2', '10', NULL].flatMap((n) => ['a', "b'", ' ', NULL].map((s) => ({ n, s })));
  const fields = [
    { name: 'id', type: 'INT' },
    { name: 'n', type: 'INT' },
    { name: 's', type: 'STRING' },
  ];
  const { post } = await startWith(rows, { fields, partitionKeys: ['n', 's'] });
  const tests = {
    EQUAL: (v, [a]) => v === a,
    NOT_EQUAL: (v, [a]) => v !== a,
    LESS_THAN: (v, [a]) => v < a,
    GREATER_OR_EQUAL: (v, [a]) => v >= a,
    IN: (v, list) => list.includes(v),
    NOT_IN: (v, list) => !list.includes(v),
    BETWEEN: (v, [a, b]) => v >= a && v <= b,
    NOT_BETWEEN: (v, [a, b]) => v < a || v > b,
    STARTS_WITH: (v, [a]) => String(v).startsWith(a),
    IS_NULL: () => false,
    IS_NOT_NULL: () => true,
  };
  const holds = (node, row) => {
    if (node.children) return node.children[node.function === 'AND' ? 'every' : 'some']((child) => holds(child, row));
    const { name } = node.transform.fieldRef;
    if (row[name] === NULL || row[name].trim() === '') return node.function === 'IS_NULL';
    return tests[node.function](name === 'n' ? Number(row.n) : row.s, node.literals);
  };
  const leafOf = (name, value) =>
    fc
      .tuple(fc.constantFrom(...Object.keys(tests)), value, value)
      .map(([operation, a, b]) => leaf(name, operation, ...(/IN$|BETWEEN/.test(operation) ? [a, b] : [a])));
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 3 },
      leafOf('n', fc.constantFrom(-1, 1, 2, 9)),
      leafOf('s', fc.constantFrom('a', "b'", '', NULL)),
      fc.record({
        kind: fc.constant('COMPOUND'),
        function: fc.constantFrom('AND', 'OR'),
        children: fc.tuple(tie('node'), tie('node')),
      }),
    ),
  }));
  let narrowed = 0;
  const property = fc.asyncProperty(node, async (predicate) => {
    const found = specsOf(await post(`${PARTITIONS}/list-by-filter`, { filter: JSON.stringify(predicate) }));
    expect(found).toEqual(expect.arrayContaining(rows.filter((row) => holds(predicate, row))));
    narrowed += Number(found.length < rows.length);
  });
  await fc.assert(property, { seed: 4, numRuns: 150 });
  expect(narrowed).toBeGreaterThan(50);
});

it('gives a location of its own as the option path', async () => {
  const { get, client, lake } = await startWith([spec('2026-01-01', 'a'), spec('2026-01-01', 'b')]);
  const statement = `ALTER TABLE t PARTITION (dt = '2026-01-01', region = 'b') SET LOCATION '${lake}'`;
  await client.runSql({ statement });
  expect((await get(PARTITIONS)).body.partitions.map(({ options }) => options)).toEqual([undefined, { path: lake }]);
});
