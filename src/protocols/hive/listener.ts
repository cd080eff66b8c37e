import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer, type SecureContextOptions } from 'node:tls';
import { messageOf } from '../../model/errors.js';
import { Connection, type ConnectionOptions, TLS_HANDSHAKE } from './connection.js';

const MAX_CONNECTIONS = 10_000;
const SOCKET_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };

/** The Thrift port. */
export class HiveListener {
  readonly #server: Server;
  readonly #options: ConnectionOptions;
  readonly #connections = new Map<Connection, Promise<void>>();
  /** Also those that are still in a TLS handshake. */
  readonly #sockets = new Set<Socket>();

  constructor(options: ConnectionOptions, certificate: SecureContextOptions | undefined) {
    this.#options = options;
    const secure = certificate && createTlsServer({ ...certificate, handshakeTimeout: options.stallLimit });
    secure?.on('secureConnection', (socket) => this.#serve(socket));
    secure?.on('tlsClientError', (error, socket) => {
      options.log.info({ error: messageOf(error) }, 'A Hive client failed its TLS handshake');
      socket.destroy();
    });
    this.#server = createServer(SOCKET_OPTIONS, (socket) => {
      this.#sockets.add(socket);
      socket.once('close', () => this.#sockets.delete(socket));
      if (secure) this.#serveWithOrWithoutTls(socket, secure);
      else this.#serve(socket);
    });
    this.#server.maxConnections = MAX_CONNECTIONS;
  }

  /** Returns the port. */
  async listen(host: string, port: number): Promise<number> {
    await once(this.#server.listen(port, host), 'listening');
    return (this.#server.address() as AddressInfo).port;
  }

  /** Takes no more connections, lets calls under way finish, and closes each connection as it falls idle. */
  async drain(): Promise<void> {
    this.#server.close();
    for (const connection of this.#connections.keys()) connection.drain();
    await Promise.all(this.#connections.values());
  }

  closeAll(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Spark's Hive client cannot use TLS and a token together, so one port has to take both kinds of client. */
  #serveWithOrWithoutTls(socket: Socket, secure: Server): void {
    const timer = setTimeout(() => socket.destroy(), this.#options.stallLimit);
    socket.once('close', () => clearTimeout(timer));
    socket.on('error', () => socket.destroy());
    socket.once('readable', () => {
      const start: Buffer | null = socket.read();
      if (!start) return void socket.destroy();
      clearTimeout(timer);
      socket.unshift(start);
      if (start[0] === TLS_HANDSHAKE) secure.emit('connection', socket);
      else this.#serve(socket);
    });
  }

  #serve(socket: Socket): void {
    const connection = new Connection(socket, this.#options);
    const served = connection.serve().then(() => void this.#connections.delete(connection));
    this.#connections.set(connection, served);
    if (!this.#server.listening) connection.drain();
  }
}
