import { type Fields, i32, type StructOf, string, struct, type Type } from './types.js';

/** The Metastore's exceptions, without the word `Exception`. */
export type ExceptionName =
  | 'Meta'
  | 'NoSuchObject'
  | 'AlreadyExists'
  | 'InvalidObject'
  | 'InvalidOperation'
  | 'InvalidInput'
  | 'InvalidPartition'
  | 'UnknownDB'
  | 'UnknownTable'
  | 'UnknownPartition'
  | 'NoSuchLock'
  | 'NoSuchTxn'
  | 'TxnAborted'
  | 'TxnOpen'
  | 'ConfigValSecurity';

/** A call's failure as the wire has it. The names that are added here are Thrift's own, which any call may give. */
export class ThriftException extends Error {
  override readonly name = 'ThriftException';
  readonly exception: ExceptionName | 'Application' | 'UnknownMethod' | 'MissingResult';

  constructor(exception: ThriftException['exception'], message: string, cause?: unknown) {
    super(message, { cause });
    this.exception = exception;
  }
}

export interface Method<Args = unknown, Result = unknown> {
  readonly name: string;
  readonly args: Type<Args>;
  /** Undefined for a method that returns nothing. */
  readonly result: Type<Result> | undefined;
  /** In the order of their field numbers, which differs from method to method. */
  readonly throws: readonly ExceptionName[];
  /** The struct of a reply: `success`, or a field named for the exception. */
  readonly reply: Type<Readonly<Record<string, unknown>>>;
}

export const applicationException = struct({ message: [1, string, '?'], type: [2, i32, '?'] });
export const APPLICATION_ERRORS = { UnknownMethod: 1, MissingResult: 5, Application: 6 } as const;

const exception = struct({ message: [1, string, '?'] });

export function method<const F extends Fields, Result = undefined>(
  args: F,
  result: Type<Result> | undefined,
  ...throws: ExceptionName[]
): Omit<Method<StructOf<F>, Result>, 'name'> {
  const reply: Fields = {
    ...(result && { success: [0, result, '?'] }),
    ...Object.fromEntries(throws.map((name, i) => [name, [i + 1, exception, '?']])),
  };
  return { args: struct(args), result, throws, reply: struct(reply) };
}

/** Names each method by its key. */
export function methods<T extends Record<string, Omit<Method, 'name'>>>(
  table: T,
): { [K in keyof T]: T[K] & { name: string } } {
  const named = Object.entries(table).map(([name, each]) => [name, { ...each, name }]);
  return Object.fromEntries(named);
}
