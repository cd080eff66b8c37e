import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { sql } from 'kysely';
import { expect } from 'vitest';
import { startSecuredServer } from '../../support/secured.js';
import { ANYONE, HIDDEN } from './callers.js';
import { makers, populate } from './world.js';

interface Expectations {
  /** For those who are allowed, where it is not 2xx. */
  status?: number;
  /** Text that the reply holds for exactly these of the allowed callers. */
  shows?: Record<string, string[]>;
  headers?: Record<string, string>;
}

/** A valid request, such as `GET /tables/{files}`, and who may make it. world.ts lists what can stand in braces. */
export type Row = [request: string, allowed: string[], body?: unknown, expectations?: Expectations];

export interface Section {
  /** Every row is sent below each of these, where the path allows. */
  spellings(path: string): string[];
  /** What a refusal's body looks like. */
  refusal(status: 401 | 403): object;
  rows: Row[];
}

/** A server that tells its routes, and what each request reached and touched. */
export async function startWatchedServer(settings = {}) {
  const seen = { routes: new Set<string>(), route: undefined, storageCalls: 0 };
  const watch = ({ fastify }) => {
    fastify.addHook('onRoute', ({ method, url }) => {
      // A wildcard answers every method alike.
      for (const each of url.endsWith('*') ? ['*'] : [method].flat()) seen.routes.add(`${each} ${url}`);
    });
    fastify.addHook('onRequest', async ({ method, routeOptions: { url } }) => {
      seen.route = url && `${url.endsWith('*') ? '*' : method} ${url}`;
    });
  };
  const wrapStorage = (storage) =>
    new Proxy(storage, {
      get(target, key) {
        if (typeof target[key] !== 'function') return target[key];
        return (...args) => {
          seen.storageCalls++;
          return target[key](...args);
        };
      },
    });
  subscribe('fastify.initialization', watch);
  const server = await startSecuredServer(settings, { wrapStorage }).finally(() =>
    unsubscribe('fastify.initialization', watch),
  );
  // With no background work, every change is a request's own, and no job is launched.
  await server.services.tasks.stop();
  server.catalog.reclaimer.settle = async () => {};
  const changedRows = () =>
    server.services.db.transaction(async (tx) => (await sql`select total_changes() as n`.execute(tx.sql)).rows[0].n);
  return { server, seen, changedRows };
}

/** Sends every row as every caller, and fails unless the rows reach all the routes that `covers` picks. */
export async function checkMatrix({ spellings, refusal, rows }: Section, covers: (url: string) => boolean) {
  const { server, seen, changedRows } = await startWatchedServer();
  const callers = await populate(server);
  const make = makers(server);
  const reached = new Set();
  let count = 0;

  async function fill(template: string, caller) {
    const values = {};
    for (const [, kind] of template.matchAll(/\{(\w+)\}/g)) {
      if (kind in values) continue;
      const name = `${kind.toLowerCase()}${++count}`;
      const made = await make[kind](name, caller);
      values[kind] = typeof made === 'string' ? made : name;
    }
    return JSON.parse(template.replace(/\{(\w+)\}/g, (_, kind) => values[kind]));
  }

  async function checkRow(method: string, path: string, [, allowed, body, { status, shows = {}, headers } = {}]: Row) {
    const template = JSON.stringify({ path, body });
    const send = async (who, request) => {
      const reply = await server.request(method, request.path, request.body, { ...callers[who].headers, ...headers });
      const what = `${method} ${path} as ${who}: ${reply.text.slice(0, 200)}`;
      expect.soft(seen.route, `${what}: the row has no route`).toBeDefined();
      reached.add(seen.route);
      const leaks = Object.keys(HIDDEN).filter(
        (text) => !HIDDEN[text].includes(who) && reply.text.includes(text) && !template.includes(text),
      );
      expect.soft(leaks, `${what}: the reply shows too much`).toEqual([]);
      return { ...reply, what };
    };

    let request = await fill(template, {});
    const before = await changedRows();
    for (const who of ANYONE.filter((caller) => !allowed.includes(caller))) {
      seen.storageCalls = 0;
      const reply = await send(who, request);
      const expected = who === 'stranger' ? 401 : 403;
      expect
        .soft({ status: reply.status, body: reply.body, storageCalls: seen.storageCalls }, reply.what)
        .toMatchObject({
          status: expected,
          body: method === 'HEAD' ? undefined : refusal(expected),
          storageCalls: 0,
        });
    }
    expect.soft(await changedRows(), `${method} ${path}: a refused request changed something`).toBe(before);

    for (const who of allowed) {
      if (method !== 'GET' && method !== 'HEAD') request = await fill(template, callers[who]);
      const reply = await send(who, request);
      expect.soft(String(reply.status), reply.what).toMatch(status ? String(status) : /^2/);
      for (const [text, viewers] of Object.entries(shows)) {
        expect.soft(reply.text.includes(text), `${reply.what}: shows ${text}`).toBe(viewers.includes(who));
      }
    }
  }

  for (const row of rows) {
    const [method, path] = row[0].split(' ');
    for (const spelling of spellings(path)) await checkRow(method, spelling, row);
  }
  const routes = [...seen.routes].filter((route) => covers(route.split(' ')[1]));
  expect(routes).not.toEqual([]);
  expect(
    routes.filter((route) => !reached.has(route)),
    'routes that have no row',
  ).toEqual([]);
}
