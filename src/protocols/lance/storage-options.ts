import type { FastifyRequest } from 'fastify';
import { isAllowed } from '../../access/authorize.js';
import type { StoreCredentials } from '../../access/credentials.js';
import { withoutSecrets } from '../../access/storage-secrets.js';
import type { Caller } from '../../model/caller.js';
import { lineage, type Table } from '../../model/entity.js';
import { messageOf } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { type Properties, renamed } from '../../model/properties.js';
import type { LanceContext } from './request.js';

const PREFIX = 'lance.storage.';

/** The table's options over its schema's over its catalog's. */
function configuredOptions(table: Table, withSecrets: boolean): Properties {
  return Object.fromEntries(
    lineage(table)
      .filter(({ name }) => name.kind !== 'metalake')
      .reverse()
      .flatMap(({ properties }) => Object.entries(withSecrets ? properties : withoutSecrets(properties)))
      .filter(([key]) => key.startsWith(PREFIX))
      .map(([key, value]) => [key.slice(PREFIX.length), value]),
  );
}

/** Lance's names for a store's settings and credentials, each with the name that the store gives it. */
const SETTINGS = {
  aws_region: 's3.region',
  aws_endpoint: 's3.endpoint',
  azure_storage_account_name: 'adls.account-name',
};
const CREDENTIALS = {
  aws_access_key_id: 's3.access-key-id',
  aws_secret_access_key: 's3.secret-access-key',
  aws_session_token: 's3.session-token',
  azure_storage_sas_key: 'adls.sas-token',
  google_storage_token: 'gcs.oauth2.token',
};

/** A configured endpoint wins over the server's, since clients may reach the store under another name. */
function vendedOptions(table: Table, { properties, expiresAt }: StoreCredentials): Properties {
  const settings = { ...renamed(properties, SETTINGS), ...configuredOptions(table, false) };
  return {
    ...(settings.aws_endpoint && { allow_http: String(/^http:/i.test(settings.aws_endpoint)) }),
    ...settings,
    ...renamed(properties, CREDENTIALS),
    // Clients describe the table again shortly before this time.
    expires_at_millis: String(expiresAt),
  };
}

/** Undefined rather than empty, since lancedb uses its connection's own options only then. */
export async function storageOptionsOf(
  { credentials }: LanceContext,
  caller: Caller,
  table: Table,
  vend = true,
): Promise<Properties | undefined> {
  const [vended] = vend ? await credentials.forTable(caller, table) : [];
  if (vended) return vendedOptions(table, vended);
  const options = configuredOptions(table, vend && isAllowed(caller, table, 'write'));
  return Object.keys(options).length > 0 ? options : undefined;
}

/** The table exists by now, so a failure to vend must not look like a failure to create. */
export function storageOptionsOfNewTable(
  context: LanceContext,
  { caller, log }: FastifyRequest,
  table: Table,
  vend?: boolean,
): Promise<Properties | undefined> {
  return storageOptionsOf(context, caller, table, vend).catch((error: unknown) => {
    log.warn({ table: formatName(table.name), error: messageOf(error) }, 'Cannot vend credentials for a new table');
    return storageOptionsOf(context, caller, table, false);
  });
}
