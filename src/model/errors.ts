const statuses = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  unsupported: 405,
  'already-exists': 409,
  'not-empty': 409,
  'in-use': 409,
  'not-in-use': 409,
  conflict: 409,
  /** A cursor is older than the events that are kept. */
  expired: 410,
  'too-large': 413,
  throttled: 429,
  internal: 500,
  /** A change may or may not have been applied. */
  'unknown-outcome': 500,
  /** Storage, a provider or the database failed or did not answer. */
  unavailable: 503,
} as const;

export type ErrorType = keyof typeof statuses;

/** What an error is about. Protocols choose their own error codes from its kind, such as `table` or `job`. */
export interface ErrorSubject {
  readonly kind: string;
  readonly name: string;
}

/** A failure whose message is fit to show to the caller. Any other error is a bug, and stays in the log. */
export class LakewardenError extends Error {
  override readonly name: string = 'LakewardenError';
  readonly type: ErrorType;
  readonly subject: ErrorSubject | undefined;

  constructor(type: ErrorType, message: string, options: { subject?: ErrorSubject; cause?: unknown } = {}) {
    super(message, 'cause' in options ? { cause: options.cause } : undefined);
    this.type = type;
    this.subject = options.subject;
  }

  /** The usual HTTP status for this type of error. */
  get status(): number {
    return statuses[this.type];
  }
}

export function isErrorType(text: string): text is ErrorType {
  return Object.hasOwn(statuses, text);
}

export function hasType(error: unknown, ...types: ErrorType[]): error is LakewardenError {
  return error instanceof LakewardenError && types.includes(error.type);
}

export function invalid(message: string): LakewardenError {
  return new LakewardenError('invalid', message);
}

export function unsupported(message: string): LakewardenError {
  return new LakewardenError('unsupported', message);
}

export function conflict(message: string): LakewardenError {
  return new LakewardenError('conflict', message);
}

export function unavailable(message: string, cause?: unknown): LakewardenError {
  return new LakewardenError('unavailable', message, { cause });
}

export function notFound(kind: string, name: string): LakewardenError {
  return new LakewardenError('not-found', `${capitalize(kind)} ${name} does not exist`, { subject: { kind, name } });
}

export function alreadyExists(kind: string, name: string): LakewardenError {
  const subject = { kind, name };
  return new LakewardenError('already-exists', `${capitalize(kind)} ${name} already exists`, { subject });
}

export function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** The `code` of a system or driver error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** One line for any thrown value. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // fetch says only "fetch failed", and a refused dual-stack connection says nothing at all.
  if (error.message === 'fetch failed' && error.cause) return messageOf(error.cause);
  return error.message || codeOf(error) || error.name;
}
