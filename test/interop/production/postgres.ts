// What may stand between a server and PostgreSQL.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmod, writeFile } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { startProgram } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { postgresUrl } from '../../support/interop.js';

export async function query(url: string, text: string, values: unknown[] = []) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** A whole database, since a pooler does not pass on the option that would choose a schema. */
export async function newDatabase(): Promise<string> {
  const url = new URL(postgresUrl());
  url.pathname = `test_${randomUUID().replaceAll('-', '')}`;
  await query(postgresUrl(), `create database ${url.pathname.slice(1)}`);
  return url.href;
}

function withPort(target: string, port: number): string {
  const url = new URL(target);
  url.port = String(port);
  return url.href;
}

/** A real PgBouncer with its defaults, but for `settings`. Returns the URL of `target` through it. */
export async function startPgBouncer(target: string, settings: Record<string, string> = {}): Promise<string> {
  const [folder, { port: far, username }] = [await tempFolder(), new URL(target)];
  await chmod(folder, 0o755);
  const spare = createServer().listen(0, '127.0.0.1');
  await once(spare, 'listening');
  const { port } = spare.address();
  await once(spare.close(), 'close');
  const all = { listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any', ...settings };
  const lines = Object.entries(all).map(([key, value]) => `${key} = ${value}`);
  const file = join(folder, 'pgbouncer.ini');
  await writeFile(
    file,
    ['[databases]', `* = host=127.0.0.1 port=${far} user=${username}`, '[pgbouncer]', ...lines, ''].join('\n'),
  );
  // It refuses to run as root, and Debian keeps it off other users' PATH.
  const user = process.getuid() === 0 ? ['--user', 'nobody'] : [];
  const { output, ended } = startProgram('pgbouncer', [...user, file], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  await Promise.race([
    expect.poll(() => output.stderr).toContain('process up'),
    ended.then(() => Promise.reject(new Error(`PgBouncer ended: ${output.stderr}`))),
  ]);
  return withPort(target, port);
}

/** A network that can lose all that its connections carry, without closing them. */
export async function startNetwork(target: string) {
  const links = new Set<{ silent: boolean; sockets: Socket[] }>();
  const network = {
    url: '',
    /** New connections are silent from the start. */
    down: false,
    /** Sees each batch of statements on its way, before it is passed on. */
    onSend: (_text: string): void => {},
    /** The connections that are open now stay silent for good. */
    silence(): void {
      for (const link of links) link.silent = true;
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(target).port), noDelay: true });
    const link = { silent: network.down, sockets: [near, far] };
    links.add(link);
    near.on('data', (chunk) => link.silent || network.onSend(chunk.toString('latin1')));
    for (const [from, to] of [link.sockets, link.sockets.toReversed()]) {
      from.on('data', (chunk) => link.silent || to.write(chunk));
      from.on('error', () => {}).on('close', () => link.silent || to.end());
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const { sockets } of links) for (const socket of sockets) socket.destroy();
  });
  network.url = withPort(target, server.address().port);
  return network;
}
