import type { Duplex } from 'node:stream';
import Fastify, {
  type FastifyBaseLogger,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  LogController,
} from 'fastify';
import { codeOf, invalid, LakewardenError } from '../model/errors.js';
import { answerClose } from '../protocols/gravitino/close-method.js';
import type { Protocol, Routes } from '../protocols/protocol.js';
import { publicError } from '../protocols/public-error.js';
import { wardenProtocol } from '../protocols/warden/warden.js';
import { JSON_LIMITS, parseJson, stringifyJson } from '../support/json.js';
import { BodyBudget } from './body-budget.js';
import type { Identify } from './identify.js';
import type { Certificate } from './listen.js';
import { RequestCaller } from './request-caller.js';
import { requestIdOf, withoutRunPrefix } from './request-id.js';

interface HttpOptions {
  readonly log: FastifyBaseLogger;
  readonly identify: Identify;
  readonly bodySize: number;
  readonly certificate: Certificate | undefined;
}

const RECEIVE_LIMIT = 5 * 60_000;
const MAX_HEADER_BYTES = 64 * 1024;
const utf8 = new TextDecoder('utf-8', { fatal: true });

function parseBody(body: Buffer): unknown {
  let text: string;
  try {
    text = utf8.decode(body);
  } catch {
    throw invalid('The body is not valid UTF-8');
  }
  return text.trim() === '' ? undefined : parseJson(text, 'The JSON body', JSON_LIMITS);
}

function answerClientError(error: Error, socket: Duplex): void {
  if (answerClose(error, socket)) return;
  if (codeOf(error) === 'ECONNRESET' || !socket.writable) return void socket.destroy();
  const [status, message] =
    codeOf(error) === 'HPE_HEADER_OVERFLOW'
      ? ['431 Request Header Fields Too Large', `The URL and headers are larger than ${MAX_HEADER_BYTES} bytes`]
      : ['400 Bad Request', `The request is not valid HTTP: ${error.message}`];
  const body = JSON.stringify({ error: { type: 'invalid', message } });
  const head = `HTTP/1.1 ${status}\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}`;
  socket.end(`${head}\r\nConnection: close\r\n\r\n${body}`, () => socket.destroy());
}

/** The one port: what all protocols share on the way in and out. */
export class Http {
  readonly app: FastifyInstance;
  readonly #protocols = new Set<Protocol>();

  constructor({ log, identify, bodySize, certificate }: HttpOptions) {
    const sendError = (thrown: unknown, request: FastifyRequest, reply: FastifyReply): void => {
      const { status, body } = this.#protocolOf(request.url).renderError(publicError(thrown, request), request);
      if (status === 401) reply.header('www-authenticate', 'Bearer');
      if (status === 429) reply.header('retry-after', '1');
      reply.code(status).header('x-request-id', request.id).type('application/json').send(stringifyJson(body));
    };
    const noSchemas = (): never => {
      throw new Error('Routes check their input with zod');
    };
    const app = Fastify({
      loggerInstance: log,
      logController: new LogController({ disableRequestLogging: true }),
      childLoggerFactory: (logger) => logger,
      rewriteUrl: withoutRunPrefix,
      genReqId: requestIdOf,
      bodyLimit: bodySize,
      requestTimeout: RECEIVE_LIMIT,
      http: { maxHeaderSize: MAX_HEADER_BYTES },
      ...(certificate && { https: { ...certificate, maxHeaderSize: MAX_HEADER_BYTES } }),
      routerOptions: { maxParamLength: MAX_HEADER_BYTES, ignoreTrailingSlash: true, ignoreDuplicateSlashes: false },
      exposeHeadRoutes: false,
      // Keeps Fastify from loading its schema compilers, which would slow the start.
      schemaController: { compilersFactory: { buildValidator: () => noSchemas, buildSerializer: () => noSchemas } },
      frameworkErrors: sendError,
      clientErrorHandler: answerClientError,
    });
    app.decorateRequest('caller');
    app.addHook('onRequest', async (request, reply) => {
      reply.header('x-request-id', request.id);
      request.caller = new RequestCaller(await identify(request), request.id, reply.raw);
    });
    const budget = new BodyBudget(bodySize);
    app.addHook('preParsing', (request, reply, body, done) => done(null, budget.meter(request, reply, body)));
    // Clients label JSON in many ways, and curl labels it as a form.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', { parseAs: 'buffer' }, async (_request: FastifyRequest, body: Buffer) =>
      parseBody(body),
    );
    app.setReplySerializer(stringifyJson);
    app.setErrorHandler(sendError);
    app.setNotFoundHandler(({ method, url }) => {
      const name = `${method} ${url.split('?')[0]}`;
      throw new LakewardenError('not-found', `There is no route ${name}`, { subject: { kind: 'route', name } });
    });
    this.app = app;
  }

  /** A protocol may be mounted many times, by the features that add routes to it. */
  mount(protocol: Protocol, routes: Routes): void {
    this.#protocols.add(protocol);
    const add = async (scope: FastifyInstance): Promise<void> => {
      protocol.prepare?.(scope);
      routes(scope);
    };
    this.app.register(add, { prefix: protocol.prefix });
  }

  #protocolOf(url: string): Protocol {
    const path = `${url.split('?')[0]}/`;
    return [...this.#protocols].find(({ prefix }) => path.startsWith(`${prefix}/`)) ?? wardenProtocol;
  }
}
