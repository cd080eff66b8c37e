// The four operations, as requests that any Iceberg REST server takes.
import { randomUUID } from 'node:crypto';
import { stringify } from 'lossless-json';

const CONNECTIONS = 16;
const TABLES = 100;
const SNAPSHOTS = 10;

const fields = Array.from({ length: 20 }, (_, i) => ({ id: i + 1, name: `c${i}`, type: 'string', required: false }));
const counts = ['added-data-files', 'added-records', 'added-files-size', 'changed-partition-count', 'total-records'];
const totals = ['files-size', 'data-files', 'delete-files', 'position-deletes', 'equality-deletes'];
const summary = Object.fromEntries([...counts, ...totals.map((name) => `total-${name}`)].map((key) => [key, '12345']));

/** Ids of 19 digits, as engines make them. */
const idOf = (n) => 2n ** 62n + BigInt(n);

function addSnapshot(n) {
  const snapshot = {
    'snapshot-id': idOf(n),
    'parent-snapshot-id': n > 1 ? idOf(n - 1) : undefined,
    'sequence-number': n,
    'timestamp-ms': Date.now(),
    'manifest-list': `/lake/warehouse/default/orders/metadata/snap-${idOf(n)}-1-${randomUUID()}.avro`,
    summary: { operation: 'append', ...summary },
  };
  return { action: 'add-snapshot', snapshot };
}

const setMain = (n) => ({ action: 'set-snapshot-ref', 'ref-name': 'main', type: 'branch', 'snapshot-id': idOf(n) });

/** With a short metadata log, a table soon stops growing, so the faster server does not get the larger tables. */
export const newTable = (name) => ({
  name,
  schema: { type: 'struct', fields },
  properties: { 'write.metadata.previous-versions-max': '10' },
});

export function firstCommit(snapshots) {
  const updates = [...Array.from({ length: snapshots }, (_, i) => addSnapshot(i + 1)), setMain(snapshots)];
  return { requirements: [], updates };
}

/** Appends a snapshot to `last` and expires the oldest, so that their number stays the same. */
export function nextCommit(last, snapshots) {
  const requirements = [{ type: 'assert-ref-snapshot-id', ref: 'main', 'snapshot-id': idOf(last) }];
  const expire = { action: 'remove-snapshots', 'snapshot-ids': [idOf(last + 1 - snapshots)] };
  return { requirements, updates: [addSnapshot(last + 1), setMain(last + 1), expire] };
}

/** A GET, or with a body a POST. */
export async function call(url, body, token) {
  const headers = {
    ...(body && { 'content-type': 'application/json' }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
  const response = await fetch(url, { headers, ...(body && { method: 'POST', body: stringify(body) }) });
  if (!response.ok) throw new Error(`${url}: ${await response.text()}`);
  return response.json();
}

/** Fills a server, and returns the users of each operation, and a check that what it acknowledged is there. */
export async function prepareWorkload({ url, root, token }) {
  const send = (path, body) => call(url + path, body, token);
  const tablesOf = (namespace) => `${root}/namespaces/${namespace}/tables`;
  const fill = async (namespace, count) => {
    await send(`${root}/namespaces`, { namespace: [namespace] });
    const paths = Array.from({ length: count }, (_, i) => `${tablesOf(namespace)}/t${i}`);
    for (const [i, path] of paths.entries()) {
      await send(tablesOf(namespace), newTable(`t${i}`));
      await send(path, firstCommit(SNAPSHOTS));
    }
    return paths;
  };
  const [read, written] = [await fill('read', TABLES), await fill('written', CONNECTIONS), await fill('created', 0)];

  let [loads, names, created] = [0, 0, 0];
  const everyone = (user) => Array(CONNECTIONS).fill(user);
  const writers = written.map((path) => ({
    path,
    last: SNAPSHOTS,
    request() {
      return { path, token, body: stringify(nextCommit(this.last, SNAPSHOTS)) };
    },
    succeeded() {
      this.last++;
    },
  }));
  const users = {
    load: everyone({ request: () => ({ path: read[loads++ % TABLES], token }) }),
    list: everyone({ request: () => ({ path: tablesOf('read'), token }) }),
    create: everyone({
      request: () => ({ path: tablesOf('created'), token, body: JSON.stringify(newTable(`t${names++}`)) }),
      succeeded: () => created++,
    }),
    commit: writers,
  };

  async function verify() {
    const expect = (what, found, least) => {
      if (!(found >= least)) throw new Error(`${url} has ${found} ${what}, but acknowledged ${least}`);
    };
    const count = async (namespace) => (await send(tablesOf(namespace))).identifiers.length;
    expect('tables to list', await count('read'), TABLES);
    expect('new tables', await count('created'), created);
    for (const { path, last } of writers) {
      expect(`commits to ${path}`, (await send(path)).metadata['last-sequence-number'], last);
    }
  }
  return { users, verify };
}
