import { createHmac } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import type { CloudEvent } from '../../client/endpoints/events.js';
import { codeOf, messageOf } from '../../model/errors.js';
import { formatDuration } from '../../support/duration.js';
import { forEachInParallel } from '../../support/parallel.js';
import { lanesOf } from './lanes.js';
import type { Outgoing, Receiver } from './receiver.js';
import type { WebhookSettings } from './webhook-settings.js';

/** No request starts later than this into a call, so that the progress of a slow receiver is saved as it goes. */
const ROUND_MS = 1000;
const CONTENT_TYPE = 'application/cloudevents+json; charset=utf-8';

/** The headers of the Standard Webhooks scheme. While a secret is being replaced, there is a signature for each. */
function signedHeaders(keys: readonly Buffer[], id: string, body: string): string[] {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const sign = (key: Buffer): string => createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  const signatures = keys.map((key) => `v1,${sign(key)}`).join(' ');
  return ['webhook-id', id, 'webhook-timestamp', timestamp, 'webhook-signature', signatures];
}

/** Posts each event to a URL. It uses `node:http`, since `fetch` takes several times the CPU from commits. */
export class Webhook implements Receiver {
  readonly kind = 'webhook';
  readonly name: string;
  readonly target: string;
  readonly actions: readonly string[] | undefined;
  readonly #settings: WebhookSettings;
  readonly #agent: http.Agent;
  readonly #request: http.RequestOptions;
  /** Names and values in turn. Node sends such a list with less work than an object, but adds no host or length. */
  readonly #headers: readonly string[];

  constructor(name: string, settings: WebhookSettings) {
    const url = new URL(settings.url);
    this.name = name;
    this.target = url.origin;
    this.actions = settings.types;
    this.#settings = settings;
    this.#agent = new (url.protocol === 'https:' ? https : http).Agent({ keepAlive: true });
    const { protocol, hostname, port, path } = urlToHttpOptions(url);
    this.#request = { protocol, hostname, port, path, method: 'POST', agent: this.#agent };
    this.#headers = ['host', url.host, 'content-type', CONTENT_TYPE, 'user-agent', 'lakewarden'];
  }

  async send(events: readonly Outgoing[], accept: (sent: Outgoing) => void, signal: AbortSignal): Promise<void> {
    const roundEnds = performance.now() + ROUND_MS;
    const hangUp = (): void => this.#agent.destroy();
    signal.addEventListener('abort', hangUp);
    try {
      await forEachInParallel(lanesOf(events), this.#settings.concurrency, async (lane) => {
        for (const outgoing of lane) {
          if (performance.now() > roundEnds) return;
          await this.#deliver(outgoing.event, signal);
          accept(outgoing);
        }
      });
    } finally {
      signal.removeEventListener('abort', hangUp);
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  async #deliver(event: CloudEvent, signal: AbortSignal): Promise<void> {
    try {
      let status: number | undefined;
      while (status === undefined) {
        signal.throwIfAborted();
        status = await this.#post(event);
      }
      if (status < 200 || status > 299) throw new Error(`it answered HTTP ${status}`);
    } catch (error) {
      throw new Error(`${event.type} ${event.id} was not delivered: ${messageOf(error)}`, { cause: error });
    }
  }

  /** The reply's status. Undefined if the receiver had closed a connection that was kept, which is no failure. */
  #post(event: CloudEvent): Promise<number | undefined> {
    const { secret, timeout } = this.#settings;
    const body = JSON.stringify(event);
    const length = String(Buffer.byteLength(body));
    const headers = [...this.#headers, 'content-length', length, ...signedHeaders(secret, event.id, body)];
    return new Promise((resolve, reject) => {
      // The agent decides between HTTP and HTTPS. No redirect is followed, so events go only where they were meant to.
      const request = http.request({ ...this.#request, headers });
      const timer = setTimeout(
        () => request.destroy(new Error(`it did not answer in ${formatDuration(timeout)}`)),
        timeout,
      );
      let status: number | undefined;
      request.on('response', (response) => {
        status = response.statusCode;
        // The body means nothing, but the connection can be used again only once it has been read.
        response.resume();
      });
      request.on('error', (error) => {
        if (status === undefined && !(request.reusedSocket && codeOf(error) === 'ECONNRESET')) reject(error);
      });
      request.on('close', () => {
        clearTimeout(timer);
        resolve(status);
      });
      request.end(body);
    });
  }
}
