import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { onTestFinished } from 'vitest';

export const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;

/** A status, or `hang` for no answer, or `reset` to cut the connection. */
export type Answer = number | 'hang' | 'reset';

/** A webhook's other end. The published `standardwebhooks` library checks each signature. */
export async function startReceiver({ secret = newSecret(), tls = undefined } = {}) {
  const receiver = {
    /** Every request that was well signed: `{ event, body, headers, path, answer }`. */
    requests: [],
    /** The events that it answered with a 2xx, repeats included. */
    accepted: [],
    /** Why signatures were refused. */
    refusals: [],
    answer: (_event): Answer | Promise<Answer> => 204,
    settings: { url: '', secret },
  };
  const listener = async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    let event: unknown;
    try {
      event = new Webhook(secret).verify(body, request.headers);
    } catch (error) {
      receiver.refusals.push(error.message);
      return void response.writeHead(401).end();
    }
    const answer = await receiver.answer(event);
    receiver.requests.push({ event, body, headers: request.headers, path: request.url, answer });
    if (answer === 'reset') request.socket.destroy();
    if (typeof answer !== 'number') return;
    if (answer < 300) receiver.accepted.push(event);
    response.writeHead(answer, { location: '/elsewhere' }).end();
  };
  const server = (tls ? createTlsServer(tls, listener) : createServer(listener)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  receiver.settings.url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}/hook?key=hunter2`;
  return receiver;
}
