import { createHash, randomUUID } from 'node:crypto';
import { messageOf, unavailable } from '../../model/errors.js';
import { effectiveEndpoint, isAws } from '../aws-settings.js';
import type { ObjectRequest } from '../object-requests.js';
import { answerOf, type S3Connection, statusOf } from '../s3-connection.js';
import type { S3Settings } from '../storage.js';
import type { RequestToSign, SignedRequest } from '../store-access.js';
import { Sts, type TemporaryCredentials } from '../sts.js';
import type { Endpoints } from './address.js';
import { approve } from './approve.js';
import { prefixesIn } from './check.js';
import { PAYLOAD_HASH } from './headers.js';

/** MinIO answers STS at its own endpoint, for any role. */
const OWN_STS = { roleArn: 'arn:minio:iam:::role/any', lifetime: 900_000 };

/** Signs, with the server's credentials for one store, the requests that pass the check. */
export class S3Signer {
  readonly #connection: S3Connection;
  readonly #endpoints: Endpoints;
  readonly #sts: Sts;
  #checksBodies: Promise<boolean> | undefined;

  constructor(settings: S3Settings, connection: S3Connection) {
    const { otherEndpoints = [], pathStyle = true } = settings;
    const endpoint = effectiveEndpoint(settings);
    this.#connection = connection;
    this.#endpoints = { endpoint, otherEndpoints, pathStyle };
    this.#sts = new Sts({ ...OWN_STS, endpoint }, settings);
  }

  async sign(request: RequestToSign, locations: readonly string[], write: boolean): Promise<SignedRequest> {
    const { method, region, address, headers, operation } = approve(request, this.#endpoints, locations, write);
    const { host: hostname, bucket, path, query, uri } = address;
    const about = { action: 'sign a request for', location: `s3://${bucket}`, bucket, signal: undefined };
    const narrowed = operation.target === 'body' ? await this.#credentialsToDelete(about, locations) : undefined;
    const { SignatureV4 } = await import('@smithy/signature-v4');
    const signed = await this.#connection.request(about, ({ config: { credentials: own, sha256 } }) => {
      const credentials = narrowed ?? own;
      const signer = new SignatureV4({ service: 's3', region, credentials, sha256, uriEscapePath: false });
      return signer.sign({ method, protocol: '', hostname, path, query: Object.fromEntries(query), headers });
    });
    // `Range` is not signed, so one signature serves all the reads of a file.
    return { uri, headers: signed.headers, reusable: operation.target === 'key' && !operation.writes };
  }

  close(): Promise<void> {
    return this.#sts.close();
  }

  /**
   * Only its hash ties the body of a bulk deletion to the signature. MinIO does not compare the two, so there a signature
   * by the server's own keys would delete any keys of the bucket. Such a store gets one by keys that reach only the table.
   */
  async #credentialsToDelete(
    about: ObjectRequest,
    locations: readonly string[],
  ): Promise<TemporaryCredentials | undefined> {
    if (isAws(this.#endpoints.endpoint)) return undefined;
    this.#checksBodies ??= this.#refusesWrongHash(about, locations).catch((error) => {
      this.#checksBodies = undefined;
      throw error;
    });
    if (await this.#checksBodies) return undefined;
    return this.#sts.assumeRole('bulk-delete', locations, true).catch((error) => {
      const reason = 'the store neither checks its body nor issues keys that reach only the table';
      throw unavailable(`Cannot sign a bulk deletion: ${reason} (${messageOf(error)}). Delete one file at a time`);
    });
  }

  /** Asks the store, under the hash of another body, to delete a key that has never existed. */
  async #refusesWrongHash(about: ObjectRequest, locations: readonly string[]): Promise<boolean> {
    const { DeleteObjectsCommand } = await import('@aws-sdk/client-s3');
    const Key = `${prefixesIn(about.bucket, locations)[0]}.lakewarden-probe-${randomUUID()}`;
    const command = new DeleteObjectsCommand({ Bucket: about.bucket, Delete: { Objects: [{ Key }] } });
    command.middlewareStack.add(
      (next) => (args) => {
        const { headers } = args.request as { headers: Record<string, string> };
        headers[PAYLOAD_HASH] = createHash('sha256').update('another body').digest('hex');
        return next(args);
      },
      { step: 'build' },
    );
    return this.#connection.request(about, async (client, options) => {
      try {
        await client.send(command, options);
        return false;
      } catch (error) {
        const { name = '', message = '' } = answerOf(error) ?? {};
        if (statusOf(error) === 400 && /sha-?256|hash|digest/i.test(name + message)) return true;
        // A refusal for another reason proves nothing about the body.
        if (statusOf(error) === 400) return false;
        throw error;
      }
    });
  }
}
