import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Audit } from '../../model/entity.js';
import { optional } from '../../support/validate.js';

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
