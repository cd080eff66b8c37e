import type { Origin } from './origin.js';

/** `reader`, `writer` and `admin` each include the one before. `job-runner` stands apart, since jobs execute code. */
export const roles = ['reader', 'writer', 'admin', 'job-runner'] as const;
export type Role = (typeof roles)[number];

export interface Grants {
  /** Roles by entity id. A role holds for all that lies below its entity. */
  readonly roles: ReadonlyMap<number, readonly Role[]>;
  /** The entities above those, which the caller passes through. */
  readonly ancestors: ReadonlySet<number>;
}

/** Who asks for an operation. Every operation takes one. */
export interface Caller {
  readonly principal: string;
  /** `all` is a server administrator. */
  readonly grants: Grants | 'all';
  /** Those that its token names, each as `group:NAME`. */
  readonly groups?: readonly string[];
  /** Its groups are an API token's, so they end when that token does. */
  readonly hasTokenGroups?: boolean;
  /** It holds the token of a run, which reaches one table. */
  readonly isJob?: boolean;
  readonly requestId: string;
  /** Aborts when nobody waits for the result any more. */
  readonly signal: AbortSignal;
  /** Set by an import. It may change the mirrors of this source, and the tables that it creates get this origin. */
  readonly importing?: Origin;
}

export const SYSTEM_PRINCIPAL = 'lakewarden';

/** The server itself, doing background work. */
export function systemCaller(requestId: string, signal: AbortSignal = new AbortController().signal): Caller {
  return { principal: SYSTEM_PRINCIPAL, grants: 'all', requestId, signal };
}

export type Identity = Pick<Caller, 'principal' | 'grants' | 'groups' | 'hasTokenGroups' | 'isJob'>;
