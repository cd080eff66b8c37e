// The one thing that the console asks of another protocol: snapshots, as any Iceberg client loads them.
import type { CallOptions } from '../../src/client/index.js';
import { LakewardenError } from '../../src/model/errors.js';
import { containerName, formatName, identifierOf, parseName } from '../../src/model/names.js';
import { parseJson } from '../../src/support/json.js';
import { serverUrl, token } from './session.js';

type Id = number | bigint;

interface LoadReply {
  readonly metadata: {
    readonly refs?: Readonly<Record<string, { readonly 'snapshot-id': Id }>>;
    readonly snapshots?: readonly {
      readonly 'snapshot-id': Id;
      readonly 'timestamp-ms': number;
      readonly summary?: Readonly<Record<string, string>>;
    }[];
  };
}

export interface Snapshot {
  readonly id: string;
  readonly at: number;
  readonly summary: Readonly<Record<string, string>>;
  /** The branches and tags that point at it. */
  readonly refs: readonly string[];
}

async function get<T>(path: string, { signal }: CallOptions): Promise<T> {
  const headers: HeadersInit = token() ? { authorization: `Bearer ${token()}` } : {};
  const response = await fetch(`${serverUrl}/iceberg/v1/${path}`, { headers, signal });
  // Snapshot ids need all 64 bits.
  const body = parseJson(await response.text(), 'The reply') as T & { error?: { message: string } };
  if (response.ok) return body;
  const message = body.error?.message ?? `The server answered ${response.status}`;
  throw new LakewardenError(response.status === 401 ? 'unauthenticated' : 'unavailable', message);
}

/** Newest first. */
export async function loadSnapshots(table: string, options: CallOptions): Promise<Snapshot[]> {
  const { metalake, catalog, schema, table: leaf } = identifierOf(parseName('table', table));
  const warehouse = encodeURIComponent(formatName(containerName([metalake, catalog])));
  const { overrides } = await get<{ overrides: { prefix: string } }>(`config?warehouse=${warehouse}`, options);
  const path = [overrides.prefix, 'namespaces', schema.join('\x1f'), 'tables', leaf].map(encodeURIComponent).join('/');
  const { snapshots = [], refs = {} } = (await get<LoadReply>(path, options)).metadata;
  return snapshots
    .map((snapshot) => ({
      id: String(snapshot['snapshot-id']),
      at: snapshot['timestamp-ms'],
      summary: snapshot.summary ?? {},
      refs: Object.keys(refs).filter((name) => refs[name]?.['snapshot-id'] === snapshot['snapshot-id']),
    }))
    .reverse()
    .sort((a, b) => b.at - a.at);
}
