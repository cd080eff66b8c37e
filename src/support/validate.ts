import { z } from 'zod';
import { invalid } from '../model/errors.js';

function describe(issue: z.core.$ZodIssue): string {
  const message = issue.message.replace(/^Invalid input: /, '');
  const field = z.core.toDotPath(issue.path);
  if (issue.code === 'invalid_type' && message.endsWith('received undefined')) return `${field || 'it'} is missing`;
  return field ? `${field}: ${message}` : message;
}

/** Input with more values than this is checked only up to its first fault, since each fault takes memory. */
const MAX_FULLY_CHECKED = 10_000;
const stopEarly: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** `room` less the number of values nested in `value`. Counting stops as soon as the result is negative. */
function roomAfter(value: unknown, room: number): number {
  let left = room - 1;
  if (typeof value !== 'object' || value === null) return left;
  for (const item of Array.isArray(value) ? value : Object.values(value)) {
    if (left < 0) break;
    left = roomAfter(item, left);
  }
  return left;
}

/** Checks input against a schema. The error names each bad field, after `what`, such as "request". */
export function validate<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value, roomAfter(value, MAX_FULLY_CHECKED) < 0 ? stopEarly : undefined);
  if (result.success) return result.data;
  throw invalid(`Invalid ${what}: ${result.error.issues.slice(0, 5).map(describe).join('; ')}`);
}

export const propertiesSchema = z.record(z.string(), z.string());

/** A field that may be absent or null, since many clients write null for whatever is unset. */
export function optional<T extends z.ZodType>(schema: T): z.ZodOptional<z.ZodType<z.output<T> | undefined>> {
  return z.preprocess((value) => value ?? undefined, schema.optional()).optional();
}

export function orElse<T>(schema: z.ZodType<T>, fallback: T): z.ZodType<T> {
  return schema.nullish().transform((value) => value ?? fallback);
}
