// Loopback proxies that ask, for each message of a server, what should go wrong with it. local-hooks.cjs asks here too.
import { once } from 'node:events';
import { createServer as createHttpServer, request } from 'node:http';
import { connect, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { keyOf } from './store.js';

/**
 * - `fail`, `hang`: the service never gets the message, and the sender gets an error, or nothing.
 * - `lose`, `mute`: the service acts, and the sender's connection breaks, or stays silent.
 * - `late`: the service gets it up to `LATE_MS` later, even if the sender has given up or died.
 * - `cut`, `short` (HTTP): half of the reply arrives, or a sound first page of a listing whose next page fails.
 */
export type Fault = 'fail' | 'hang' | 'lose' | 'mute' | 'late' | 'cut' | 'short';
export type Service = 'database' | 'storage' | 'allocator';

export interface Message {
  service: Service;
  /** `query`, `commit` or `saved commit`; `list`, `read`, `write` or `delete`; `allocate` or `release`. */
  kind: string;
  /** The files that it is about. */
  keys?: string[];
  body: string;
  /** Tells one database session from another. */
  session?: Socket;
}

export interface Interceptor {
  decide(message: Message): Fault | undefined;
  /** Runs just before the storage or the allocator gets a message. */
  witness?(message: Message): Promise<void>;
}

export const LATE_MS = 1700;
const NO_NEXT_PAGE = 'no-next-page';

async function listen(server, target: string): Promise<string> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const url = new URL(target);
  url.port = String(server.address().port);
  return url.href;
}

/** A commit may bring its whole transaction along, of which the database then knows nothing yet. */
export const unansweredCommits = new Set<Promise<unknown>>();

/** The driver sends a batch of statements and waits for its reply, so a chunk of the stream stands for a batch. */
export function proxyDatabase(target: string, interceptor: Interceptor): Promise<string> {
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(target).port), noDelay: true });
    let broken: Fault | undefined;
    let queue: Promise<unknown> = Promise.resolve();
    let answered = () => {};
    far.on('data', () => answered()).on('close', () => answered());
    near.on('data', (chunk) => {
      if (broken) return;
      const body = chunk.toString('latin1');
      const kind = body.includes('\0commit\0') ? 'commit' : 'query';
      const fault = interceptor.decide({ service: 'database', kind, body, session: near });
      broken = fault;
      // PostgreSQL ends an idle transaction at the server's time limit, so a late statement comes sooner than that.
      if (fault === 'fail' || fault === 'late') near.destroy();
      if (fault === 'fail' || fault === 'hang') return;
      queue = queue.then(() => fault === 'late' && sleep(LATE_MS / 2)).then(() => far.write(chunk));
      if (kind !== 'commit' || far.closed) return;
      const answer = new Promise<void>((resolve) => {
        answered = resolve;
      }).then(() => unansweredCommits.delete(answer));
      unansweredCommits.add(answer);
    });
    far.on('data', (chunk) => {
      if (broken === 'lose') near.destroy();
      else if (!broken) near.write(chunk);
    });
    near.on('error', () => {}).on('close', () => queue.then(() => far.end()));
    far.on('error', () => {}).on('close', () => broken || near.end());
  });
  return listen(server, target);
}

function kindOf(service: Service, method: string, path: string): string {
  if (service === 'allocator') return path.slice(1);
  if (method === 'DELETE' || /[?&]delete\b/.test(path)) return 'delete';
  if (method === 'PUT') return 'write';
  return path.includes('list-type=') ? 'list' : 'read';
}

function firstHalfOf(listing: string): string {
  const entry = /<(Contents|CommonPrefixes)>.*?<\/\1>/g;
  const kept = Math.floor((listing.match(entry)?.length ?? 0) / 2);
  let seen = 0;
  return listing
    .replace(entry, (text) => (seen++ < kept ? text : ''))
    .replace(/<KeyCount>\d+/, `<KeyCount>${kept}`)
    .replace(
      '<IsTruncated>false</IsTruncated>',
      `<IsTruncated>true</IsTruncated><NextContinuationToken>${NO_NEXT_PAGE}</NextContinuationToken>`,
    );
}

export function proxyHttp(service: Service, target: string, interceptor: Interceptor): Promise<string> {
  async function relay(incoming, outgoing) {
    const { method, url: path, headers } = incoming;
    const sent = await buffer(incoming);
    const key = decodeURIComponent(path.replace(/^\/[^/?]+\/?|\?.*/g, ''));
    const keys = key ? [key] : (sent.toString().match(/(?<=<Key>)[^<]+/g) ?? []);
    const message = { service, kind: kindOf(service, method, path), keys, body: sent.toString() };
    const fault = path.includes(NO_NEXT_PAGE) ? 'fail' : interceptor.decide(message);
    if (fault === 'fail') return outgoing.writeHead(503).end();
    if (fault === 'hang') return;
    if (fault === 'late') await sleep(LATE_MS);
    await interceptor.witness?.(message);
    const [reply] = await once(request(target, { method, path, headers }).end(sent), 'response');
    let body = await buffer(reply);
    if (fault === 'mute') return;
    if (fault === 'lose') return outgoing.destroy();
    const { 'transfer-encoding': _, ...replyHeaders } = reply.headers;
    if (fault === 'short' && message.kind === 'list') body = Buffer.from(firstHalfOf(body.toString()));
    if (method !== 'HEAD') replyHeaders['content-length'] = body.length;
    outgoing.writeHead(reply.statusCode, replyHeaders);
    if (fault === 'cut') outgoing.write(body.subarray(0, body.length >> 1), () => outgoing.destroy());
    else outgoing.end(body);
  }
  const server = createHttpServer((incoming, outgoing) => relay(incoming, outgoing).catch(() => outgoing.destroy()));
  return listen(server, target);
}

/** A disk that hangs has no time limit, so a fault that would keep the server waiting is an error at once. */
const HOOK_ANSWERS = { fail: 'f', hang: 'f', lose: 'l', mute: 'l' };

export function answerHooks(pipe: Socket, interceptor: Interceptor): void {
  const ignore = () => {};
  createInterface(pipe.on('error', ignore))
    .on('error', ignore)
    .on('line', async (line) => {
      const { service, kind, path } = JSON.parse(line);
      // With each file, the server deletes the checksum that Hadoop may have left beside it.
      const message = { service, kind, keys: path.endsWith('.crc') ? [] : [keyOf(path)], body: '' };
      const answer = HOOK_ANSWERS[interceptor.decide(message)] ?? '-';
      if (answer !== 'f' && service === 'storage') await interceptor.witness?.(message);
      pipe.write(answer);
    });
}
