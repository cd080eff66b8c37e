import { createHash } from 'node:crypto';
import type { S3, S3ServiceException } from '@aws-sdk/client-s3';
import { invalid, messageOf } from '../model/errors.js';
import { awsClientSettings } from './aws-settings.js';
import { type Failure, type ObjectRequest, sendRequest } from './object-requests.js';
import type { S3Settings } from './storage.js';

const MAX_SOCKETS = 128;

/** The error that S3 answered with, if it answered. */
export function answerOf(error: unknown): S3ServiceException | undefined {
  return error instanceof Error && '$metadata' in error ? (error as S3ServiceException) : undefined;
}

export function statusOf(error: unknown): number | undefined {
  return answerOf(error)?.$metadata.httpStatusCode;
}

function reasonOf(error: unknown): string {
  const answer = answerOf(error);
  const status = statusOf(error);
  if (!answer || status === undefined) return messageOf(error).split('\n')[0] ?? '';
  // The answer to a HEAD request has no body, and so no name or message.
  if (answer.message.startsWith('Unknown')) return `S3 answered with status ${status}`;
  return `${answer.message.split('\n')[0]} (${answer.name}, status ${status})`;
}

function describe(error: unknown): Failure {
  const [name = '', reason] = [answerOf(error)?.name, reasonOf(error)];
  if (name === 'NoSuchBucket') return { reason, kind: 'no-bucket' };
  const isBadName = /InvalidBucketName|KeyTooLong|InvalidObjectName|InvalidResourceName/.test(name);
  return { reason, kind: isBadName ? 'bad-name' : undefined };
}

/** Many S3-compatible stores refuse a bulk deletion without this header, which the SDK no longer sends. */
function addContentMd5(client: S3): void {
  client.middlewareStack.add(
    (next, context) => (args) => {
      if (context.commandName === 'DeleteObjectsCommand') {
        const request = args.request as { body: string; headers: Record<string, string> };
        request.headers['content-md5'] = createHash('md5').update(request.body).digest('base64');
      }
      return next(args);
    },
    { step: 'build' },
  );
}

async function connect(settings: S3Settings): Promise<S3> {
  const { endpoint } = settings;
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const sdk = await import('@aws-sdk/client-s3');
  const agent = { keepAlive: true, maxSockets: MAX_SOCKETS };
  const client = new sdk.S3({
    endpoint,
    ...(await awsClientSettings(settings)),
    followRegionRedirects: true,
    forcePathStyle: settings.pathStyle ?? endpoint !== undefined,
    // The SDK's newer checksums are unknown to many S3-compatible stores.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { httpAgent: agent, httpsAgent: agent },
  });
  addContentMd5(client);
  return client;
}

/** An S3 client that is loaded on first use, and whose requests have a time limit and plain errors. */
export class S3Connection {
  readonly #settings: S3Settings;
  #client: Promise<S3> | undefined;

  constructor(settings: S3Settings) {
    if (!settings.accessKeyId !== !settings.secretAccessKey) {
      throw invalid('S3 needs both an access key id and a secret access key, or neither');
    }
    if (
      settings.endpoint !== undefined &&
      !(/^https?:\/\//i.test(settings.endpoint) && URL.canParse(settings.endpoint))
    ) {
      throw invalid(`The S3 endpoint '${settings.endpoint}' must be an http:// or https:// URL`);
    }
    this.#settings = settings;
  }

  async request<T>(
    request: ObjectRequest,
    send: (client: S3, options: { abortSignal: AbortSignal }) => Promise<T>,
  ): Promise<T> {
    this.#client ??= connect(this.#settings);
    const client = await this.#client;
    const service = { name: 'S3', timeout: this.#settings.timeout, describe };
    return sendRequest(service, request, (abortSignal) => send(client, { abortSignal }));
  }

  close(): void {
    // A failure to connect was reported to the request that met it.
    this.#client?.then((client) => client.destroy()).catch(() => {});
    this.#client = undefined;
  }
}
