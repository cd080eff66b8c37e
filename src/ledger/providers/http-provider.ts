import { z } from 'zod';
import { codeOf, type ErrorType, invalid, LakewardenError, messageOf, unavailable } from '../../model/errors.js';
import { nonBlank, type Properties } from '../../model/properties.js';
import { formatDuration, parseDuration } from '../../support/duration.js';
import type { ProvisionResult, TableLocationContext, TableLocationProvider, TableReleaseContext } from './provider.js';

const MAX_TIMEOUT = 3_600_000;
const MAX_REPLY_BYTES = 65_536;
const MAX_REASON_LENGTH = 500;

const timeoutSchema = z.union([z.string(), z.number()]).transform((value, context) => {
  try {
    const milliseconds = parseDuration(String(value), 'It');
    if (milliseconds > 0 && milliseconds <= MAX_TIMEOUT) return milliseconds;
    context.addIssue(`It must be between 1ms and 1h, not '${value}'`);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
  return z.NEVER;
});

function isServiceUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return /^https?:$/.test(protocol) && !username && !password && !/[?#]/.test(text);
}

/** The server setting `allocators`. The parsed `timeout` is in milliseconds. */
export const allocatorsSchema = z.record(
  z.string(),
  z.strictObject({
    url: z.string().trim().refine(isServiceUrl, 'expected an http or https URL with no user, query or fragment'),
    token: z
      .string()
      .trim()
      .regex(/^[!-~]+$/, 'expected printable ASCII with no spaces')
      .optional(),
    timeout: timeoutSchema.prefault('5s'),
    deletesData: z.boolean().default(false),
  }),
);

export type Allocators = z.output<typeof allocatorsSchema>;
type Allocator = Allocators[string] & { readonly name: string };

interface Reply {
  readonly status: number;
  readonly text: string;
}

const allocationSchema = z.object({ location: z.string().regex(/\S/), owned: z.boolean().nullish() });
const refusalSchema = z.union([
  z.object({ message: z.string() }).transform(({ message }) => message),
  z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error.message),
  z.object({ error: z.string() }).transform(({ error }) => error),
]);

/** 401, 404 and 405 point at the server's settings, which the caller cannot mend. Any other 4xx is `invalid`. */
const refusalTypes: Readonly<Record<number, ErrorType>> = {
  401: 'unavailable',
  403: 'forbidden',
  404: 'unavailable',
  405: 'unavailable',
  409: 'conflict',
  429: 'throttled',
};

function readAs<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function unknownOutcome(allocator: Allocator, what: string, cause?: unknown): LakewardenError {
  return new LakewardenError('unknown-outcome', `Allocator ${allocator.name} ${what}`, { cause });
}

/** A code, since the message of a network error holds the allocator's address, and callers see ours. */
function networkCode(error: unknown): string {
  return codeOf(error instanceof Error ? error.cause : undefined) ?? codeOf(error) ?? 'network error';
}

function wasNeverSent(code: string): boolean {
  return /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY/.test(code);
}

async function readBounded(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) break;
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function failureOf(allocator: Allocator, { status, text }: Reply): LakewardenError {
  const given = readAs(refusalSchema, text) ?? '';
  const reason = (allocator.token ? given.replaceAll(allocator.token, '***') : given)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, MAX_REASON_LENGTH);
  const detail = `(HTTP ${status})${reason && `: ${reason}`}`;
  if (status < 400 || status >= 500 || status === 408) return unknownOutcome(allocator, `failed ${detail}`);
  const type = refusalTypes[status] ?? 'invalid';
  const advice = type === 'unavailable' ? ". Check its url and token in the server's settings" : '';
  return new LakewardenError(type, `Allocator ${allocator.name} refused ${detail}${advice}`);
}

/** Returns the body of a 2xx reply. */
async function call(
  allocator: Allocator,
  verb: 'allocate' | 'release',
  context: TableLocationContext,
): Promise<string> {
  const { signal, ...body } = context;
  const deadline = AbortSignal.timeout(allocator.timeout);
  const request: RequestInit = {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'idempotency-key': `${verb}-${context.allocationId}`,
      ...(allocator.token && { authorization: `Bearer ${allocator.token}` }),
    },
    body: JSON.stringify(body),
    // The token and the properties go to the configured address and nowhere else.
    redirect: 'manual',
    signal: AbortSignal.any([signal, deadline]),
  };
  // A kept-alive connection can close under a request, so a lost reply gets one more try. Whatever that try meets,
  // the first may have been applied.
  let lost: LakewardenError | undefined;
  for (;;) {
    let reply: Reply;
    try {
      const response = await fetch(`${allocator.url.replace(/\/+$/, '')}/${verb}`, request);
      reply = { status: response.status, text: await readBounded(response) };
    } catch (error) {
      if (deadline.aborted) throw unknownOutcome(allocator, `did not answer in ${formatDuration(allocator.timeout)}`);
      if (signal.aborted) throw unknownOutcome(allocator, 'had not answered when the call was given up');
      if (lost) throw lost;
      const code = networkCode(error);
      if (wasNeverSent(code)) throw unavailable(`Allocator ${allocator.name} cannot be reached (${code})`, error);
      lost = unknownOutcome(allocator, `gave no complete reply (${code})`, error);
      continue;
    }
    if (reply.status >= 200 && reply.status < 300) return reply.text;
    const failure = failureOf(allocator, reply);
    throw lost ? new LakewardenError('unknown-outcome', failure.message, { cause: lost }) : failure;
  }
}

function pick(allocators: Allocators, catalogProperties: Properties): Allocator {
  const name = nonBlank(catalogProperties.allocator)?.trim();
  const allocator = name && Object.hasOwn(allocators, name) ? allocators[name] : undefined;
  if (name && allocator) return { ...allocator, name };
  const names = Object.keys(allocators).sort();
  const problem = name ? `There is no allocator '${name}'` : "The http provider needs the catalog property 'allocator'";
  throw invalid(`${problem}. The server's setting 'allocators' names ${names.join(', ') || 'none'}`);
}

/** Asks the allocation service that the catalog property `allocator` names. docs/providers.md has the protocol. */
export function createHttpProvider(allocators: Allocators): TableLocationProvider {
  let deletesData = false;
  return {
    name: 'http',
    /** Known once the provider is initialized. */
    get deletesData(): boolean {
      return deletesData;
    },
    initialize(catalogProperties: Properties): void {
      deletesData = pick(allocators, catalogProperties).deletesData;
    },
    async provisionTableLocation(context: TableLocationContext): Promise<ProvisionResult> {
      const allocator = pick(allocators, context.catalogProperties);
      const allocation = readAs(allocationSchema, await call(allocator, 'allocate', context));
      if (!allocation) throw unknownOutcome(allocator, 'did not answer with JSON such as {"location": "s3://lake/t"}');
      return { location: allocation.location, owned: allocation.owned ?? false };
    },
    async unprovisionTableLocation(context: TableReleaseContext): Promise<void> {
      await call(pick(allocators, context.catalogProperties), 'release', context);
    },
  };
}
