import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Audit } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { validate } from '../../model/validate.js';

/** A field that may be absent or null: the Python client sends null for whatever is unset. */
export function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

export function orElse<T>(schema: z.ZodType<T>, fallback: T): z.ZodType<T> {
  return schema.nullish().transform((value) => value ?? fallback);
}

/** One of some lower-case words, in any letter case. */
export function anyCase<const T extends readonly string[]>(words: T): z.ZodType<T[number]> {
  return z.string().trim().toLowerCase().pipe(z.enum(words));
}

/** Lets a discriminated union read its lower-case tag in any letter case. */
export function tagInAnyCase<T>(tag: string, union: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((value) => {
    const text: unknown = typeof value === 'object' && value !== null && Reflect.get(value, tag);
    return typeof text === 'string' ? Object.assign({}, value, { [tag]: text.trim().toLowerCase() }) : value;
  }, union);
}

export const nonBlankSchema = z.string().regex(/\S/, 'must not be blank');

/** PostgreSQL's text cannot hold a NUL. */
export const commentSchema = optional(
  z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL character'),
);

export function readBody<T>(request: FastifyRequest, schema: z.ZodType<T>): T {
  if (request.body === undefined) throw invalid('The request needs a JSON body');
  return validate(schema, request.body, 'request');
}

export function queryText(request: FastifyRequest, name: string): string | undefined {
  const value = (request.query as Record<string, string | string[] | undefined>)[name];
  if (Array.isArray(value)) throw invalid(`The query parameter ${name} is given more than once`);
  return value;
}

/** A query flag such as `force=True`. Anything but true or false is refused, since flags decide what is deleted. */
export function queryFlag(request: FastifyRequest, name: string, fallback = false): boolean {
  const text = queryText(request, name);
  if (text === undefined) return fallback;
  if (!/^(true|false)$/i.test(text)) throw invalid(`The query parameter ${name} must be true or false, not '${text}'`);
  return text.toLowerCase() === 'true';
}

export function isPythonClient({ headers }: FastifyRequest): boolean {
  return 'x-client-version' in headers && (headers['user-agent'] ?? '').startsWith('Python-urllib/');
}

export function ok<T extends object>(payload?: T): { code: 0 } & Partial<T> {
  return Object.assign({ code: 0 as const }, payload);
}

export interface WireAudit {
  readonly creator: string;
  readonly createTime: string;
  readonly lastModifier?: string;
  readonly lastModifiedTime?: string;
}

function timeToWire(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

export function auditOf({ createdBy, createdAt, modifiedBy, modifiedAt }: Audit): WireAudit {
  return {
    creator: createdBy,
    createTime: timeToWire(createdAt),
    lastModifier: modifiedBy,
    lastModifiedTime: modifiedAt ? timeToWire(modifiedAt) : undefined,
  };
}
