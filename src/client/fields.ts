import { z } from 'zod';
import { DEFAULT_METALAKE } from '../model/names.js';

export const nameField = z.string().describe('A dotted name. Missing leading parts are default, main and default');
export const timeField = z.string().describe('An ISO 8601 time in UTC');
export const ageField = z
  .string()
  .describe('A duration such as 7d, or a time such as 2026-01-31 12:00:00, in UTC unless it has an offset');
export const propertiesField = z.record(z.string(), z.string());
export const metalakeField = z.string().default(DEFAULT_METALAKE).describe('One name, never in backticks');
export const warningsField = z.array(z.string());
export const ifNotExistsField = z
  .boolean()
  .optional()
  .describe('If the name is taken, change nothing and show what has it');
export const existedField = z.boolean().optional().describe('True if ifNotExists found the name taken');
export const idField = z.string().regex(/^\d{1,15}$/, 'expected the id of a reply, such as 42');
export const expectedIdField = idField
  .optional()
  .describe('Refuses with 409 if the name now belongs to something with another id');
export const offerField = z.object({
  obstacle: z.string().optional().describe('Why it would be refused now. Absent if the caller can do it'),
});
export const withActionsField = z
  .boolean()
  .optional()
  .describe('Also say what the caller can do with each, and why not');
export const sizeField = z.object({
  files: z.int(),
  bytes: z.number(),
  complete: z.boolean().describe('If false, these are lower bounds'),
});

export type Size = z.output<typeof sizeField>;

/** A time as `timeField` holds it. */
export function toTime(milliseconds: number): string;
export function toTime(milliseconds: number | null | undefined): string | undefined;
export function toTime(milliseconds: number | null | undefined): string | undefined {
  return typeof milliseconds === 'number' ? new Date(milliseconds).toISOString() : undefined;
}
