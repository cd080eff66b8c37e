import { inspect } from 'node:util';
import { expect, it } from 'vitest';
import { credentialsOf } from '../../../src/thrift/token-file.js';
import { connectHive, hiveTable, lockRequest } from '../../hive/support.js';
import { ANYONE, HIDDEN, READ } from './callers.js';
import { counts, hiveRows } from './hive.js';
import { startWatchedServer } from './matrix.js';
import { makers, populate } from './world.js';

/** A job's token is for HTTP only. */
const CALLERS = ANYONE.filter((who) => who !== 'job');
const show = (value) => inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });

function replaceIn(value, replace) {
  if (typeof value === 'string') return replace(value);
  if (Array.isArray(value)) return value.map((item) => replaceIn(item, replace));
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceIn(item, replace)]));
}

it('answers every role as documented on every method of the Hive port', async () => {
  const { server, seen, changedRows } = await startWatchedServer({ hive: { port: 0 } });
  const { service, uri } = server.services.hive;
  await populate(server);
  const clients = { stranger: await connectHive(uri()) };
  for (const user of CALLERS.slice(1)) {
    const { token } = await server.admin.createToken({ user, admin: user === 'root', hive: true });
    clients[user] = await connectHive(uri(), { credentials: credentialsOf(token) });
  }
  await clients.root.lock(lockRequest('sales', 'known_files'));
  const make = {
    ...makers(server),
    hiveTable: (name) => clients.root.create_table({ table: hiveTable(name, { dbName: 'sales' }) }),
    async analyzed(tableName) {
      await make.files(tableName);
      const of = (partName) => ({
        statsDesc: { dbName: 'sales', tableName, isTblLevel: !partName, partName },
        statsObj: [counts],
      });
      await clients.root.set_aggr_stats_for({ request: { statistics: [of(), of('k=a')] } });
    },
    hiveLock: async (name, client) => (await client.lock(lockRequest('sales', name))).id,
  };
  let count = 0;

  async function fill(template, who) {
    const values = {};
    for (const [, kind] of show(template).matchAll(/\{(\w+)\}/g)) {
      if (kind in values) continue;
      const name = `${kind.toLowerCase()}${++count}`;
      const made = await make[kind](name, clients[who]);
      values[kind] = ['string', 'bigint'].includes(typeof made) ? made : name;
    }
    return replaceIn(template, (text) => values[/^\{(\w+)\}$/.exec(text)?.[1]] ?? text);
  }

  for (const [method, allowed, template = {}, { fails, shows = {} } = {}] of hiveRows) {
    const send = async (who, args) => {
      const reply = await clients[who][method](args).then(show, ({ message }) => `failed: ${message}`);
      const leaks = Object.keys(HIDDEN).filter(
        (text) => !HIDDEN[text].includes(who) && reply.includes(text) && !show(template).includes(text),
      );
      expect.soft(leaks, `${method} as ${who} shows too much: ${reply}`).toEqual([]);
      return reply;
    };

    const args = await fill(template, 'root');
    const before = await changedRows();
    seen.storageCalls = 0;
    for (const who of CALLERS.filter((caller) => !allowed.includes(caller))) {
      const refusal = who === 'stranger' ? /^failed: .*needs a sign-in/ : /^failed: .*(lacks the role|another user's)/;
      expect.soft(await send(who, args), `${method} as ${who}`).toMatch(refusal);
    }
    expect.soft([await changedRows(), seen.storageCalls], `${method}: a refusal did something`).toEqual([before, 0]);

    for (const who of CALLERS.filter((caller) => allowed.includes(caller))) {
      const reply = await send(who, allowed === READ ? args : await fill(template, who));
      expect.soft(reply, `${method} as ${who}`).toMatch(fails ? new RegExp(`^failed: .*${fails}`) : /^(?!failed: )/);
      for (const [text, viewers] of Object.entries(shows)) {
        expect.soft(reply.includes(text), `${method} as ${who} shows ${text}`).toBe(viewers.includes(who));
      }
    }
  }
  const covered = hiveRows.map(([method]) => method);
  expect(
    service.methodNames.filter((method) => !covered.includes(method)),
    'methods that have no row',
  ).toEqual([]);
}, 280_000);
