import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer, type SecureContextOptions } from 'node:tls';
import { Connection, type ConnectionOptions } from './connection.js';

const MAX_CONNECTIONS = 10_000;
const SOCKET_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };

/** The Thrift port. */
export class HiveListener {
  readonly #server: Server;
  readonly #connections = new Map<Connection, Promise<void>>();
  /** Also those that are still in a TLS handshake. */
  readonly #sockets = new Set<Socket>();

  constructor(options: ConnectionOptions, certificate: SecureContextOptions | undefined) {
    const accept = (socket: Socket): void => {
      const connection = new Connection(socket, options);
      const served = connection.serve().then(() => void this.#connections.delete(connection));
      this.#connections.set(connection, served);
      if (!this.#server.listening) connection.drain();
    };
    this.#server = certificate
      ? createTlsServer({ ...SOCKET_OPTIONS, ...certificate, handshakeTimeout: options.stallLimit }, accept)
      : createServer(SOCKET_OPTIONS, accept);
    this.#server.maxConnections = MAX_CONNECTIONS;
    this.#server.on('tlsClientError', (_error, socket: Socket) => socket.destroy());
    this.#server.on('connection', (socket) => {
      this.#sockets.add(socket);
      socket.once('close', () => this.#sockets.delete(socket));
    });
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
}
