import type { ServerResponse } from 'node:http';
import type { Caller, Identity } from '../model/caller.js';
import { LakewardenError } from '../model/errors.js';

/** A class, since a getter in an object literal would keep each request in memory until a full collection. */
export class RequestCaller implements Caller {
  readonly principal: string;
  readonly grants: Caller['grants'];
  readonly groups: Caller['groups'];
  readonly hasTokenGroups: Caller['hasTokenGroups'];
  readonly isJob: Caller['isJob'];
  readonly requestId: string;
  readonly #response: ServerResponse;
  #signal: AbortSignal | undefined;

  constructor(
    { principal, grants, groups, hasTokenGroups, isJob }: Identity,
    requestId: string,
    response: ServerResponse,
  ) {
    this.principal = principal;
    this.grants = grants;
    this.groups = groups;
    this.hasTokenGroups = hasTokenGroups;
    this.isJob = isJob;
    this.requestId = requestId;
    this.#response = response;
  }

  /** Most requests never look at it, and it is slow to make. */
  get signal(): AbortSignal {
    this.#signal ??= this.#watch();
    return this.#signal;
  }

  #watch(): AbortSignal {
    const response = this.#response;
    const controller = new AbortController();
    const check = (): void => {
      if (!response.writableFinished) controller.abort(new LakewardenError('unavailable', 'The caller has gone'));
    };
    if (response.destroyed) check();
    else response.once('close', check);
    return controller.signal;
  }
}
