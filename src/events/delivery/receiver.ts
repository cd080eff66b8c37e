import type { CloudEvent } from '../../client/endpoints/events.js';
import type { FeedEvent } from '../feed.js';

export interface Outgoing {
  readonly row: FeedEvent;
  readonly event: CloudEvent;
}

/** A webhook or an event sink. */
export interface Receiver {
  readonly kind: 'webhook' | 'sink';
  readonly name: string;
  /** Fit to show: it holds no secret. */
  readonly target?: string;
  /** As in a `FeedFilter`. */
  readonly actions?: readonly string[];
  /**
   * Sends some or all of the events, and reports each that arrived to `accept`. It is called again with the rest, after
   * a back-off if it threw.
   */
  send(events: readonly Outgoing[], accept: (sent: Outgoing) => void, signal: AbortSignal): Promise<void>;
  close(): void | Promise<void>;
}
