import type { BlobServiceClient, ContainerClient, RestError } from '@azure/storage-blob';
import { messageOf } from '../../model/errors.js';
import { type Failure, type ObjectRequest, sendRequest } from '../object-requests.js';
import { optionalPackage } from '../optional-package.js';
import { firstLine, Refusal, refusalOf, withRetries } from '../refusal.js';

export interface AzureSettings {
  /** The account's Blob service. Defaults to the one that the store's prefixes name. */
  readonly endpoint?: string;
  readonly otherEndpoints?: readonly string[];
  /** With neither this nor `sasToken`, the server signs in to Entra ID through the SDK's own chain. */
  readonly accountKey?: string;
  readonly sasToken?: string;
  /** Milliseconds that one request may take. */
  readonly timeout?: number;
}

export interface Container {
  readonly name: string;
  readonly account: string;
  /** Such as `core.windows.net`. */
  readonly cloud: string;
}

/** Takes apart the `bucket` of a parsed Azure location. */
export function containerOf(bucket: string): Container {
  const [name = '', host = ''] = bucket.split('@');
  const [account = '', , ...cloud] = host.split('.');
  return { name, account, cloud: cloud.join('.') };
}

/** What the SDK's calls take, and whether an earlier attempt may have been carried out. */
export type Send<Client, T> = (client: Client, options: { abortSignal: AbortSignal }, retried: boolean) => Promise<T>;

/** The name that Azure gave an error, such as `BlobNotFound`. */
export function reasonOf(error: unknown): string | undefined {
  return refusalOf(error)?.reason ?? answerOf(error)?.response?.headers.get('x-ms-error-code');
}

function answerOf(error: unknown): RestError | undefined {
  return error instanceof Error && error.name === 'RestError' ? (error as RestError) : undefined;
}

function rethrowAsRefusal(error: unknown): never {
  const status = answerOf(error)?.statusCode ?? 0;
  throw status >= 300 ? new Refusal(status, reasonOf(error), answerOf(error)?.message ?? '') : error;
}

function describe(error: unknown): Failure {
  const [name = '', reason] = [reasonOf(error), firstLine(messageOf(error))];
  if (name === 'ContainerNotFound') return { reason, kind: 'no-bucket' };
  return { reason, kind: /^(InvalidResourceName|OutOfRangeInput)$/.test(name) ? 'bad-name' : undefined };
}

/** One storage account's client, which is loaded on first use, and whose requests have a time limit and plain errors. */
export class AzureConnection {
  readonly account: string;
  readonly cloud: string;
  readonly endpoint: string;
  readonly settings: AzureSettings;
  #client: Promise<BlobServiceClient> | undefined;

  constructor({ account, cloud }: Container, settings: AzureSettings) {
    this.account = account;
    this.cloud = cloud;
    this.endpoint = settings.endpoint?.replace(/\/+$/, '') ?? `https://${account}.blob.${cloud}`;
    this.settings = settings;
  }

  request<T>(request: ObjectRequest, send: Send<ContainerClient, T>): Promise<T> {
    const { name } = containerOf(request.bucket);
    return this.requestOfAccount(request, (client, ...rest) => send(client.getContainerClient(name), ...rest));
  }

  requestOfAccount<T>(request: ObjectRequest, send: Send<BlobServiceClient, T>): Promise<T> {
    return sendRequest({ name: 'Azure', timeout: this.settings.timeout, describe }, request, async (abortSignal) => {
      this.#client ??= this.#connect();
      const client = await this.#client;
      return withRetries(abortSignal, (retried) => send(client, { abortSignal }, retried).catch(rethrowAsRefusal));
    });
  }

  async #connect(): Promise<BlobServiceClient> {
    const { accountKey, sasToken } = this.settings;
    const sdk = await optionalPackage('@azure/storage-blob', import('@azure/storage-blob'));
    const options = { retryOptions: { maxTries: 1 } };
    if (sasToken)
      return new sdk.BlobServiceClient(`${this.endpoint}?${sasToken.replace(/^\?/, '')}`, undefined, options);
    const credential = accountKey
      ? new sdk.StorageSharedKeyCredential(this.account, accountKey)
      : new (await optionalPackage('@azure/identity', import('@azure/identity'))).DefaultAzureCredential();
    return new sdk.BlobServiceClient(this.endpoint, credential, options);
  }
}
