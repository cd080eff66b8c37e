import type { StoreCredentials } from '../../access/credentials.js';
import { renamed } from '../../model/properties.js';

/** Paimon's names, each with the name that the store gives it. Its two clients differ only in that of the region. */
const NAMES = {
  's3.access-key': 's3.access-key-id',
  's3.secret-key': 's3.secret-access-key',
  's3.session.token': 's3.session-token',
  's3.region': 's3.region',
  's3.endpoint.region': 's3.region',
  's3.path.style.access': 's3.path-style-access',
  's3.endpoint': 's3.endpoint',
};

/** Both clients ask for a new token before each file once less than this is left. */
const RENEWAL_MARGIN = 3_600_000;

/**
 * A token of one hour would be due for renewal from the start. Clients use the expiry for nothing else, so a short-lived
 * token states the one that makes them come back halfway through its real life.
 */
export function dataToken({ properties, expiresAt, renewAt }: StoreCredentials): object {
  return { token: renamed(properties, NAMES), expiresAtMillis: Math.max(expiresAt, renewAt + RENEWAL_MARGIN) };
}
