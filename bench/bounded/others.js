// The other users of a server that is busy with something large.
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'lossless-json';
import { report, residentMegabytes, time } from '../support.js';

export const SCHEMA = { type: 'struct', fields: [{ id: 1, name: 'id', type: 'long', required: false }] };
const LEASE = 3000;

export async function call(url, body) {
  const init = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: stringify(body) };
  const response = await fetch(url, init);
  const text = await response.text();
  if (!response.ok) throw new Error(`${url}: ${text}`);
  return text;
}

/** Runs `work` beside loads, commits and creates, and a lock with a short lease, and reports how those fared. */
export async function beside({ url, client, pid }, label, work) {
  const name = `other_${crypto.randomUUID().slice(0, 8)}`;
  await client.createSchema({ name });
  const tables = `${url}/iceberg/v1/namespaces/${name}/tables`;
  for (const table of ['busy', 'locked']) await call(tables, { name: table, schema: SCHEMA });
  const lock = await client.acquireLock({ table: `${name}.locked`, leaseMs: LEASE });
  let lost = 0;
  const lose = (error) => {
    if (error.type !== 'conflict') throw error;
    lost = 1;
  };
  const requests = {
    load: () => call(`${tables}/busy`),
    commit: (n) => call(`${tables}/busy`, { updates: [{ action: 'set-properties', updates: { n: String(n) } }] }),
    create: (n) => call(tables, { name: `t${n}`, schema: SCHEMA }),
    renewal: () => client.renewLock({ id: lock.id }).catch(lose),
  };
  // The first request of a kind loads and compiles its code.
  for (const request of Object.values(requests)) await request('_first');
  const longest = {};
  let working = true;
  const repeat = async ([kind, request]) => {
    for (let n = 0; n === 0 || working; n++) {
      longest[kind] = Math.max(longest[kind] ?? 0, await time(() => request(n)));
      await sleep(kind === 'load' ? 20 : 200);
    }
  };
  const others = Object.entries(requests).map(repeat);
  const end = () => {
    working = false;
  };
  const [took] = await Promise.all([time(work).finally(end), ...others]);
  if (!(await client.releaseLock({ id: lock.id })).released) lost = 1;

  const detail = Object.entries(longest).map(([kind, wait]) => `${kind} ${Math.round(wait)} ms`);
  report(label, took / 1000, { unit: 's' });
  report('  longest other request', Math.max(...Object.values(longest)), {
    unit: 'ms',
    atMost: 250,
    detail: detail.join(', '),
  });
  report('  locks lost', lost, { unit: 'locks', atMost: 0 });
  report("  the server's peak memory", await residentMegabytes(pid, 'VmHWM'), { unit: 'MB', atMost: 512 });
}
