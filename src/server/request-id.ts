import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const RUN_PREFIX = /^\/runs\/(job-\d{1,15})(?=\/)/;

/**
 * The server's address as one run knows it. Every route is served below it too, and the id of such a request starts with
 * that of the run. So a run's changes can be told from others', whatever client it uses and with no authentication.
 */
export function urlForRun(serverUrl: string, runId: string): string {
  return `${serverUrl}/runs/${runId}`;
}

export function withoutRunPrefix({ url = '' }: IncomingMessage): string {
  return url.replace(RUN_PREFIX, '');
}

/** Fastify keeps `originalUrl` as it was before `withoutRunPrefix`. */
export function requestIdOf({ headers, originalUrl = '' }: IncomingMessage & { originalUrl?: string }): string {
  const id = /^[\w.:-]{1,128}$/.exec(String(headers['x-request-id'] ?? ''))?.[0] ?? randomUUID();
  const runId = RUN_PREFIX.exec(originalUrl)?.[1];
  return runId ? `${runId}:${id}` : id;
}
