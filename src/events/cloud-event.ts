import { type CloudEvent, EVENT_TYPE_PREFIX } from '../client/endpoints/events.js';
import { toTime } from '../client/fields.js';
import { formatCursor } from './cursor.js';
import type { FeedEvent } from './feed.js';

/** An event as the feed, webhooks and sinks all give it. */
export function toCloudEvent(feedId: string, event: FeedEvent): CloudEvent {
  return {
    specversion: '1.0',
    id: formatCursor(feedId, event),
    source: `/lakewarden/${feedId}`,
    type: EVENT_TYPE_PREFIX + event.action,
    subject: event.name,
    time: toTime(event.at),
    sequence: String(event.position).padStart(16, '0'),
    datacontenttype: 'application/json',
    data: {
      user: event.principal,
      requestId: event.request_id,
      entityId: event.entity_id?.toString(),
      detail: JSON.parse(event.detail ?? '{}'),
    },
  };
}
