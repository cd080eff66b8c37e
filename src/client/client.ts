import type { z } from 'zod';
import { invalid, isErrorType, LakewardenError, messageOf, unavailable } from '../model/errors.js';
import { api } from './api.js';
import { type Endpoint, hasBody, pathFields, WARDEN_PREFIX } from './endpoint.js';
import type { CloudEvent, EventQuery } from './endpoints/events.js';
import { type FollowOptions, followEvents } from './follow-events.js';

export interface ClientOptions {
  /** The server, such as `http://127.0.0.1:8090`. */
  readonly url: string;
  readonly token?: string;
}

export interface CallOptions {
  readonly signal?: AbortSignal;
}

type Method<E extends Endpoint> = (
  input: z.input<E['input']>,
  options?: CallOptions,
) => E extends { stream: true } ? AsyncIterable<z.output<E['output']>> : Promise<z.output<E['output']>>;

/** A method for each route of `/warden/v1`, named as its `operationId`. Failures are `LakewardenError`s. */
export type Client = { readonly [Name in keyof typeof api]: Method<(typeof api)[Name]> } & {
  /** Each event once, oldest first and without end, across restarts of the server. By default it starts at `now`. */
  readonly followEvents: (query?: EventQuery, options?: FollowOptions) => AsyncIterable<CloudEvent>;
};

type Input = Readonly<Record<string, unknown>>;

function toError(body: unknown, fallback: string): LakewardenError {
  const { type, message } = (body as { error?: { type?: unknown; message?: unknown } } | null)?.error ?? {};
  return typeof type === 'string' && typeof message === 'string'
    ? new LakewardenError(isErrorType(type) ? type : 'internal', message)
    : unavailable(fallback);
}

async function send(
  { url, token }: ClientOptions,
  endpoint: Endpoint,
  input: Input,
  { signal }: CallOptions,
): Promise<Response> {
  const inPath = pathFields(endpoint);
  const rest = Object.entries(input).filter(([field, value]) => value !== undefined && !inPath.includes(field));
  const path = endpoint.path.replace(/:(\w+)/g, (_, field: string) => {
    const value = String(input[field] ?? '');
    // A URL would drop these segments, and so reach another route.
    if (/^\.{0,2}$/.test(value)) throw invalid(`'${value}' is not a usable ${field}`);
    return encodeURIComponent(value);
  });
  const query = hasBody(endpoint)
    ? ''
    : `?${new URLSearchParams(rest.map(([field, value]): [string, string] => [field, String(value)]))}`;
  let response: Response;
  try {
    response = await fetch(`${url.replace(/\/+$/, '')}${WARDEN_PREFIX}${path}${query}`, {
      method: endpoint.method,
      headers: { 'content-type': 'application/json', ...(token ? { authorization: `Bearer ${token}` } : {}) },
      body: hasBody(endpoint) ? JSON.stringify(Object.fromEntries(rest)) : undefined,
      signal,
    });
  } catch (error) {
    signal?.throwIfAborted();
    throw unavailable(`Cannot reach Lakewarden at ${url}: ${messageOf(error)}`, error);
  }
  if (response.ok) return response;
  throw toError(
    await response.json().catch(() => null),
    `${url} answered ${response.status}, and not as Lakewarden does`,
  );
}

/** Runs the reading of a reply, which fails if the server goes away or is something else. */
async function reading<T>(url: string, { signal }: CallOptions, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    signal?.throwIfAborted();
    throw unavailable(`The reply from ${url} cannot be read: ${messageOf(error)}`, error);
  }
}

async function call(client: ClientOptions, endpoint: Endpoint, input: Input, options: CallOptions): Promise<unknown> {
  const response = await send(client, endpoint, input, options);
  return reading(client.url, options, () => response.json());
}

async function* stream(
  client: ClientOptions,
  endpoint: Endpoint,
  input: Input,
  options: CallOptions,
): AsyncIterable<unknown> {
  const { body } = await send(client, endpoint, input, options);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) return;
  try {
    for (let rest = ''; ; ) {
      const { done, value } = await reading(client.url, options, () => reader.read());
      if (done) return;
      const lines = (rest + value).split('\n');
      rest = lines.pop() ?? '';
      for (const item of lines.filter(Boolean).map((line) => JSON.parse(line))) {
        if (typeof item.error === 'object') throw toError(item, 'The reply ended in an error');
        yield item;
      }
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}

export function createClient(client: ClientOptions): Client {
  if (!/^https?:\/\/[^/]/i.test(client.url))
    throw invalid(`'${client.url}' is not a URL such as http://127.0.0.1:8090`);
  const methods = Object.entries<Endpoint>(api).map(([name, endpoint]) => [
    name,
    (input: Input = {}, options: CallOptions = {}) =>
      (endpoint.stream ? stream : call)(client, endpoint, input, options),
  ]);
  const routes: Omit<Client, 'followEvents'> = Object.fromEntries(methods);
  return { ...routes, followEvents: (query, options) => followEvents(routes.listEvents, query, options) };
}
