import { z } from 'zod';
import { messageOf } from '../model/errors.js';
import { bytesIn } from '../support/bytes.js';
import { parseDuration } from '../support/duration.js';

export const text = z.string().min(1);
export const httpUrl = z.url({
  protocol: /^https?$/,
  error: (issue) => (issue.input === undefined ? undefined : 'expected a URL that starts with http:// or https://'),
});

/** A setting such as `30s`, read as milliseconds above 0. */
export function duration(fallback: string): z.ZodType<number, string | undefined> {
  return z
    .string({ error: 'expected a duration with a unit, such as 30s' })
    .transform((given, context) => {
      try {
        const milliseconds = parseDuration(given, 'it');
        if (milliseconds > 0) return milliseconds;
        context.addIssue('it must be longer than 0');
      } catch (error) {
        context.addIssue(messageOf(error));
      }
      return z.NEVER;
    })
    .prefault(fallback);
}

/** A group of settings that each have a default or are optional. A key that it does not know is an error. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  const group = z.strictObject(shape);
  return group.prefault({} as z.input<typeof group>);
}

/** A setting such as `10MB`, or a number of bytes. The units are powers of 1024. */
export function size(fallback: string): z.ZodType<number, string | number | undefined> {
  return z
    .union([z.string(), z.number()])
    .transform((given) => bytesIn(String(given)))
    .refine((bytes) => bytes > 0, 'expected a size above 0, such as 10MB')
    .prefault(fallback);
}
