import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { TLSSocket } from 'node:tls';
import type { Identity } from '../../model/caller.js';
import { invalid, LakewardenError, unavailable } from '../../model/errors.js';
import type { Log } from '../../support/log.js';
import { Channel, type Message } from '../../thrift/channel.js';
import { MESSAGE } from '../../thrift/encode.js';
import { APPLICATION_ERRORS, ThriftException } from '../../thrift/method.js';
import { shownError } from '../public-error.js';
import { type HiveService, refusal, type Session } from './service.js';

/** Says who makes a call, or throws. It is asked for each call, so that a revoked token or role ends at once. */
export type Identify = (session: Session) => Identity | Promise<Identity>;

export interface ConnectionOptions {
  readonly service: HiveService;
  readonly log: Log;
  readonly messageSize: number;
  /** How long a client may take over its first byte, fall silent in a message, or leave a reply unread. */
  readonly stallLimit: number;
  /** Runs once the first byte has come. It reads a sign-in, if the client begins with one. */
  admit(channel: Channel, peer: { readonly address: string; readonly encrypted: boolean }): Promise<Identify>;
  /** Opens an account, with the budget that all large requests share, for the bytes of one message. */
  meter(): { add(bytes: number): void; release(): void };
  observe(method: string, status: number, seconds: number): void;
}

const MAX_VALUES = 2_000_000;
/** How long a client has to read a refusal. Closing with its bytes unread could make its system discard the refusal. */
const LINGER = 1000;
const CALLS_PER_TURN = 32;
/** The first byte that a TLS client sends. */
export const TLS_HANDSHAKE = 0x16;
const NOT_HTTP = "This port speaks the Hive Metastore's Thrift protocol, not HTTP. Connect with a thrift:// URI\n";

/** One client, whose calls are answered in order. */
export class Connection {
  readonly #socket: Socket;
  readonly #options: ConnectionOptions;
  readonly #channel: Channel;
  readonly #session: Session = {};
  readonly #gone = new AbortController();
  #busy = false;
  #signedOut = false;
  #draining = false;

  constructor(socket: Socket, options: ConnectionOptions) {
    this.#socket = socket;
    this.#options = options;
    this.#channel = new Channel(socket, { bytes: options.messageSize, values: MAX_VALUES });
    setMaxListeners(0, this.#gone.signal);
    socket.once('close', () => this.#gone.abort(unavailable('The caller has gone')));
    socket.on('timeout', () => socket.destroy());
  }

  /** Returns when the connection is over. It never throws. */
  async serve(): Promise<void> {
    const socket = this.#socket;
    try {
      socket.setTimeout(this.#options.stallLimit);
      const first = await this.#channel.peek();
      if (first === undefined) return;
      if (/[A-Z]/.test(String.fromCharCode(first))) {
        socket.write(`HTTP/1.1 400 Bad Request\r\nContent-Length: ${NOT_HTTP.length}\r\n\r\n${NOT_HTTP}`);
        return;
      }
      if (first === TLS_HANDSHAKE)
        throw invalid('The client began with TLS, but the server has no certificate. Set tls.certFile and tls.keyFile');
      const peer = { address: socket.remoteAddress ?? '', encrypted: socket instanceof TLSSocket };
      await this.#answerCalls(await this.#options.admit(this.#channel, peer));
    } catch (error) {
      if (!socket.writable) return;
      const { message } = shownError(error, this.#options.log, { requestId: randomUUID() });
      this.#options.log.info({ address: socket.remoteAddress, error: message }, 'A Hive client was refused');
      const header = this.#channel.header ?? { name: '', sequence: 0 };
      this.#channel.send(refusal(header, message, APPLICATION_ERRORS.Application));
    } finally {
      this.#close();
    }
  }

  /** Lets the call under way finish, and then closes. */
  drain(): void {
    this.#draining = true;
    if (!this.#busy) this.#socket.destroySoon();
  }

  async #answerCalls(identify: Identify): Promise<void> {
    const [socket, channel] = [this.#socket, this.#channel];
    for (let calls = 1; !this.#draining; calls++) {
      // Engines keep idle connections in pools for hours. A client that has not been let in may not stay idle.
      socket.setTimeout(this.#signedOut ? this.#options.stallLimit : 0);
      const account = this.#options.meter();
      channel.onBytes = account.add;
      try {
        if ((await channel.peek()) === undefined) return;
        this.#busy = true;
        socket.setTimeout(this.#options.stallLimit);
        const message = await channel.receive();
        socket.setTimeout(0);
        if (message.kind !== MESSAGE.call && message.kind !== MESSAGE.oneway)
          throw invalid('The message is not a call');
        const reply = await this.#answer(identify, message);
        account.release();
        if (message.kind === MESSAGE.call && !channel.send(reply)) await this.#flushed();
      } finally {
        account.release();
        this.#busy = false;
      }
      // Calls that were sent together and are answered from memory would otherwise keep everyone else waiting.
      if (calls % CALLS_PER_TURN === 0) await nextTurn();
    }
  }

  async #answer(identify: Identify, message: Message): Promise<Buffer[]> {
    const { service, log, observe } = this.#options;
    const [start, requestId] = [performance.now(), randomUUID()];
    let status = 200;
    try {
      const { principal, grants } = await identify(this.#session);
      return await service.answer({ principal, grants, requestId, signal: this.#gone.signal }, message, this.#session);
    } catch (thrown) {
      const error =
        thrown instanceof ThriftException ? thrown : shownError(thrown, log, { requestId, method: message.name });
      const cause = error instanceof ThriftException ? error.cause : error;
      status = cause instanceof LakewardenError ? cause.status : 400;
      this.#signedOut ||= status === 401;
      return service.fail(message, error);
    } finally {
      observe(service.has(message.name) ? message.name : 'none', status, (performance.now() - start) / 1000);
    }
  }

  #flushed(): Promise<void> {
    this.#socket.setTimeout(this.#options.stallLimit);
    return new Promise((resolve) => this.#socket.write('', () => resolve()));
  }

  #close(): void {
    const socket = this.#socket;
    if (socket.destroyed) return;
    if (this.#draining) {
      socket.destroySoon();
      return;
    }
    socket.removeAllListeners('readable').end().resume();
    const timer = setTimeout(() => socket.destroy(), LINGER);
    socket.once('close', () => clearTimeout(timer));
  }
}
