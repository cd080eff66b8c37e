import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { unsupported } from '../../model/errors.js';
import { errorBody } from './errors.js';
import { ok } from './wire.js';

/** Of the API, not of Lakewarden: a client refuses a server that is older than itself. */
const API_VERSION = { version: '2.0.0', compileDate: '', gitCommit: '' };

type ReasonNotReady = () => Promise<string | undefined>;

/** Answers 406 to a request for a version of the API other than 1 and 2. */
export function refuseOtherVersions({ headers }: FastifyRequest, reply: FastifyReply, next: () => void): void {
  const version = /application\/vnd\.gravitino\.v(\d+)\+json/i.exec(
    `${headers.accept},${headers['content-type']}`,
  )?.[1];
  if (version === undefined || version === '1' || version === '2') next();
  else reply.code(406).send(errorBody(unsupported(`There is no version ${version} of this API. Ask for 1 or 2`)));
}

export function addStatusRoutes(app: FastifyInstance, reasonNotReady: ReasonNotReady): void {
  app.get('/version', async () => ok({ version: API_VERSION }));

  const checks = { httpServer: async () => undefined, entityStore: reasonNotReady };
  const addHealthRoute = (path: string, ...names: (keyof typeof checks)[]): void => {
    app.get(path, { config: { public: true } }, async (_request, reply) => {
      const results = await Promise.all(
        names.map(async (name) => {
          const reason = await checks[name]();
          return { name, status: reason ? 'down' : 'up', details: { reason } };
        }),
      );
      const up = results.every(({ status }) => status === 'up');
      return reply.code(up ? 200 : 503).send(ok({ status: up ? 'up' : 'down', checks: results }));
    });
  };
  addHealthRoute('/health', 'httpServer', 'entityStore');
  addHealthRoute('/health/live', 'httpServer');
  addHealthRoute('/health/ready', 'entityStore');
}
