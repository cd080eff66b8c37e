import { z } from 'zod';
import { eventTypeField } from '../../client/endpoints/events.js';
import { faultOfType } from '../types.js';

const MIN_SECRET_BYTES = 16;

const NAME_RULE = 'a name has up to 64 letters, digits, - and _';

export const receiverName = z.string().regex(/^[\w-]{1,64}$/, NAME_RULE);

const knownType = eventTypeField.superRefine((type, context) => {
  const fault = faultOfType(type);
  if (fault) context.addIssue(fault);
});

export const receiverTypes = z.array(knownType).min(1).max(100);

function isWebhookUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return /^https?:$/.test(protocol) && !username && !password;
}

/** Read as the key's bytes. */
const secret = z.string().transform((text, context) => {
  const base64 = text.trim().replace(/^whsec_/, '');
  const key = Buffer.from(base64, 'base64');
  if (z.base64().safeParse(base64).success && key.length >= MIN_SECRET_BYTES) return key;
  context.addIssue(
    `expected whsec_ and at least ${MIN_SECRET_BYTES} bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)`,
  );
  return z.NEVER;
});

const oneOrMore = (given: unknown): unknown => (typeof given === 'string' ? given.trim().split(/\s*,\s*/) : given);

export interface WebhookSettings {
  readonly url: string;
  readonly secret: readonly Buffer[];
  readonly types?: readonly string[];
  readonly concurrency: number;
  readonly timeout: number;
}

/** The server setting `webhooks`. `timeout` reads a duration as milliseconds. */
export function webhooksSchema(timeout: z.ZodType<number>): z.ZodType<Record<string, WebhookSettings>> {
  const webhook = z.strictObject({
    url: z.string().trim().refine(isWebhookUrl, 'expected an http or https URL with no user or password'),
    secret: z.preprocess(oneOrMore, z.array(secret).min(1).max(5)),
    types: z.preprocess(oneOrMore, receiverTypes).optional(),
    concurrency: z.int().min(1).max(100).default(8),
    timeout: timeout.refine((limit) => limit <= 3_600_000, 'it must be at most 1h'),
  });
  return z.record(receiverName, webhook, { error: ({ code }) => (code === 'invalid_key' ? NAME_RULE : undefined) });
}
