import type { Caller } from '../../model/caller.js';
import { type ErrorType, LakewardenError } from '../../model/errors.js';
import type { Message } from '../../thrift/channel.js';
import { decode } from '../../thrift/decode.js';
import { encodeMessage, MESSAGE } from '../../thrift/encode.js';
import {
  APPLICATION_ERRORS,
  applicationException,
  type ExceptionName,
  type Method,
  ThriftException,
} from '../../thrift/method.js';
import type { Header } from '../../thrift/scanner.js';
import type { Writable } from '../../thrift/types.js';

/** What lasts as long as a connection. */
export interface Session {
  /** The name from `set_ugi`, which any client can make up. */
  claimedUser?: string;
}

/**
 * The role that a call needs is the action with which its handler resolves a name. A handler throws a
 * `LakewardenError`, or a `ThriftException` where clients expect another exception than `exceptionFor` would choose.
 */
export type Handler<Args, Result> = (
  caller: Caller,
  args: Args,
  session: Session,
) => Promise<[Result] extends [undefined] ? unknown : Writable<Result>>;

const REFUSED: readonly ExceptionName[] = ['InvalidObject', 'InvalidOperation', 'InvalidInput'];
const MISSING: Readonly<Record<string, ExceptionName>> = {
  schema: 'UnknownDB',
  table: 'UnknownTable',
  lock: 'NoSuchLock',
};
const CHOICES: Partial<Record<ErrorType, readonly ExceptionName[]>> = {
  'not-found': ['NoSuchObject', ...REFUSED],
  'already-exists': ['AlreadyExists', ...REFUSED],
  invalid: REFUSED,
  unsupported: REFUSED,
  conflict: REFUSED,
  'not-empty': REFUSED,
};

/** The closest exception of those that the method declares. */
function exceptionFor({ throws }: Method, { type, subject }: LakewardenError): ThriftException['exception'] {
  const exact = type === 'not-found' && subject ? MISSING[subject.kind] : undefined;
  const choices = [exact, ...(CHOICES[type] ?? []), 'Meta' as const];
  return choices.find((choice) => choice && throws.includes(choice)) ?? 'Application';
}

/** Thrift's own exception, which needs no method that declares it. */
export function refusal(
  { name, sequence }: Pick<Header, 'name' | 'sequence'>,
  message: string,
  type: number,
): Buffer[] {
  return encodeMessage(MESSAGE.exception, name, sequence, applicationException, { message, type });
}

/** The Metastore's methods, each with its handler. */
export class HiveService {
  readonly #handlers = new Map<string, { method: Method; handler: Handler<unknown, unknown> }>();

  get methodNames(): string[] {
    return [...this.#handlers.keys()];
  }

  has(name: string): boolean {
    return this.#handlers.has(name);
  }

  handle<Args, Result>(method: Method<Args, Result>, handler: Handler<NoInfer<Args>, NoInfer<Result>>): void {
    if (this.has(method.name)) throw new Error(`${method.name} has a handler already`);
    this.#handlers.set(method.name, { method, handler: handler as Handler<unknown, unknown> });
  }

  /** Runs a call, and encodes its result. */
  async answer(caller: Caller, { name, sequence, bytes, end }: Message, session: Session): Promise<Buffer[]> {
    const known = this.#handlers.get(name);
    // Clients that fall back to an older method look for these words.
    if (!known) throw new ThriftException('UnknownMethod', `Invalid method name: '${name}'`);
    const { method, handler } = known;
    const success = await handler(caller, decode(method.args, bytes, `the call ${name}`, end), session);
    return encodeMessage(MESSAGE.reply, name, sequence, method.reply, { success });
  }

  /** Encodes a call's failure as the exception that its clients expect. */
  fail(header: Header, error: LakewardenError | ThriftException): Buffer[] {
    const method = this.#handlers.get(header.name)?.method;
    const exception = error instanceof LakewardenError ? method && exceptionFor(method, error) : error.exception;
    const { message } = error;
    if (exception && method?.throws.some((declared) => declared === exception)) {
      return encodeMessage(MESSAGE.reply, header.name, header.sequence, method.reply, { [exception]: { message } });
    }
    const own = exception === 'UnknownMethod' || exception === 'MissingResult' ? exception : 'Application';
    return refusal(header, message, APPLICATION_ERRORS[own]);
  }
}
