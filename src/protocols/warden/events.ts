import { requireServerAdmin } from '../../access/authorize.js';
import type { EventReader } from '../../catalog/event-reader.js';
import { eventEndpoints as api } from '../../client/endpoints/events.js';
import type { Receivers } from '../../events/delivery/receivers.js';
import { checkTypes } from '../../events/types.js';
import { invalid } from '../../model/errors.js';
import { formatName, parseName } from '../../model/names.js';
import { parseAge } from '../../support/duration.js';
import { withAbort } from '../../support/time-limit.js';
import type { Warden } from './warden.js';

const SCOPES = ['table', 'schema', 'catalog'] as const;

export function handleEvents(warden: Warden, reader: EventReader, receivers: Receivers, stopping: AbortSignal): void {
  warden.handle(api.listEvents, async ({ after, since, last, types, limit, waitMs, ...scopes }, caller) => {
    if (after !== undefined && last !== undefined) throw invalid('Give after or last, and not both');
    if (after !== undefined && since !== undefined) throw invalid('Give after or since, and not both');
    checkTypes(types);
    const [name, another] = SCOPES.flatMap((kind) =>
      scopes[kind] === undefined ? [] : formatName(parseName(kind, scopes[kind])),
    );
    if (another)
      throw invalid('Give only one of table, schema and catalog. A name can have its parents: main.sales.orders');
    const now = Date.now();
    const start = since === undefined ? { after } : { since: now - parseAge(since, 'since', now) };
    const request = { ...start, last, actions: types, name, limit };
    if (waitMs === 0) return reader.read(caller, request, AbortSignal.abort());
    return withAbort({ signals: [caller.signal, stopping], afterMs: waitMs }, (until) =>
      reader.read(caller, request, until),
    );
  });

  warden.handle(api.listReceivers, async (_, caller) => {
    requireServerAdmin(caller, 'see the webhooks and event sinks');
    return { items: await receivers.status() };
  });
}
