import type { Socket } from 'node:net';
import { invalid } from '../model/errors.js';
import { type Header, type MessageLimits, readHeader, Scanner, tooLarge } from './scanner.js';
import { WIRE } from './types.js';

export interface Message extends Header {
  readonly bytes: Buffer;
}

const NOTHING: Buffer = Buffer.alloc(0);

/** Messages over a socket. It reads only while a message is wanted, so a sender cannot pile them up in memory. */
export class Channel {
  limits: MessageLimits;
  /** After a SASL sign-in, each message is preceded by its length. */
  framed = false;
  /** The header of the message that is arriving, to which a refusal can be addressed. */
  header: Header | undefined;
  /** Told of each piece that arrives. It throws to refuse the message. */
  onBytes: ((count: number) => void) | undefined;

  readonly #socket: Socket;
  /** `#held` is the start of this. */
  #store = NOTHING;
  #held = NOTHING;
  #ended: Error | undefined;
  #wake: (() => void) | undefined;

  constructor(socket: Socket, limits: MessageLimits) {
    this.#socket = socket;
    this.limits = limits;
    const end = (error?: Error): void => {
      this.#ended ??= error ?? invalid('The connection ended before a whole message had come');
      this.#wake?.();
    };
    socket.on('readable', () => this.#wake?.());
    socket.on('end', () => end());
    socket.on('close', () => end());
    socket.on('error', end);
  }

  /** Waits for the next byte, and leaves it unread. Undefined once the connection has ended. */
  async peek(): Promise<number | undefined> {
    while (this.#held.length === 0 && !this.#pull()) {
      if (this.#ended) return undefined;
      await this.#arrival();
    }
    return this.#held[0];
  }

  async take(count: number): Promise<Buffer> {
    while (this.#held.length < count) await this.#more();
    return this.#consume(count);
  }

  async receive(): Promise<Message> {
    this.header = undefined;
    const frame = this.framed ? (await this.take(4)).readUInt32BE() : undefined;
    if (frame !== undefined && frame > this.limits.bytes) throw tooLarge(this.limits);
    let scanner: Scanner | undefined;
    for (;;) {
      this.header ??= readHeader(this.#held);
      scanner ??= this.header && new Scanner(this.limits, this.header.end, WIRE.struct);
      const end = scanner?.end(this.#held);
      if (frame !== undefined && (end === undefined ? this.#held.length >= frame : end !== frame)) {
        throw invalid('The message does not end where its frame does');
      }
      if (this.header && end !== undefined) return { ...this.header, bytes: this.#consume(end) };
      await this.#more();
    }
  }

  /** False if the other side has yet to read enough of it: wait for the socket's `drain`. */
  send(chunks: readonly Buffer[]): boolean {
    const socket = this.#socket;
    socket.cork();
    if (this.framed) {
      const length = Buffer.alloc(4);
      length.writeUInt32BE(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
      socket.write(length);
    }
    for (const chunk of chunks) socket.write(chunk);
    socket.uncork();
    return !socket.writableNeedDrain;
  }

  async #more(): Promise<void> {
    while (!this.#pull()) {
      if (this.#ended) throw this.#ended;
      await this.#arrival();
    }
  }

  #arrival(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #pull(): boolean {
    const chunk: Buffer | null = this.#socket.read();
    if (!chunk) return false;
    this.onBytes?.(chunk.length);
    const length = this.#held.length + chunk.length;
    if (this.#held.length === 0) this.#store = chunk;
    else {
      if (length > this.#store.length) {
        this.#store = Buffer.allocUnsafe(Math.max(length, Math.min(2 * length, this.limits.bytes)));
        this.#held.copy(this.#store);
      }
      chunk.copy(this.#store, this.#held.length);
    }
    this.#held = this.#store.subarray(0, length);
    return true;
  }

  #consume(count: number): Buffer {
    const taken = this.#held.subarray(0, count);
    this.#held = count === this.#held.length ? NOTHING : this.#held.subarray(count);
    this.#store = this.#held;
    return taken;
  }
}
