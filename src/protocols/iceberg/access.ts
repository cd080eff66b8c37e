// How a client reaches a table's files. Nothing here ever holds the server's own keys.
import type { StoreCredentials } from '../../access/credentials.js';
import type { Metadata } from '../../formats/iceberg/kinds.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import { uuid as uuidShape } from '../../formats/iceberg/values.js';
import type { Table } from '../../model/entity.js';
import { hasType, messageOf } from '../../model/errors.js';
import { isLocation } from '../../model/location.js';
import { formatName, type Name } from '../../model/names.js';
import { type Properties, without } from '../../model/properties.js';
import type { Call } from './endpoint.js';
import { queryValue, tablePath } from './paths.js';

/** The fields of a load reply beside the metadata. */
export interface Access {
  readonly config: Properties;
  readonly 'storage-credentials'?: readonly StorageCredential[];
  readonly 'remote-signing-config'?: { readonly properties: Properties };
}

interface StorageCredential {
  readonly prefix: string;
  readonly config: Properties;
}

/**
 * One entry for each store, since Java cannot refresh more. Its keys reach all the table's locations in that store,
 * whatever the prefix. The store of the table's own location comes first.
 */
function toStorageCredentials(
  { api, request }: Call,
  vended: readonly StoreCredentials[],
  location: string,
  refreshPath: string,
): StorageCredential[] {
  const home = vended.length > 0 && isLocation(location) ? api.credentials.stores.at(location).name : undefined;
  const asked = queryValue(request, 'store');
  return vended
    .filter(({ store }) => asked === undefined || store === asked)
    .toSorted((a, b) => Number(b.store === home) - Number(a.store === home))
    .map(({ store, locations, properties, refreshProperty }) => {
      const query = vended.length > 1 ? `${refreshPath.includes('?') ? '&' : '?'}store=${store}` : '';
      const prefix = store === home ? location : (locations[0] ?? location);
      return { prefix, config: { ...properties, [refreshProperty]: refreshPath + query } };
    });
}

async function vendForTable(call: Call, table: Table, location: string): Promise<StorageCredential[]> {
  const vended = await call.api.credentials.forTable(call.caller, table);
  return toStorageCredentials(call, vended, location, `${tablePath(table.name)}/credentials`);
}

async function vendForStaged(call: Call, name: Name, uuid: string, metadata?: Metadata): Promise<StorageCredential[]> {
  const { api, caller } = call;
  const reservations = await api.iceberg.stagedLocations(caller, name, uuid, metadata?.properties);
  const vended = await api.credentials.forReservations(caller, reservations);
  const location = metadata?.location ?? reservations[0]?.location ?? '';
  return toStorageCredentials(call, vended, location, `${tablePath(name)}/credentials?staged=${uuid}`);
}

/**
 * A table's settings override the client's own, and a client may reach the store under another address than the server
 * does. So an address that is among the catalog's defaults is not repeated.
 */
function withoutDefaultAddress({ api }: Call, settings: Properties): Properties {
  const defaults = api.credentials.stores.clientDefaults;
  const repeated = Object.keys(settings).filter((key) => key in defaults && !key.endsWith('.region'));
  return repeated.every((key) => settings[key] === defaults[key]) ? without(settings, ...repeated) : settings;
}

export async function plainAccess(call: Call, { location }: Metadata): Promise<Access> {
  if (!isLocation(location)) return { config: {} };
  const store = call.api.credentials.stores.at(location);
  // DuckDB ignores the catalog's defaults, and given a region with no endpoint it turns to AWS.
  if (/duckdb/i.test(call.request.headers['user-agent'] ?? '')) {
    return { config: await store.clientSettings(location, 'duckdb') };
  }
  return { config: withoutDefaultAddress(call, await store.clientSettings(location)) };
}

function asksFor({ request }: Call, delegation: 'vended-credentials' | 'remote-signing'): boolean {
  return String(request.headers['x-iceberg-access-delegation']).toLowerCase().includes(delegation);
}

/** Undefined unless the client asks for it, and the table's store signs. */
async function signedAccess(call: Call, name: Name, location: string, staged?: string): Promise<Access | undefined> {
  if (!asksFor(call, 'remote-signing') || !isLocation(location)) return undefined;
  const path = `${tablePath(name)}/sign${staged ? `?staged=${staged}` : ''}`;
  const settings = await call.api.credentials.stores.at(location).signing?.clientSettings(location, path);
  const properties: Properties = staged ? { staged } : {};
  return settings && { config: withoutDefaultAddress(call, settings), 'remote-signing-config': { properties } };
}

/**
 * Credentials come before signing, which costs a request for each file. A server may decline to vend, which it must do
 * rather than fail a create that has landed.
 */
async function access(
  call: Call,
  name: Name,
  metadata: Metadata,
  vend: () => Promise<StorageCredential[]>,
  staged?: string,
): Promise<Access> {
  const { api, request } = call;
  try {
    const credentials = api.credentials.enabled && asksFor(call, 'vended-credentials') ? await vend() : [];
    // Older clients read only `config`, and the rest fall back on it outside the prefix.
    if (credentials[0]) return { config: credentials[0].config, 'storage-credentials': credentials };
  } catch (error) {
    if (request.method === 'GET' && hasType(error, 'unavailable')) throw error;
    request.log.warn({ table: formatName(name), error: messageOf(error) }, 'A reply goes out without credentials');
  }
  return (await signedAccess(call, name, metadata.location, staged)) ?? plainAccess(call, metadata);
}

export function tableAccess(call: Call, { entity, metadata }: { entity: Table; metadata: Metadata }): Promise<Access> {
  return access(call, entity.name, metadata, () => vendForTable(call, entity, metadata.location));
}

export function stagedAccess(call: Call, name: Name, metadata: TableMetadata): Promise<Access> {
  const uuid = metadata['table-uuid'];
  return access(call, name, metadata, () => vendForStaged(call, name, uuid, metadata), uuid);
}

/** With `staged`, it also serves a CREATE TABLE AS SELECT that outlasts its first credentials. */
export async function loadCredentials(call: Call): Promise<unknown> {
  const name = call.relation('table');
  const uuid = queryValue(call.request, 'staged');
  let credentials = uuidShape.safeParse(uuid).success ? await vendForStaged(call, name, String(uuid)) : [];
  if (credentials.length === 0) {
    const { entity, metadata } = await call.api.iceberg.tables.load(call.caller, name);
    credentials = await vendForTable(call, entity, metadata.location);
  }
  return { 'storage-credentials': credentials };
}
