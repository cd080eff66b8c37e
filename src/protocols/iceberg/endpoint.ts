import { createHash } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { CredentialVendor } from '../../access/credentials.js';
import type { RequestSigner } from '../../access/request-signer.js';
import type { Catalog } from '../../catalog/catalog.js';
import { uuid } from '../../formats/iceberg/values.js';
import type { Iceberg } from '../../iceberg/iceberg.js';
import type { Idempotency, Repeatable } from '../../iceberg/idempotency.js';
import type { Caller } from '../../model/caller.js';
import { invalid } from '../../model/errors.js';
import { containerName, type Name } from '../../model/names.js';
import { stringifyJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';
import { catalogOfPrefix, LEVEL_SEPARATOR, type PathParameters } from './paths.js';

export interface IcebergApi {
  readonly catalog: Catalog;
  readonly credentials: CredentialVendor;
  readonly signer: RequestSigner;
  readonly iceberg: Iceberg;
  readonly idempotency: Idempotency;
  countReport(type: string): void;
}

export interface Endpoint {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'DELETE';
  /** Below `/v1/{prefix}`, as the specification writes it. */
  readonly path: string;
  /** Returns JSON as a value or as bytes, or undefined for a 204. */
  handle(call: Call): Promise<unknown>;
}

/** One request, with the names in its path. */
export class Call {
  readonly api: IcebergApi;
  readonly request: FastifyRequest;
  readonly reply: FastifyReply;
  readonly caller: Caller;
  readonly #parameters: PathParameters;

  constructor(api: IcebergApi, request: FastifyRequest, reply: FastifyReply, parameters: PathParameters) {
    this.api = api;
    this.request = request;
    this.reply = reply;
    this.caller = request.caller;
    this.#parameters = parameters;
  }

  /** The namespace of the path, or the one with these levels. With no levels it is the catalog. */
  namespace(levels: readonly string[] = this.#parameters.namespace?.split(LEVEL_SEPARATOR) ?? []): Name {
    return containerName([...catalogOfPrefix(this.#parameters.prefix), ...levels]);
  }

  /** The table or view of the path, or the one with this name in the path's namespace or in another. */
  relation(kind: 'table' | 'view', name = this.#parameters[kind] ?? '', levels?: readonly string[]): Name {
    return { kind, path: [...this.namespace(levels).path, name] };
  }

  body<T>(shape: z.ZodType<T>): T {
    return validate(shape, this.request.body, 'request');
  }

  /** Runs a change, unless the request's `Idempotency-Key` shows that it has run. */
  once<T>(work: Repeatable<T>): Promise<T> {
    const { headers, method, url, body } = this.request;
    const key = headers['idempotency-key'];
    if (key === undefined) return work.run();
    if (!uuid.safeParse(key).success) throw invalid('The Idempotency-Key must be a UUID');
    const fingerprint = createHash('sha256')
      .update(stringifyJson([method, url, body]))
      .digest('base64url');
    return this.api.idempotency.once(this.caller, { key: String(key).toLowerCase(), fingerprint }, work);
  }

  /** `once`, for a change that is answered with 204. */
  async onceQuietly(run: () => Promise<unknown>): Promise<undefined> {
    await this.once({ run, replay: () => undefined });
    return undefined;
  }
}
