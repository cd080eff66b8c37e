import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { invalid } from '../model/errors.js';
import { validate } from '../support/validate.js';

export function readBody<T>(request: FastifyRequest, schema: z.ZodType<T>): T {
  if (request.body === undefined) throw invalid('The request needs a JSON body');
  return validate(schema, request.body, 'request');
}

/** Each change of a request goes over the whole entity. */
export function changeList<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.array(item).max(1000, 'one request makes at most 1000 changes');
}

export function param(request: FastifyRequest, name: string): string {
  return (request.params as Record<string, string | undefined>)[name] ?? '';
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
