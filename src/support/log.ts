type LogMethod = (fields: object, message: string) => void;

/** The part of pino that the server uses. */
export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}
