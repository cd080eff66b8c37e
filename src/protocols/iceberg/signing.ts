import { z } from 'zod';
import { uuid as uuidShape } from '../../formats/iceberg/values.js';
import { optional, propertiesSchema } from '../../support/validate.js';
import type { Call } from './endpoint.js';
import { queryValue } from './paths.js';

const signShape = z.object({
  method: z.string().toUpperCase(),
  region: z.string(),
  uri: z.string(),
  headers: z.record(z.string(), z.array(z.string())),
  body: optional(z.string()),
  properties: optional(propertiesSchema),
});

/** A staged table has no name yet. Its UUID comes back in `properties`, or from older clients in the query. */
export async function signRequest(call: Call): Promise<unknown> {
  const { api, caller } = call;
  const name = call.relation('table');
  const { properties, ...request } = call.body(signShape);
  const uuid = uuidShape.safeParse(properties?.staged ?? queryValue(call.request, 'staged')).data;
  const staged = uuid === undefined ? [] : await api.iceberg.stagedLocations(caller, name, uuid);
  const { uri, headers, reusable } =
    staged.length > 0
      ? await api.signer.forReservations(staged, request)
      : await api.signer.forTable(caller, await api.iceberg.tables.resolve(caller, name, 'read'), request);
  call.reply.header('cache-control', reusable ? 'private' : 'no-cache');
  return { uri, headers: Object.fromEntries(Object.entries(headers).map(([header, value]) => [header, [value]])) };
}
