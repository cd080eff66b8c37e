import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { invalid, messageOf, unavailable } from '../model/errors.js';
import { Channel } from './channel.js';
import { decode } from './decode.js';
import { encodeMessage, MESSAGE } from './encode.js';
import { APPLICATION_ERRORS, applicationException, type Method, ThriftException } from './method.js';
import { type Credentials, signIn } from './sasl.js';
import type { Writable } from './types.js';

export interface ClientOptions {
  /** How long the server may stay silent, in milliseconds. */
  readonly timeout?: number;
  readonly signal?: AbortSignal;
  /** Signs in with these. */
  readonly credentials?: Credentials;
  readonly tls?: ConnectionOptions;
}

const DEFAULT_PORT = 9083;
const DEFAULT_TIMEOUT = 120_000;
const REPLY_LIMITS = { bytes: 1024 ** 3, values: 50_000_000 };

/** One connection to a Metastore. Calls run one after another, in the order in which they were made. */
export class ThriftClient {
  readonly #uri: string;
  readonly #socket: Socket;
  readonly #channel: Channel;
  readonly #timeout: number;
  #sequence = 0;
  #last: Promise<unknown> = Promise.resolve();

  /** `uri` is `thrift://host:port`. */
  static async connect(
    uri: string,
    { timeout = DEFAULT_TIMEOUT, signal, credentials, tls }: ClientOptions = {},
  ): Promise<ThriftClient> {
    const url = URL.canParse(uri) ? new URL(uri) : undefined;
    if (url?.protocol !== 'thrift:' || !url.hostname) throw invalid(`'${uri}' is not a URI such as thrift://host:9083`);
    const address = { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || DEFAULT_PORT) };
    const plain = connect({ ...address, signal, noDelay: true });
    const socket = tls ? connectTls({ host: address.host, ...tls, socket: plain }) : plain;
    const client = new ThriftClient(uri, socket, timeout);
    await client.#talk(async () => {
      await once(socket, tls ? 'secureConnect' : 'connect');
      if (credentials) await signIn(client.#channel, credentials);
    });
    return client;
  }

  private constructor(uri: string, socket: Socket, timeout: number) {
    this.#uri = uri;
    this.#socket = socket;
    this.#channel = new Channel(socket, REPLY_LIMITS);
    this.#timeout = timeout;
    socket.on('timeout', () => socket.destroy(new Error(`it was silent for ${timeout / 1000} s`)));
  }

  /** Throws a `ThriftException` for what the server refuses, and `unavailable` once the connection has failed. */
  call<Args, Result>(method: Method<Args, Result>, args: Writable<NoInfer<Args>>): Promise<Result> {
    const result = this.#last.then(() => this.#call(method, args));
    this.#last = result.catch(() => {});
    return result;
  }

  close(): void {
    this.#socket.destroy();
  }

  async #call<Result>({ name, ...method }: Method<unknown, Result>, args: unknown): Promise<Result> {
    const sequence = ++this.#sequence;
    const request = encodeMessage(MESSAGE.call, name, sequence, method.args, args);
    const { kind, bytes, end } = await this.#talk(async () => {
      this.#channel.send(request);
      const reply = await this.#channel.receive();
      if (reply.kind === MESSAGE.exception || (reply.kind === MESSAGE.reply && reply.sequence === sequence))
        return reply;
      throw new Error(`it did not answer ${name}, but sent something else`);
    });
    if (kind === MESSAGE.exception) {
      const { type, message = '' } = decode(applicationException, bytes, 'the exception', end);
      throw new ThriftException(type === APPLICATION_ERRORS.UnknownMethod ? 'UnknownMethod' : 'Application', message);
    }
    const reply = decode(method.reply, bytes, `the reply to ${name}`, end);
    const thrown = method.throws.find((exception) => reply[exception] !== undefined);
    if (thrown) throw new ThriftException(thrown, (reply[thrown] as { message?: string }).message ?? thrown);
    if (method.result && reply.success === undefined)
      throw new ThriftException('Application', `${name} gave no result`);
    return reply.success as Result;
  }

  async #talk<T>(work: () => Promise<T>): Promise<T> {
    this.#socket.setTimeout(this.#timeout);
    try {
      return await work();
    } catch (error) {
      this.close();
      throw unavailable(`Cannot talk to the Metastore at ${this.#uri}: ${messageOf(error)}`, error);
    } finally {
      this.#socket.setTimeout(0);
    }
  }
}
