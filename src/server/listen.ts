import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { createSecureContext } from 'node:tls';
import type { FastifyInstance } from 'fastify';
import { codeOf, invalid, messageOf } from '../model/errors.js';
import type { Config } from './config.js';

export interface Certificate {
  readonly cert: Buffer;
  readonly key: Buffer;
}

export async function readCertificate({ tls }: Config): Promise<Certificate | undefined> {
  if (tls.certFile === undefined || tls.keyFile === undefined) return undefined;
  try {
    const certificate = { cert: await readFile(tls.certFile), key: await readFile(tls.keyFile) };
    createSecureContext(certificate);
    return certificate;
  } catch (error) {
    throw invalid(`Cannot use tls.certFile and tls.keyFile: ${messageOf(error)}`);
  }
}

type Address = Pick<Config, 'host' | 'port'>;

export function listenFailure(error: unknown, { host, port }: Address, flag = '--port'): unknown {
  if (codeOf(error) === 'EADDRINUSE') return invalid(`Port ${port} on ${host} is in use. Choose another with ${flag}`);
  return codeOf(error)?.startsWith('E') ? invalid(`Cannot listen on ${host}:${port}: ${messageOf(error)}`) : error;
}

/** Finds a port in use before any folder is made or any database migrated. */
export async function checkPort(config: Address, flag?: string): Promise<void> {
  if (config.port === 0) return;
  const probe = createServer((socket) => socket.destroy());
  await once(probe.listen(config.port, config.host), 'listening').catch((error) => {
    throw listenFailure(error, config, flag);
  });
  await once(probe.close(), 'close');
}

/** How a URL on the server's own machine names an address that it listens on. */
export function reachableHost(host: string): string {
  return ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
}

/** Returns a URL that reaches the server from its own machine. */
export async function listen(app: FastifyInstance, config: Config): Promise<string> {
  const { host, port, tls } = config;
  await app.listen({ host, port }).catch((error) => {
    throw listenFailure(error, config);
  });
  return `${tls.certFile ? 'https' : 'http'}://${reachableHost(host)}:${(app.server.address() as AddressInfo).port}`;
}

/** Lets requests under way finish, and closes each connection as it falls idle. */
export async function drain(app: FastifyInstance): Promise<void> {
  const timer = setInterval(() => app.server.closeIdleConnections(), 25).unref();
  await app.close().finally(() => clearInterval(timer));
}
