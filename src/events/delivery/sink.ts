import { z } from 'zod';
import type { CloudEvent } from '../../client/endpoints/events.js';
import { invalid, messageOf } from '../../model/errors.js';
import { formatDuration } from '../../support/duration.js';
import { withTimeLimit } from '../../support/time-limit.js';
import { validate } from '../../support/validate.js';
import type { Receiver } from './receiver.js';
import { receiverName, receiverTypes } from './webhook-settings.js';

/** Passes events on to somewhere else, such as Kafka. One server at a time calls it. */
export interface EventSink {
  /** Its place in the feed is stored under this name. A new name starts with the events from then on. */
  readonly name: string;
  /** Such as `table.commit` or `partition.*`. Without it, the sink gets every event. */
  readonly types?: readonly string[];
  /**
   * Gets up to 500 events, oldest first, and returns once all are safely stored. If it throws or outlasts
   * `providerTimeout`, or its server dies, it gets them again. `signal` aborts when the call is given up.
   */
  send(events: readonly CloudEvent[], context: { readonly signal: AbortSignal }): void | Promise<void>;
  /** Called when the server stops. */
  close?(): void | Promise<void>;
}

export type EventSinkFactory = () => EventSink;

const sinkSchema = z.object({
  name: receiverName,
  types: receiverTypes.optional(),
  send: z.function(),
});

export function createSink(factory: EventSinkFactory, timeout: number): Receiver {
  let sink: EventSink;
  try {
    sink = factory();
  } catch (error) {
    throw invalid(`A plugin could not make its event sink: ${messageOf(error)}`);
  }
  const { name, types } = validate(sinkSchema, sink, 'event sink of a plugin');
  const timedOut = (): Error => new Error(`It did not return in ${formatDuration(timeout)}`);
  return {
    kind: 'sink',
    name,
    actions: types,
    async send(batch, accept, cancel) {
      const events = batch.map(({ event }) => event);
      await withTimeLimit(timeout, timedOut, async (signal) => sink.send(events, { signal }), cancel);
      batch.forEach(accept);
    },
    close: () => sink.close?.(),
  };
}
