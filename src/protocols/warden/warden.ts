import { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import { type Endpoint, hasBody, WARDEN_PREFIX } from '../../client/endpoint.js';
import type { Caller } from '../../model/caller.js';
import { invalid } from '../../model/errors.js';
import { coerceText } from '../../support/coerce.js';
import { stringifyJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';
import type { Protocol, Routes } from '../protocol.js';
import { publicError } from '../public-error.js';
import { describeApi } from './openapi.js';

export const wardenProtocol: Protocol = {
  prefix: WARDEN_PREFIX,
  renderError: ({ status, type, message }) => ({ status, body: { error: { type, message } } }),
};

type Reply<E extends Endpoint> = Loose<z.input<E['output']>>;
/** A reply is only serialized, so it may be read-only. */
type Loose<T> = T extends (infer Item)[]
  ? readonly Loose<Item>[]
  : T extends object
    ? { readonly [K in keyof T]: Loose<T[K]> }
    : T;

type Handler<E extends Endpoint> = (
  input: z.output<E['input']>,
  caller: Caller,
) => E extends { stream: true } ? AsyncIterable<Reply<E>> : Promise<Reply<E>>;

function readInput(endpoint: Endpoint, { params, query, body = {} }: FastifyRequest): unknown {
  if (typeof body !== 'object' || body === null || Array.isArray(body)) throw invalid('The body must be a JSON object');
  const texts = Object.entries({ ...(query as object), ...(params as object) }).map(([field, value]) => {
    const schema = Object.hasOwn(endpoint.input.shape, field) ? endpoint.input.shape[field] : undefined;
    return [field, schema && typeof value === 'string' ? coerceText(schema, value) : value];
  });
  return { ...(hasBody(endpoint) ? body : {}), ...Object.fromEntries(texts) };
}

/** The first item is awaited before the status is sent, so that a refusal is an ordinary error. */
async function sendLines(
  items: AsyncIterable<unknown>,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<FastifyReply> {
  const iterator = items[Symbol.asyncIterator]();
  const first = await iterator.next();
  async function* lines(): AsyncIterable<string> {
    try {
      for (let next = first; !next.done; next = await iterator.next()) yield `${stringifyJson(next.value)}\n`;
    } catch (error) {
      yield `${stringifyJson(wardenProtocol.renderError(publicError(error, request), request).body)}\n`;
    }
  }
  const body = Readable.from(lines(), { objectMode: false }).once('close', () => iterator.return?.().catch(() => {}));
  return reply.type('application/x-ndjson').send(body);
}

/** Collects the handlers of `/warden/v1`. Unknown fields are refused, since a mistyped flag must not pass for unset. */
export class Warden {
  readonly #routes: Routes[] = [];

  handle<E extends Endpoint>(endpoint: E, handler: Handler<E>): void {
    this.#routes.push((app) => {
      let strict: z.ZodObject | undefined;
      app.route({
        method: endpoint.method,
        url: endpoint.path,
        handler: (request, reply) => {
          strict ??= endpoint.input.strict();
          const input = validate(strict, readInput(endpoint, request), 'request') as z.output<E['input']>;
          const result = handler(input, request.caller);
          return result instanceof Promise ? result : sendLines(result, request, reply);
        },
      });
    });
  }

  readonly routes: Routes = (app) => {
    app.get('/openapi.json', { config: { public: true } }, describeApi);
    for (const add of this.#routes) add(app);
  };
}
