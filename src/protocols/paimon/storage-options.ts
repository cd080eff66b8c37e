import type { StoreCredentials } from '../../access/credentials.js';
import { type Properties, renamed } from '../../model/properties.js';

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

export function storageOptions({ properties }: StoreCredentials): Properties {
  return renamed(properties, NAMES);
}
