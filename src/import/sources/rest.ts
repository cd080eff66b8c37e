import { z } from 'zod';
import { hasType, invalid, LakewardenError, messageOf, unavailable } from '../../model/errors.js';
import { propertiesSchema, validate } from '../../support/validate.js';
import { type Levels, type SourceCatalog, splitComment } from './source.js';

interface RestCredentials {
  /** An OAuth client's id and secret, or empty. */
  readonly user: string;
  readonly password: string;
  readonly token: string | undefined;
}

const TIME_LIMIT = 120_000;
const properties = propertiesSchema.nullish();
const next = { 'next-page-token': z.string().nullish() };
const configReply = z.object({ defaults: properties, overrides: properties, endpoints: z.array(z.string()).nullish() });
const namespacesReply = z.object({ namespaces: z.array(z.array(z.string())), ...next });
const namesReply = z.object({ identifiers: z.array(z.object({ name: z.string() })), ...next });
const loadReply = z.object({ 'metadata-location': z.string() });
const errorReply = z.object({ error: z.union([z.object({ message: z.string() }), z.string()]) });
const errorTypes = { 401: 'unauthenticated', 403: 'forbidden', 404: 'not-found' } as const;

async function send<T>(url: string, init: RequestInit, shape: z.ZodType<T>): Promise<T> {
  const [shown = ''] = url.split('?');
  let status: number;
  let text: string;
  try {
    const response = await fetch(url, { ...init, signal: AbortSignal.timeout(TIME_LIMIT) });
    [status, text] = [response.status, await response.text()];
  } catch (error) {
    throw unavailable(`Cannot reach ${shown}: ${messageOf(error)}`, error);
  }
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    if (status === 200) throw invalid(`${shown} did not answer as an Iceberg REST catalog does`);
  }
  if (status === 200) return validate(shape, body, `reply from ${shown}`);
  const error = errorReply.safeParse(body).data?.error ?? '';
  const said = typeof error === 'string' ? error : error.message;
  const type = errorTypes[status as keyof typeof errorTypes] ?? (status > 501 ? 'unavailable' : 'invalid');
  throw new LakewardenError(type, `${shown} answered ${status}${said && `: ${said}`}`);
}

/** `options` may hold `warehouse`, `oauth2-server-uri` and `scope`, as Iceberg's clients name them. */
export async function openRest(
  base: string,
  options: URLSearchParams,
  { user, password, token }: RestCredentials,
): Promise<SourceCatalog> {
  async function signIn(): Promise<string> {
    const form = { grant_type: 'client_credentials', client_id: user, client_secret: password };
    const body = new URLSearchParams({ ...form, scope: options.get('scope') ?? 'catalog' });
    const url = options.get('oauth2-server-uri') ?? `${base}/v1/oauth/tokens`;
    // A redirect would take the secret along.
    const request = { method: 'POST', body, redirect: 'error' } as const;
    return (await send(url, request, z.object({ access_token: z.string() }))).access_token;
  }
  let bearer = password ? await signIn() : token;

  async function get<T>(path: string, shape: z.ZodType<T>, query: Record<string, string> = {}): Promise<T> {
    const url = `${base}/v1/${path}?${new URLSearchParams(query)}`.replaceAll('+', (plus, at, all) =>
      at > all.indexOf('?') ? '%20' : plus,
    );
    const attempt = () => send(url, { headers: bearer ? { authorization: `Bearer ${bearer}` } : {} }, shape);
    return attempt().catch(async (error) => {
      // A long import outlasts its token.
      if (!password || !hasType(error, 'unauthenticated')) throw error;
      bearer = await signIn();
      return attempt();
    });
  }

  async function getAll<T extends { 'next-page-token'?: string | null }>(
    path: string,
    shape: z.ZodType<T>,
    query = {},
  ) {
    const pages = [await get(path, shape, query)];
    for (let pageToken = pages[0]?.['next-page-token']; pageToken; ) {
      const page = await get(path, shape, { ...query, pageToken });
      if (page['next-page-token'] === pageToken) throw unavailable(`${base} gave the same page twice`);
      pages.push(page);
      pageToken = page['next-page-token'];
    }
    return pages;
  }

  const warehouse = options.get('warehouse');
  const { defaults, overrides, endpoints } = await get('config', configReply, warehouse ? { warehouse } : {}).catch(
    (error) => {
      if (!hasType(error, 'not-found')) throw error;
      throw invalid(
        `${error.message}. Give the uri that Iceberg's clients use, with its path such as /iceberg, and ?warehouse=NAME if they set one`,
      );
    },
  );
  const config = { ...defaults, ...overrides };
  const namespaces = config.prefix ? `${config.prefix}/namespaces` : 'namespaces';
  const separator = decodeURIComponent(config['namespace-separator'] ?? '%1F');
  const pathOf = (schema: Levels): string => `${namespaces}/${encodeURIComponent(schema.join(separator))}`;

  async function below(parent: Levels): Promise<Levels[]> {
    const pages = await getAll(
      namespaces,
      namespacesReply,
      parent.length > 0 ? { parent: parent.join(separator) } : {},
    );
    const found: Levels[] = [];
    for (const child of pages.flatMap((page) => page.namespaces)) {
      // A server without nested namespaces may ignore the parent.
      if (child.length <= parent.length || parent.some((level, i) => child[i] !== level)) continue;
      found.push(child, ...(await below(child)));
    }
    return found;
  }

  const list = async (schema: Levels, kind: string): Promise<string[]> =>
    (await getAll(`${pathOf(schema)}/${kind}`, namesReply)).flatMap((page) => page.identifiers.map(({ name }) => name));

  async function listViews(schema: Levels): Promise<string[]> {
    if (endpoints) return endpoints.some((each) => /^GET .*\/views$/.test(each)) ? list(schema, 'views') : [];
    // An older server does not say whether it has views.
    return list(schema, 'views').catch((error) => {
      if (hasType(error, 'not-found', 'invalid')) return [];
      throw error;
    });
  }

  const views = new Set<string>();
  return {
    schemas: () => below([]),
    schema: async (schema) => splitComment((await get(pathOf(schema), z.object({ properties }))).properties ?? {}),
    async names(schema) {
      const [tables, viewNames] = [await list(schema, 'tables'), await listViews(schema)];
      for (const name of viewNames) views.add(JSON.stringify([schema, name]));
      return [...tables, ...viewNames];
    },
    async table(schema, name) {
      const kind = views.has(JSON.stringify([schema, name])) ? 'view' : 'table';
      const path = `${pathOf(schema)}/${kind}s/${encodeURIComponent(name)}`;
      return { kind, metadataLocation: (await get(path, loadReply))['metadata-location'] };
    },
    close() {},
  };
}
