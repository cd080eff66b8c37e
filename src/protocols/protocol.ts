import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Caller } from '../model/caller.js';
import type { LakewardenError } from '../model/errors.js';

declare module 'fastify' {
  interface FastifyRequest {
    caller: Caller;
  }
  interface FastifyContextConfig {
    /** Served without credentials. */
    public?: boolean;
    /** Its body is rows, not JSON, and has a memory budget of its own. */
    upload?: boolean;
  }
}

export interface Protocol {
  /** Such as `/iceberg`. */
  readonly prefix: string;
  /** Runs in each scope before its routes are added. */
  prepare?(app: FastifyInstance): void;
  /** Every failure below the prefix comes here: a route's, a bad body's, an unknown path's, a missing token's. */
  renderError(error: LakewardenError, request: FastifyRequest): { readonly status: number; readonly body: unknown };
}

/**
 * Adds routes below a protocol's prefix, in a scope of their own. `request.body` is parsed JSON with exact integers,
 * or undefined when it is empty, and a reply may hold bigints.
 */
export type Routes = (app: FastifyInstance) => void;
